package placement

import (
	"context"

	"slotwise/internal/decision"
	"slotwise/internal/store"
	"slotwise/scoring"
	"slotwise/slots"
)

// Export returns the nodes, by their readings alone, and the TaskManagers of one cluster or of the
// [store.Fleet]. An id that two clusters share becomes "cluster/id".
func (s *Service) Export(ctx context.Context, cluster string) ([]slots.Node, []slots.TaskManager, error) {
	look := func(name string) (*situation, error) {
		found, state, err := s.lastSeen(ctx, name, decision.Job{})
		if err == nil {
			found.addUsage(state)
		}
		return found, err
	}
	known := s.Snapshot().Nodes
	var situations []*situation
	var err error
	if cluster == store.Fleet {
		if situations, err = forEachCluster(ctx, s, look); err != nil {
			return nil, nil, err
		}
	} else {
		only, err := look(cluster)
		if err != nil {
			return nil, nil, err
		}
		situations, known = []*situation{only}, only.nodes
	}

	state, err := s.Store.State(ctx, store.Question{Cluster: cluster, Nodes: namesOf(known)})
	return nodesForPlan(known, state, s.Now()), taskManagersOf(situations), err
}

// addUsage gives the TaskManagers their part of the readings, with no projection.
func (s *situation) addUsage(state decision.State) {
	usage := map[string]scoring.Cores{}
	for _, activity := range s.activities(state) {
		if activity.Cluster == s.cluster {
			usage[activity.TaskManager] = activity.CPU
		}
	}
	for i, tm := range s.unprojected.TaskManagers {
		s.unprojected.TaskManagers[i].CPUUsage = usage[tm.ID]
	}
}

func taskManagersOf(situations []*situation) []slots.TaskManager {
	uses := map[string]int{}
	for _, s := range situations {
		for id := range s.locations {
			uses[id]++
		}
	}
	var all []slots.TaskManager
	for _, s := range situations {
		for _, tm := range s.unprojected.TaskManagers {
			if uses[tm.ID] > 1 {
				tm.ID = s.cluster + "/" + tm.ID
			}
			all = append(all, tm)
		}
	}
	return all
}
