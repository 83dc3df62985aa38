package calibrate

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
)

// A change of these workloads makes stored times incomparable with new ones. Each makes its data
// untimed, and returns work that checks its own answer.
var workloads = []struct {
	name    string
	prepare func() func() bool
}{{"Pi", pi}, {"WordCount", wordCount}, {"K-means", kMeans}}

func pi() func() bool {
	const darts = 30_000_000
	return func() bool {
		random := rand.New(rand.NewPCG(1, 1))
		inside := 0
		for range darts {
			if x, y := random.Float64(), random.Float64(); x*x+y*y < 1 {
				inside++
			}
		}
		return math.Abs(4*float64(inside)/darts-math.Pi) < 0.01
	}
}

func wordCount() func() bool {
	const words, vocabulary, passes = 1_000_000, 50_000, 6
	random := rand.New(rand.NewPCG(1, 1))
	var text strings.Builder
	for range words {
		text.WriteString("word" + strconv.Itoa(random.IntN(vocabulary)) + " ")
	}
	counts := make(map[string]int, vocabulary)
	return func() bool {
		clear(counts)
		for range passes {
			for word := range strings.FieldsSeq(text.String()) {
				counts[word]++
			}
		}
		total := 0
		for _, count := range counts {
			total += count
		}
		return total == words*passes
	}
}

const dimensions, centreCount = 16, 16

type point [dimensions]float64

// kMeans plants the centres on the axes, 100 from the origin.
func kMeans() func() bool {
	const pointCount, iterations = 50_000, 20
	random := rand.New(rand.NewPCG(1, 1))
	points := make([]point, pointCount)
	for i := range points {
		for d := range dimensions {
			points[i][d] = random.NormFloat64()
		}
		points[i][i%centreCount] += 100
	}
	return func() bool {
		centres := [centreCount]point(points)
		for range iterations {
			centres = recentre(points, &centres)
		}
		for c, centre := range centres {
			if math.Abs(centre[c]-100) > 0.2 {
				return false
			}
		}
		return true
	}
}

func recentre(points []point, centres *[centreCount]point) (means [centreCount]point) {
	var members [centreCount]float64
	for i := range points {
		nearest, minDistance := 0, math.Inf(1)
		for c := range centres {
			var distance float64
			for d := range dimensions {
				distance += (points[i][d] - centres[c][d]) * (points[i][d] - centres[c][d])
			}
			if distance < minDistance {
				nearest, minDistance = c, distance
			}
		}
		members[nearest]++
		for d := range dimensions {
			means[nearest][d] += (points[i][d] - means[nearest][d]) / members[nearest]
		}
	}
	return means
}
