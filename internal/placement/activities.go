package placement

import (
	"slices"

	"slotwise/internal/decision"
	"slotwise/internal/fleet"
	"slotwise/slots"
)

// activities describes every TaskManager on the request's nodes. For the request's own, the hook's
// count of slots is the truth. For the others, the last poll's must do.
func (s *situation) activities(state decision.State) []slots.Activity {
	fresh := freshness(state.Settings, s.now)
	count := len(s.request.TaskManagers)
	for _, node := range s.nodes {
		count += len(node.TaskManagers)
	}
	activities := make([]slots.Activity, 0, count)
	add := func(activity slots.Activity, at fleet.Location, occupancy fleet.Occupancy, isPolled bool) {
		node := s.snapshot.Node(at.Node)
		if node == nil {
			return
		}
		activity.Node = node.Name
		if node.Reading != nil {
			activity.SlotsDuringReading = occupancy.During(*node.Reading)
		}
		var measured bool
		// Only polls show when slots were given back, and an estimate is no good without that.
		if activity.CPU, measured = s.snapshot.MeasuredCPU(at, fresh); !measured && isPolled {
			activity.CPU = node.EstimatedCPU(activity.SlotsDuringReading, state.Settings.SlotCPU)
		}
		activities = append(activities, activity)
	}

	remembered, namesake := occupancies(state.Memory), s.snapshot.Clusters[s.cluster]
	own := map[*fleet.TaskManager]bool{}
	for _, tm := range s.ownTaskManagers(state.Memory) {
		at, inRequest := s.locations[tm.ID]
		if !inRequest {
			at = s.snapshot.Locate(tm.ID, tm.Host)
		}
		occupancy := remembered[tm.ID]
		twin := s.polled(at.Node, func(polled *fleet.TaskManager) bool {
			return polled.ID == tm.ID && (polled.Cluster == namesake || (namesake == nil && polled.Host == tm.Host))
		})
		if twin != nil {
			// Until a poll shows a grant, its load would pass for a neighbour's.
			own[twin], occupancy = true, twin.Occupancy.WithLater(occupancy, twin.Cluster.PolledAt)
		}
		add(slots.Activity{Cluster: s.cluster, TaskManager: tm.ID, SlotsInUse: tm.Slots - tm.FreeSlots, SeenAt: s.slotsCountedAt}, at, occupancy, twin != nil)
	}
	for _, node := range s.nodes {
		for _, tm := range node.TaskManagers {
			if !own[tm] {
				add(slots.Activity{Cluster: tm.Cluster.Name, TaskManager: tm.ID, SlotsInUse: tm.Occupancy.Latest(), SeenAt: tm.Cluster.PolledAt}, tm.Location, tm.Occupancy, true)
			}
		}
	}
	return activities
}

// ownTaskManagers are the request's, and with no slots those that have left since the last one.
func (s *situation) ownTaskManagers(memory decision.Memory) []decision.TaskManager {
	all := slices.Clone(s.request.TaskManagers)
	for _, tm := range memory.TaskManagers {
		if _, stayed := s.locations[tm.ID]; !stayed {
			all = append(all, decision.TaskManager{ID: tm.ID, Host: tm.Host})
		}
	}
	return all
}

// polled finds a TaskManager on a node. A cluster's name for the hook and for the polls may differ.
func (s *situation) polled(nodeName string, matches func(*fleet.TaskManager) bool) *fleet.TaskManager {
	if node := s.snapshot.Node(nodeName); node != nil {
		if i := slices.IndexFunc(node.TaskManagers, matches); i >= 0 {
			return node.TaskManagers[i]
		}
	}
	return nil
}

func occupancies(memory decision.Memory) map[string]fleet.Occupancy {
	byID := make(map[string]fleet.Occupancy, len(memory.TaskManagers))
	for _, tm := range memory.TaskManagers {
		byID[tm.ID] = tm.Occupancy
	}
	return byID
}
