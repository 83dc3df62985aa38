package simulate

import (
	"math"
	"slices"

	"slotwise/scoring"
)

// leastRate lets every job end, even on a node with nothing free.
const leastRate = 0.01

// resource is CPU that slots share: a node's, or a TaskManager's limit.
type resource struct {
	// left is what the jobs that have a rate leave, and wanted what the others would use at full speed.
	size, left, wanted scoring.Cores
}

// supply is the CPU that the node's TaskManagers can get beside a background load.
func (n *node) supply(background scoring.Resources) scoring.Cores {
	claims := make([]scoring.Claim, len(n.taskManagers))
	for i, tm := range n.taskManagers {
		claims[i] = scoring.Claim{Request: tm.CPURequest, Limit: tm.CPULimit}
	}
	cpu := scoring.NodeCPU{Allocatable: n.Allocatable.CPU, Others: background.CPU}.Share(claims)
	return cpu.Supply()
}

// slotCPU is what a slot uses on a node, for a job at full speed.
func (w *world) slotCPU(n *node) scoring.Cores {
	return w.Cluster.Options.SlotCPU * scoring.Cores(n.slowness)
}

// setRates speeds all jobs up together. A job stops at the first resource of any of its slots that
// runs out, and what it then leaves unused elsewhere goes to the others.
func (w *world) setRates() {
	ceilings := make(map[*execution]float64, len(w.running))
	for _, e := range w.running {
		ceilings[e] = 1
		for _, tm := range e.slots {
			background := w.background(tm.host, w.now)
			tm.host.cpu, tm.limit = resource{left: tm.host.supply(background)}, resource{size: tm.limit.size, left: tm.limit.size}
			ceilings[e] = min(ceilings[e], w.memoryFit(tm.host, background)/tm.host.slowness)
		}
	}
	for _, e := range w.running {
		w.forResources(e, func(r *resource, cpu scoring.Cores) { r.wanted += cpu })
	}
	for rising := slices.Clone(w.running); len(rising) > 0; {
		level := math.Inf(1)
		for _, e := range rising {
			e.rate = ceilings[e]
			w.forResources(e, func(r *resource, _ scoring.Cores) { e.rate = min(e.rate, float64(r.left/r.wanted)) })
			e.rate = max(e.rate, leastRate)
			level = min(level, e.rate)
		}
		rising = slices.DeleteFunc(rising, func(e *execution) bool {
			if e.rate == level {
				w.forResources(e, func(r *resource, cpu scoring.Cores) { r.left, r.wanted = r.left-cpu*scoring.Cores(level), r.wanted-cpu })
			}
			return e.rate == level
		})
	}
}

func (w *world) forResources(e *execution, visit func(*resource, scoring.Cores)) {
	for _, tm := range e.slots {
		visit(&tm.host.cpu, w.slotCPU(tm.host))
		visit(&tm.limit, w.slotCPU(tm.host))
	}
}

// memoryFit is the share of its slots' memory that a node has room for. They run at that speed.
func (w *world) memoryFit(n *node, background scoring.Resources) float64 {
	if w.SlotMemory == 0 {
		return 1
	}
	return min(1, float64(scoring.Free(n.Allocatable, background).Memory)/(float64(w.SlotMemory)*float64(n.slotsInUse)))
}
