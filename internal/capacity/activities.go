package capacity

import (
	"cmp"
	"slices"
	"time"

	"slotwise/internal/fleet"
	"slotwise/internal/protocol"
	"slotwise/slots"
)

// Activities describes every TaskManager on the request's nodes. For the request's own, the hook's
// count of slots is the truth. For those of other clusters, the last poll's count must do.
func (v *View) Activities(request *Request) []slots.Activity {
	activities := make([]slots.Activity, 0, len(request.TaskManagers)+len(request.Nodes))
	remembered := v.state.ClusterState.Occupancies()
	namespace := v.Namespace()
	isOwn := map[*fleet.TaskManager]bool{}
	for _, tm := range v.ownTaskManagers(request) {
		at, isInRequest := request.Locations[tm.ID]
		if !isInRequest {
			at = v.snapshot.Locate(namespace, tm.ID, tm.Host)
		}
		if v.snapshot.Node(at.Node) == nil {
			continue
		}
		known := fleet.TaskManager{ID: tm.ID, Location: at, Occupancy: remembered[tm.ID]}
		if polled := v.findOwn(at.Node, tm); polled != nil {
			isOwn[polled] = true
			known.Cluster, known.SlotsByJob = polled.Cluster, polled.SlotsByJob
			// Until a poll shows a grant, its load would pass for a neighbour's.
			known.Occupancy = polled.Occupancy.WithLater(known.Occupancy, polled.Cluster.PolledAt)
		}
		activities = append(activities, v.activity(v.cluster, &known, tm.Slots-tm.FreeSlots, cmp.Or(request.CountedAt, v.now)))
	}
	for _, name := range request.Nodes {
		for _, tm := range v.snapshot.Node(name).TaskManagers {
			if !isOwn[tm] {
				activities = append(activities, v.polledActivity(tm, namespace))
			}
		}
	}
	return activities
}

func (v *View) activity(cluster string, tm *fleet.TaskManager, slotsInUse int, seenAt time.Time) slots.Activity {
	activity := slots.Activity{Cluster: cluster, TaskManager: tm.ID, Node: tm.Node, SlotsInUse: slotsInUse, SeenAt: seenAt}
	reading := v.snapshot.Node(tm.Node).Reading
	if reading != nil {
		activity.SlotsDuringReading = tm.Occupancy.During(*reading)
	}
	// Another cluster's CPU matters only if it has given slots back, and finding it is much of an ordering's time.
	if cluster != v.cluster && slotsInUse >= activity.SlotsDuringReading {
		return activity
	}
	activity.CPU, _ = v.TaskManagerCPU(tm)
	if reading != nil {
		activity.Waiting = v.waitingCPU(tm, activity.CPU, *reading)
	}
	return activity
}

// ownTaskManagers are the request's, and, with no slots, those that have left since the last request.
func (v *View) ownTaskManagers(request *Request) []protocol.TaskManager {
	all := slices.Clip(request.TaskManagers)
	for _, tm := range v.state.ClusterState.TaskManagers {
		if _, hasStayed := request.Locations[tm.ID]; !hasStayed {
			all = append(all, protocol.TaskManager{ID: tm.ID, Host: tm.Host})
		}
	}
	return all
}

// findOwn finds a hook's TaskManager among the polled ones. If no cluster is polled under the
// hook's name for it, the host must match.
func (v *View) findOwn(node string, tm protocol.TaskManager) *fleet.TaskManager {
	cluster := v.Polled()
	return v.findPolled(v.cluster, node, func(polled *fleet.TaskManager) bool {
		if cluster != nil {
			return polled.ID == tm.ID && polled.Cluster == cluster
		}
		return polled.ID == tm.ID && polled.Host == tm.Host
	})
}

// ProjectNodes brings the readings of the inputs' nodes up to now, for work that has no TaskManager
// yet. All reservations count against their nodes. held is as for [View.Inputs].
func (v *View) ProjectNodes(inputs slots.Request) (projected slots.Request, held []int) {
	projection := slots.Projection{Now: v.now, Reservations: v.followReservations()}
	for i, stored := range v.state.Reservations {
		// Its own pods count in full, and from their review on, so that a burst of them spreads.
		if stored.Cluster == v.cluster && stored.Job == "" {
			projection.Reservations[i] = v.followPod(stored.Reservation)
		}
	}
	namespace := v.Namespace()
	for _, node := range inputs.Nodes {
		for _, tm := range v.snapshot.Node(node.Name).TaskManagers {
			projection.Activities = append(projection.Activities, v.polledActivity(tm, namespace))
		}
	}
	return projection.Apply(inputs)
}

// polledActivity takes another namespace's word only to end that namespace's reservations. The next reading shows if its load has gone.
func (v *View) polledActivity(tm *fleet.TaskManager, namespace string) slots.Activity {
	if !tm.Cluster.IsBelievedIn(namespace) {
		return slots.Activity{Cluster: tm.Cluster.Name, TaskManager: tm.ID, Node: tm.Node, SlotsInUse: tm.Occupancy.Latest(), SeenAt: tm.Cluster.PolledAt}
	}
	return v.activity(tm.Cluster.Name, tm, tm.Occupancy.Latest(), tm.Cluster.PolledAt)
}
