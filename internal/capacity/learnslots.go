package capacity

import (
	"maps"
	"slices"
	"time"

	"slotwise/internal/fleet"
	"slotwise/internal/record"
	"slotwise/scoring"
)

// sampleJobs measures jobs on the TaskManagers whose work was steady during their reading. A job that
// is alone is measured at once. For jobs that share TaskManagers, the estimates converge over many
// readings, provided that the jobs mix differently on different TaskManagers.
func (v *View) sampleJobs() []record.JobRun {
	type tally struct {
		cpu    scoring.Cores
		slots  int
		readAt time.Time
		// starvedSlotCPU is the most that a slot wants on a starved TaskManager. Back-pressure holds the
		// job's other slots down to that slot's pace, so their usage understates their demand too.
		starvedSlotCPU scoring.Cores
	}
	cluster := v.Polled()
	measured := map[string]tally{}
	held := map[string]int{}
	for i := range cluster.TaskManagers {
		tm := &cluster.TaskManagers[i]
		for id, count := range tm.SlotsByJob {
			held[id] += count
		}
		usage, reading := v.TaskManagerCPU(tm)
		if reading == nil || !isSteadySince(tm, reading.Start()) {
			continue
		}
		for id, cpu := range v.SplitByJob(tm, usage) {
			sum := measured[id]
			sum.cpu += cpu
			sum.slots += tm.SlotsByJob[id]
			sum.readAt = fleet.Latest(sum.readAt, reading.At)
			if v.isStarved(tm, usage) {
				sum.starvedSlotCPU = max(sum.starvedSlotCPU, v.starvedSlotCPU(tm, id))
			}
			measured[id] = sum
		}
	}
	// In the order of their ids, so that two replicas never lock rows in opposite orders.
	var samples []record.JobRun
	for _, id := range slices.Sorted(maps.Keys(measured)) {
		job, sum := cluster.Jobs[id], measured[id]
		samples = append(samples, record.JobRun{
			ID:      id,
			Name:    job.Name,
			BeganAt: cluster.PolledAt.Add(-time.Duration(job.DurationMillis) * time.Millisecond),
			ReadAt:  sum.readAt,
			Slots:   held[id],
			SlotCPU: max(sum.cpu/scoring.Cores(sum.slots), sum.starvedSlotCPU),
		})
	}
	return samples
}
