package moves

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"slotwise/internal/fleet"
	"slotwise/internal/plan"
	"slotwise/internal/settings"
)

// candidate is a job that may need a move.
type candidate struct {
	job fleet.Job
	// drained are its nodes that are being drained, and held those that have been hot or slow for the hold time, the worst first.
	drained, held []string
	// shortSince is since when it has been short of CPU. isShortForLong is set from the hold time on.
	shortSince     time.Time
	isShortForLong bool
	// plan is nil if there has been no time to make one.
	plan *plan.Plan
}

func (c candidate) hasNodesToLeave() bool { return len(c.drained)+len(c.held) > 0 }

// findCandidates also notes which jobs are short of CPU. last is what the survey before has noted.
func (s *surveyed) findCandidates(last, next map[plan.Job]time.Time) {
	if s.Settings().Mode == settings.Off {
		return
	}
	troubled := s.troubledNodesByJob()
	for _, id := range slices.Sorted(maps.Keys(s.Polled().Jobs)) {
		c, key := candidate{job: s.Polled().Jobs[id]}, plan.Job{Cluster: s.Cluster(), ID: id}
		isRunning := !c.job.RunningSince.IsZero()
		for _, node := range troubled[id] {
			if s.DrainFor(id, node) != nil {
				c.drained = append(c.drained, node)
			} else if isRunning && s.Now().Sub(s.hotSince(c.job, node)) >= s.Settings().MoveHold() {
				c.held = append(c.held, node)
			}
		}
		if isRunning && s.Settings().PlaceSubtasks && s.diagnose(c.job).Verdict.IsShortOfCPU() {
			next[key] = fleet.Latest(cmp.Or(last[key], s.Now()), c.job.RunningSince, s.watchedSince)
			c.shortSince, c.isShortForLong = next[key], s.Now().Sub(next[key]) >= s.Settings().MoveHold()
		}
		if c.hasNodesToLeave() || c.isShortForLong {
			s.candidates = append(s.candidates, c)
		}
	}
}

// troubledNodesByJob has, for each job, its nodes that are drained, hot or slow, the worst first.
func (s *surveyed) troubledNodesByJob() map[string][]string {
	byJob := map[string][]string{}
	for _, tm := range s.Polled().TaskManagers {
		node := tm.Place()
		for id := range tm.SlotsByJob {
			isTroubled := s.heat.has(node) || s.DrainFor(id, node) != nil
			if isTroubled && !slices.Contains(byJob[id], node) {
				byJob[id] = append(byJob[id], node)
			}
		}
	}
	for _, nodes := range byJob {
		plan.WorstFirst(s.View, nodes)
	}
	return byJob
}

// hotSince is since when a node has been seen to be hot under the job, with no break.
func (s *surveyed) hotSince(job fleet.Job, node string) time.Time {
	return fleet.Latest(s.heat.since[node], job.RunningSince, s.watchedSince)
}
