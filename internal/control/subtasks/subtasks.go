// Package subtasks answers a hook's question "which subtask should run in which of these slots?". It stores nothing.
package subtasks

import (
	"context"

	"slotwise/internal/capacity"
	"slotwise/internal/fleet"
	"slotwise/internal/protocol"
	"slotwise/internal/record"
	"slotwise/slots"
)

// Store is what assignments need of Postgres.
type Store interface {
	TakeTurn(ctx context.Context, key string) (end func(), err error)
	State(context.Context, record.Query) (record.State, error)
	Demands(ctx context.Context, cluster, jobName string) ([]record.VertexDemand, error)
}

// Assigner never calls Flink or Kubernetes.
type Assigner struct {
	fleet.Live
	Store Store
}

// Assign answers for one job of a cluster. Bad input is a [*slots.FieldError].
func (a Assigner) Assign(ctx context.Context, cluster string, layout protocol.Layout) (protocol.Assignment, error) {
	snapshot := a.Snapshot()
	located, err := capacity.LocateLayout(snapshot, cluster, layout)
	if err != nil {
		return protocol.Assignment{}, err
	}
	// A plan can take most of a second, so one cluster gets one core at most.
	endTurn, err := a.Store.TakeTurn(ctx, "subtasks of "+cluster)
	if err != nil {
		return protocol.Assignment{}, err
	}
	defer endTurn()
	state, err := a.Store.State(ctx, record.Query{Cluster: cluster, Nodes: located.Nodes()})
	if err != nil {
		return protocol.Assignment{}, err
	}
	if whyNot := state.Settings.WhyNoAssignments(state.ClusterState.LoadBalanceMode); whyNot != "" {
		return protocol.Assignment{Reason: whyNot}, nil
	}
	demands, err := a.Store.Demands(ctx, cluster, protocol.CutName(layout.JobName))
	if err != nil {
		return protocol.Assignment{}, err
	}
	view := capacity.View{State: state, Cluster: cluster, Snapshot: snapshot, Now: a.Now()}
	plan, err := view.Reassign(located, demands)
	if err != nil || plan.Declined != "" {
		return protocol.Assignment{Reason: plan.Declined}, err
	}
	return protocol.Assignment{Slots: positionsIn(plan.Slots, layout)}, nil
}

func positionsIn(planned []slots.Slot, layout protocol.Layout) map[string][]int {
	positions := make(map[string][]int, len(layout.Vertices))
	for _, vertex := range layout.Vertices {
		positions[vertex.ID] = make([]int, len(vertex.Slots))
	}
	for position, slot := range planned {
		for _, subtask := range slot.Subtasks {
			positions[subtask.Vertex][subtask.Index] = position
		}
	}
	return positions
}
