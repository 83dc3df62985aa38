package placement

import (
	"cmp"
	"slices"
	"time"

	"slotwise/internal/decision"
	"slotwise/internal/fleet"
	"slotwise/internal/settings"
	"slotwise/internal/store"
	"slotwise/slots"
)

// situation is one request, set against one snapshot of the fleet.
type situation struct {
	snapshot *fleet.Snapshot
	cluster  string
	request  decision.Request
	// unprojected has the request's jobs and TaskManagers, and nothing else yet.
	unprojected slots.Request
	// locations are by TaskManager id.
	locations map[string]fleet.Location
	// nodes are the known ones that host a TaskManager of the request.
	nodes               []*fleet.Node
	now, slotsCountedAt time.Time
}

// locate maps the request's TaskManagers to nodes, and refuses bad input before any lock is taken.
func locate(snapshot *fleet.Snapshot, cluster string, request decision.Request) (*situation, error) {
	s := &situation{snapshot: snapshot, cluster: cluster, request: request, locations: make(map[string]fleet.Location, len(request.TaskManagers))}
	s.unprojected.Options = slots.DefaultOptions()
	listed := map[*fleet.Node]bool{nil: true}
	for _, tm := range request.TaskManagers {
		at := snapshot.Locate(tm.ID, tm.Host)
		s.locations[tm.ID] = at
		if node := snapshot.Node(at.Node); !listed[node] {
			listed[node], s.nodes = true, append(s.nodes, node)
		}
		s.unprojected.TaskManagers = append(s.unprojected.TaskManagers, slots.TaskManager{
			ID: tm.ID, Node: cmp.Or(at.Node, slots.UnmappedNode(cmp.Or(tm.Host, tm.ID))),
			Slots: tm.Slots, FreeSlots: tm.FreeSlots, Blocked: tm.Blocked,
		})
	}
	for _, job := range request.Jobs {
		s.unprojected.Jobs = append(s.unprojected.Jobs, slots.Job{ID: job.ID, Slots: job.Slots})
	}
	return s, s.unprojected.Validate()
}

func (s *situation) question() store.Question {
	question := store.Question{Cluster: s.cluster}
	for _, node := range s.nodes {
		question.Nodes = append(question.Nodes, node.Name)
	}
	return question
}

// inputs are what the policy sees. held is how many slots each of the state's reservations keeps.
func (s *situation) inputs(state decision.State) (inputs slots.Request, held []int) {
	inputs = s.unprojected
	inputs.Jobs = slices.Clone(inputs.Jobs)
	inputs.Options, inputs.Credit = state.Settings.Options(), state.Memory.Credit
	if state.Settings.Mode == settings.Shadow {
		inputs.Credit = state.Memory.ShadowCredit
	}
	for _, node := range s.nodes {
		inputs.Nodes = append(inputs.Nodes, node.ForPlan(freshness(state.Settings, s.now)))
	}
	projection := slots.Projection{Now: s.now, Cluster: s.cluster, Activities: s.activities(state)}
	for _, reservation := range state.Reservations {
		projection.Reservations = append(projection.Reservations, s.followUp(reservation))
	}
	return projection.Apply(inputs)
}

func freshness(current settings.Settings, now time.Time) fleet.Freshness {
	return fleet.Freshness{Now: now, MaxAge: current.MaxReadingAge()}
}
