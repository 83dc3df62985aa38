package moves

import (
	"maps"
	"slices"
	"time"

	"slotwise/internal/fleet"
	"slotwise/internal/record"
	"slotwise/internal/settings"
)

// subject is what a move is about. There is at most one piece of advice on each.
type subject struct{ cluster, job string }

func subjectOf(move record.Move) subject { return subject{move.Cluster, move.Job} }

// candidate is a job with the nodes that it might leave.
type candidate struct {
	job fleet.Job
	// earlier is the last advice on the job, or the zero value.
	earlier record.Move
	drained []string
	// hot has its other nodes that are hot or slow, the most loaded first, and held those that have been for the hold time.
	hot, held []string
	// imbalance is nil unless a rebalance would serve.
	imbalance *imbalance
}

func (c candidate) hasNodesToLeave() bool { return len(c.drained)+len(c.held) > 0 }

// candidates are the jobs on nodes that are being drained or have stayed hot or slow, and those that are badly placed.
func (s *surveyed) candidates(lastAdvice map[subject]record.Move, approved []record.Move) (found []candidate) {
	if s.Settings.Mode == settings.Off {
		return nil
	}
	nodesOfJobs := s.troubledNodesByJob()
	for id := range s.imbalances {
		if nodesOfJobs[id] == nil {
			nodesOfJobs[id] = []string{}
		}
	}
	for _, move := range approved {
		if move.Cluster == s.Cluster && move.State.IsUnderWay() {
			delete(nodesOfJobs, move.Job)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(nodesOfJobs)) {
		c := candidate{job: s.Polled().Jobs[id], earlier: lastAdvice[subject{s.Cluster, id}]}
		for _, node := range nodesOfJobs[id] {
			switch {
			case s.isDraining(node):
				c.drained = append(c.drained, node)
			case !c.job.RunningSince.IsZero():
				c.hot = append(c.hot, node)
				if s.Now.Sub(s.hotSince(c, node)) >= s.Settings.MoveHold() {
					c.held = append(c.held, node)
				}
			}
		}
		c.imbalance = s.ripeImbalance(id)
		if c.hasNodesToLeave() || c.imbalance != nil {
			found = append(found, c)
		}
	}
	return found
}

// troubledNodesByJob has, for each job, its nodes that are drained, hot or slow, the worst first.
func (s *surveyed) troubledNodesByJob() map[string][]string {
	byJob := map[string][]string{}
	for _, tm := range s.Polled().TaskManagers {
		node := tm.Place()
		if !s.heat.has(node) && !s.isDraining(node) {
			continue
		}
		for id := range tm.SlotsByJob {
			if !slices.Contains(byJob[id], node) {
				byJob[id] = append(byJob[id], node)
			}
		}
	}
	for _, nodes := range byJob {
		slices.SortFunc(nodes, s.worstFirst(nodes))
	}
	return byJob
}

// hotSince is since when a node has been seen to be hot under the job, with no break.
func (s *surveyed) hotSince(c candidate, node string) time.Time {
	return fleet.Latest(s.heat.since[node], c.job.RunningSince, s.watchedSince)
}
