package slots

import (
	"cmp"
	"slices"
)

// benchmarkNoise is how far above the fastest a time may be and still count as the fastest.
const benchmarkNoise = 1.1

// compareBenchmarks gives each candidate a time, and returns the lowest and the highest. An
// unmeasured node takes the median. With no benchmark at all, every time is 1.
func (b *board) compareBenchmarks() (fastest, slowest float64) {
	var times []float64
	for _, c := range b.candidates {
		if c.BenchmarkSeconds > 0 {
			times = append(times, c.BenchmarkSeconds)
		}
	}
	if len(times) == 0 {
		times = []float64{1}
	}
	slices.Sort(times)
	fastest, median := times[0], (times[(len(times)-1)/2]+times[len(times)/2])/2
	for _, c := range b.candidates {
		c.benchmark = cmp.Or(c.BenchmarkSeconds, median)
		if rounded(c.benchmark/fastest) <= benchmarkNoise {
			c.benchmark = fastest
		}
		slowest = max(slowest, c.benchmark)
	}
	return fastest, slowest
}
