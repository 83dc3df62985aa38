package flink

import (
	"context"
	"maps"
	"time"

	"slotwise/flinkapi"
	"slotwise/internal/fleet"
)

// Each TaskManager takes a call of its own, so a large cluster is covered over several polls.
const (
	maxCallsPerPoll = 50
	slotsTimeout    = time.Second
)

// slotCache remembers which jobs hold each TaskManager's slots, and asks again only when that no
// longer fits what a poll shows.
type slotCache struct {
	last map[string]map[string]int
	// changedMillis is by job. One that has restarted may have swapped slots with another, which no count shows.
	changedMillis map[string]int64
}

// refresh leaves out a TaskManager that it could not ask. The poll still succeeds, as only learning needs this.
func (c *slotCache) refresh(ctx context.Context, client *flinkapi.Client, report *fleet.FlinkReport) map[string]map[string]int {
	ctx, cancel := context.WithTimeout(ctx, slotsTimeout)
	defer cancel()
	live := map[string]bool{}
	for _, job := range report.Jobs {
		live[job.ID] = !job.Ended()
	}
	c.forgetRestarted(report.Jobs)
	next := make(map[string]map[string]int, len(c.last))
	var previous map[string]int
	calls := 0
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
		slotsByJob := c.last[tm.ID]
		if !fits(slotsByJob) && tm.FreeSlots < tm.Slots && calls < maxCallsPerPoll {
			slotsByJob, _ = client.SlotsByJob(ctx, tm.ID)
			calls++
			// Most of a job's TaskManagers hold the same, and can share one map.
			if maps.Equal(slotsByJob, previous) {
				slotsByJob = previous
			}
		}
		if fits(slotsByJob) {
			next[tm.ID] = slotsByJob
			previous = slotsByJob
		}
	}
	c.last = next
	return next
}

func (c *slotCache) forgetRestarted(jobs []flinkapi.Job) {
	changedMillis := make(map[string]int64, len(jobs))
	for _, job := range jobs {
		changedMillis[job.ID] = job.ChangedMillis
	}
	for taskManager, slotsByJob := range c.last {
		for id := range slotsByJob {
			if changedMillis[id] != c.changedMillis[id] {
				delete(c.last, taskManager)
			}
		}
	}
	c.changedMillis = changedMillis
}
