package slots

import (
	"cmp"
	"slices"

	"slotwise/slots/internal/ranking"
)

// benchmarkNoise is how far above the fastest a time may be and still count as the fastest.
const benchmarkNoise = 1.1

// Speeds gives each node's speed, in the same order, where that of a usual node is 1. It goes by a
// node's Speed, or else by its benchmark beside the median of these nodes'.
func Speeds(nodes []Node) []float64 {
	usual := usualBenchmark(nodes)
	speeds := make([]float64, len(nodes))
	for i := range nodes {
		speeds[i] = usual / nodes[i].benchmarkBeside(usual)
	}
	return speeds
}

// usualBenchmark is the median, or 1 if no node has a benchmark.
func usualBenchmark(nodes []Node) float64 {
	var times []float64
	for i := range nodes {
		if seconds := nodes[i].BenchmarkSeconds; seconds > 0 {
			times = append(times, seconds)
		}
	}
	if len(times) == 0 {
		return 1
	}
	slices.Sort(times)
	return (times[(len(times)-1)/2] + times[len(times)/2]) / 2
}

func (n *Node) benchmarkBeside(usual float64) float64 {
	if n.Speed > 0 {
		return usual / n.Speed
	}
	return cmp.Or(n.BenchmarkSeconds, usual)
}

// compareBenchmarks gives each candidate a time, and returns the lowest and the highest.
func (b *board) compareBenchmarks() (fastest, slowest float64) {
	usual := usualBenchmark(b.nodes)
	for _, c := range b.candidates {
		c.benchmark = c.benchmarkBeside(usual)
		fastest = min(cmp.Or(fastest, c.benchmark), c.benchmark)
	}
	for _, c := range b.candidates {
		if ranking.Rounded(c.benchmark/fastest) <= benchmarkNoise {
			c.benchmark = fastest
		}
		slowest = max(slowest, c.benchmark)
	}
	return fastest, slowest
}
