package subtasks

import (
	"cmp"
	"slices"

	"slotwise/slots/internal/ranking"
)

// idleCPU is what a TaskManager was measured to use with no work, for its heartbeats and metrics.
const idleCPU = 0.016

// SpeedUp is how many times as much the job could do under one assignment as under another. Both must have loads.
func (g Graph) SpeedUp(before, after Assignment) float64 {
	// No placement makes one thread faster than one core.
	var heaviest float64
	for _, vertex := range g.Vertices {
		for _, cpu := range vertex.CPU {
			heaviest = max(heaviest, min(1, float64(cpu)))
		}
	}
	byLoads := max(before.WorstLoad, heaviest) / max(after.WorstLoad, heaviest)
	return ranking.Rounded(byLoads * after.shareForWork() / before.shareForWork())
}

// shareForWork is how much of the most loaded TaskManager's CPU is left for records. It matters only where that is starved.
func (a Assignment) shareForWork() float64 {
	const least = 0.5
	if a.WorstLoad == 0 {
		return 1
	}
	worst := slices.MaxFunc(a.TaskManagers, func(x, y TaskManagerLoad) int { return cmp.Compare(x.Load, y.Load) })
	supply := float64(worst.CPU) / worst.Load
	return max(least, 1-idleCPU/supply)
}
