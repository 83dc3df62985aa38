package simulate

import (
	"math"
	"slices"

	"slotwise/scoring"
)

// minRate lets every job end, even on a node with nothing free.
const minRate = 0.01

// resource is CPU that slots share: a node's, or a TaskManager's limit.
type resource struct {
	// left is what remains after the jobs whose rate is settled. wanted is what the others would use at full speed.
	size, left, wanted scoring.Cores
}

// supply is the CPU that the node's TaskManagers can get beside a background load.
func (n *node) supply(background scoring.Resources) scoring.Cores {
	claims := make([]scoring.Claim, len(n.taskManagers))
	for i, tm := range n.taskManagers {
		claims[i] = scoring.Claim{Request: tm.CPURequest, Limit: tm.CPULimit}
	}
	cpu := scoring.NodeCPU{Allocatable: n.Allocatable.CPU, Others: background.CPU, Neighbours: n.Neighbours}.Share(claims)
	return cpu.Supply()
}

// slotCPU is what a slot uses on a node, for a job at full speed.
func (sim *simulation) slotCPU(n *node) scoring.Cores {
	return sim.Cluster.Options.SlotCPU * scoring.Cores(n.slowness)
}

// setRates speeds all jobs up together. A job stops at the first resource of any of its slots that
// runs out, and what it then leaves unused elsewhere goes to the others.
func (sim *simulation) setRates() {
	ceilings := make(map[*runningJob]float64, len(sim.running))
	for _, job := range sim.running {
		ceilings[job] = 1
		for _, tm := range job.slots {
			background := sim.background(tm.host, sim.now)
			tm.host.cpu = resource{left: tm.host.supply(background)}
			tm.limit = resource{size: tm.limit.size, left: tm.limit.size}
			ceilings[job] = min(ceilings[job], sim.memoryFit(tm.host, background)/tm.host.slowness)
		}
	}
	for _, job := range sim.running {
		sim.forResources(job, func(r *resource, cpu scoring.Cores) { r.wanted += cpu })
	}
	for rising := slices.Clone(sim.running); len(rising) > 0; {
		level := math.Inf(1)
		for _, job := range rising {
			job.rate = ceilings[job]
			sim.forResources(job, func(r *resource, _ scoring.Cores) { job.rate = min(job.rate, float64(r.left/r.wanted)) })
			job.rate = max(job.rate, minRate)
			level = min(level, job.rate)
		}
		rising = slices.DeleteFunc(rising, func(job *runningJob) bool {
			if job.rate == level {
				sim.forResources(job, func(r *resource, cpu scoring.Cores) {
					r.left -= cpu * scoring.Cores(level)
					r.wanted -= cpu
				})
			}
			return job.rate == level
		})
	}
}

func (sim *simulation) forResources(job *runningJob, visit func(*resource, scoring.Cores)) {
	for _, tm := range job.slots {
		visit(&tm.host.cpu, sim.slotCPU(tm.host))
		visit(&tm.limit, sim.slotCPU(tm.host))
	}
}

// memoryFit is the share of its slots' memory that a node has room for. They run at that speed.
func (sim *simulation) memoryFit(n *node, background scoring.Resources) float64 {
	if sim.SlotMemory == 0 {
		return 1
	}
	return min(1, float64(scoring.Free(n.Allocatable, background).Memory)/(float64(sim.SlotMemory)*float64(n.slotsInUse)))
}
