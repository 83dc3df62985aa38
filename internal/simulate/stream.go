package simulate

import (
	"math/rand/v2"

	"slotwise/scoring"
)

// Stream describes jobs that arrive at random.
type Stream struct {
	Jobs int
	// Parallelism is drawn for each job if it is 0, from 1 to half of the slots and at most 16.
	Parallelism int
	// Seconds is the mean. Jobs take from half of it to one and a half times it.
	Seconds float64
	// Load is the share of the free CPU, or of the slots if that is less, that the jobs ask for.
	Load float64
}

// Draw returns the jobs for a model. A stream that is shorter than the trace comes in ten parts,
// spread over it.
func (s Stream) Draw(model Model) []Job {
	const parts = 10
	random := rand.New(rand.NewPCG(model.Seed, 0))
	minSlots, maxSlots := 1, min(max(FreeSlots(model.Cluster)/2, 1), 16)
	if s.Parallelism > 0 {
		minSlots, maxSlots = s.Parallelism, s.Parallelism
	}
	meanGap := s.Seconds * float64(minSlots+maxSlots) / 2 / (s.Load * newSimulation(model).usableSlots())
	pause := max(0, model.Trace.Span()-meanGap*float64(s.Jobs)) / parts
	jobs := make([]Job, s.Jobs)
	arrival := 0.0
	for i := range jobs {
		arrival += random.ExpFloat64() * meanGap
		jobs[i] = Job{
			At:      arrival + pause*float64(i*parts/s.Jobs),
			Seconds: s.Seconds * (0.5 + random.Float64()),
			Slots:   minSlots + random.IntN(maxSlots-minSlots+1),
		}
	}
	return jobs
}

// usableSlots is how many slots could run at full speed, on average over the trace.
func (sim *simulation) usableSlots() (usable float64) {
	const moments = 100
	for _, n := range sim.nodes {
		var ceiling scoring.Cores
		for _, tm := range n.taskManagers {
			ceiling += min(tm.limit.size, scoring.Cores(tm.FreeSlots)*sim.Cluster.Options.SlotCPU)
		}
		for i := range moments {
			supply := n.supply(sim.background(n, sim.Trace.Span()*float64(i)/moments))
			usable += float64(min(supply, ceiling)/sim.Cluster.Options.SlotCPU) / n.slowness / moments
		}
	}
	return max(usable, minRate)
}
