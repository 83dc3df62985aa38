package main

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"slotwise/slots"
	"slotwise/test/lab"
)

const (
	rounds = 6
	ideal  = "ideal"
	// burstGap is the time between two jobs of a burst.
	burstGap = time.Second
)

// rivals are Flink's own modes of placement.
var rivals = []string{"flink-none", "flink-slots", "flink-tasks"}

func isRival(placement string) bool { return slices.Contains(rivals, placement) }

func rivalConfig(placement string) lab.Config {
	return lab.Config{"taskmanager.load-balance.mode": strings.ToUpper(strings.TrimPrefix(placement, "flink-"))}
}

// budget is a node's cores, and the share of them that a neighbour takes.
type budget struct {
	Cores     float64 `json:"cores"`
	Neighbour float64 `json:"neighbour,omitempty"`
}

func (b budget) free() float64 { return b.Cores * (1 - b.Neighbour) }

type scenario struct {
	budgets []budget
	// jobs of this parallelism make one run.
	jobs, parallelism int
	workloads         []workload
	// scale sizes the workloads for the CPU that the scenario leaves a slot.
	scale float64
	// ours are the placements that go through the hook.
	ours []string
}

func scenarios() map[string]scenario {
	mixed := []budget{{0.2, 0}, {0.4, 0}, {1, 0}}
	short := func(jobs, parallelism int, scale float64, budgets ...budget) scenario {
		return scenario{budgets, jobs, parallelism, []workload{wordCount, sort}, scale, []string{slots.FSACE, slots.Headroom}}
	}
	return map[string]scenario{
		"mixed": {mixed, 1, 6, []workload{wordCount, sort, kMeans}, 1, append(slots.Policies(), ideal)},
		"noisy": short(1, 6, 0.75, budget{0.5, 0.8}, budget{0.5, 0}, budget{0.5, 0}),
		"paper": short(1, 8, 0.48, budget{0.6, 0.1}, budget{0.3, 0.2}, budget{0.3, 0.4}, budget{0.3, 0.6}),
		"burst": short(3, 3, 0.28, mixed...),
		"equal": short(1, 6, 0.92, budget{0.5, 0}, budget{0.5, 0}, budget{0.5, 0}),
	}
}

func (s scenario) placements() []string { return slices.Concat(rivals, s.ours) }

func (s scenario) runCount() int { return rounds * len(s.workloads) * len(s.placements()) }

// permutation gives the budget of each node, with the nodes in the order in which Flink fills
// them. Three nodes see every order. Of four, every pair comes first once.
func (s scenario) permutation(round int) []int {
	if len(s.budgets) == 3 {
		return [rounds][]int{{0, 1, 2}, {2, 1, 0}, {1, 2, 0}, {0, 2, 1}, {2, 0, 1}, {1, 0, 2}}[round]
	}
	return [rounds][]int{{0, 1, 2, 3}, {2, 3, 0, 1}, {2, 0, 3, 1}, {3, 1, 2, 0}, {0, 3, 1, 2}, {1, 2, 0, 3}}[round]
}

type workload struct {
	name, class string
	arguments   []string
	// typicalSize takes 6 to 8 s under the best placement on mixed.
	typicalSize int
}

var (
	wordCount = workload{"wordcount", "WordCount", []string{"STREAMING"}, 1_250_000}
	sort      = workload{"sort", "Sort", nil, 2_600_000}
	kMeans    = workload{"kmeans", "KMeans", nil, 690}
)

func (w workload) job(size, parallelism int) lab.JobSpec {
	return lab.JobSpec{Class: w.class, Arguments: append(slices.Clone(w.arguments), strconv.Itoa(size)), Parallelism: parallelism}
}
