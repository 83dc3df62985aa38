package flink

import (
	"context"
	"time"

	"slotwise/flinkapi"
	"slotwise/internal/fleet"
)

// Each TaskManager takes a call of its own, so a large cluster is covered over several polls.
const (
	maxCallsInAPoll = 50
	longestRefresh  = time.Second
)

// tenants remembers which jobs hold each TaskManager's slots, and asks again only when that no
// longer fits what a poll shows.
type tenants struct {
	last map[string]map[string]int
}

// refresh leaves out a TaskManager that it could not ask. That fails no poll, as only learning needs it.
func (t *tenants) refresh(ctx context.Context, client *flinkapi.Client, report *fleet.FlinkReport) map[string]map[string]int {
	ctx, cancel := context.WithTimeout(ctx, longestRefresh)
	defer cancel()
	live := map[string]bool{}
	for _, job := range report.Jobs {
		live[job.ID] = !job.Ended()
	}
	next, calls := map[string]map[string]int{}, 0
	for _, tm := range report.TaskManagers {
		fits := func(slotsByJob map[string]int) bool {
			unexplained := tm.Slots - tm.FreeSlots
			for id, count := range slotsByJob {
				if !live[id] {
					return false
				}
				unexplained -= count
			}
			return unexplained == 0
		}
		slotsByJob := t.last[tm.ID]
		if !fits(slotsByJob) && tm.FreeSlots < tm.Slots && calls < maxCallsInAPoll {
			slotsByJob, _ = client.SlotsByJob(ctx, tm.ID)
			calls++
		}
		if fits(slotsByJob) {
			next[tm.ID] = slotsByJob
		}
	}
	t.last = next
	return next
}
