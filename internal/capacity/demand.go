package capacity

import (
	"slotwise/internal/fleet"
	"slotwise/scoring"
)

// starvedLoad is the share of the CPU that it can get from which a TaskManager is taken to want more.
const starvedLoad = 0.9

// isStarved reports whether a TaskManager that uses this much is held back by its limit or by a full node.
func (v *View) isStarved(tm *fleet.TaskManager, usage scoring.Cores) bool {
	reading := v.Reading(tm.Node)
	if reading == nil {
		return false
	}
	claim := scoring.Claim{Demand: usage}
	if tm.Pod != nil {
		claim.Request, claim.Limit = tm.Pod.CPURequest, tm.Pod.CPULimit
	}
	node := v.nodeCPUBeside(tm, usage, *reading)
	isShort := func() bool {
		cpu := node.Share([]scoring.Claim{claim})
		return cpu.Load(0, 0) >= starvedLoad
	}
	// Most TaskManagers have room by the node's usage alone, which spares a look at each of its pods.
	if !isShort() {
		return false
	}
	node.Neighbours = v.Neighbours(tm.Node, []*fleet.Pod{tm.Pod})
	return isShort()
}

// starvedSlotCPU is what one of a job's slots wants on a starved TaskManager. A starved task uses
// little, but Flink counts its time waiting for a core as busy. Without such figures, the usage is
// only a lower bound, so the slot is taken to want what it was expected to.
func (v *View) starvedSlotCPU(tm *fleet.TaskManager, jobID string) scoring.Cores {
	figures := tm.Cluster.Jobs[jobID].Figures
	busy, isCounted := figures.BusyOn(tm.ID)
	if !isCounted || v.now.Sub(figures.At) > v.settings.MaxReadingAge() {
		return v.expectedSlotCPU(tm, jobID)
	}
	return scoring.Cores(busy) / scoring.Cores(tm.SlotsByJob[jobID])
}

// waitingCPU is how much more than its usage a TaskManager wanted during a reading. It counts only the
// slots that were in use when the reading began, as later ones still have their reservations.
func (v *View) waitingCPU(tm *fleet.TaskManager, usage scoring.Cores, reading scoring.Reading) scoring.Cores {
	slotCount := tm.Occupancy.During(scoring.Reading{At: reading.Start()})
	if slotCount == 0 || !v.isStarved(tm, usage) {
		return 0
	}
	var demand, held scoring.Cores
	for id, count := range tm.SlotsByJob {
		demand += v.starvedSlotCPU(tm, id) * scoring.Cores(count)
		held += scoring.Cores(count)
	}
	slotCPU := v.settings.SlotCPU
	if held > 0 {
		slotCPU = demand / held
	}
	return max(0, slotCPU*scoring.Cores(slotCount)-usage)
}
