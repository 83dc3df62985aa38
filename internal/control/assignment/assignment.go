// Package assignment answers a hook's question "which subtask should run in which of these slots?". It stores nothing.
package assignment

import (
	"context"

	"slotwise/internal/capacity"
	"slotwise/internal/events"
	"slotwise/internal/plan"
	"slotwise/internal/protocol"
	"slotwise/internal/quota"
	"slotwise/internal/record"
	"slotwise/slots/subtasks"
)

// Store is what assignments need of Postgres. They do without it in an outage.
type Store interface {
	Demands(context.Context, record.JobName) (record.Demands, error)
}

// Assigner never calls Flink.
type Assigner struct {
	*capacity.Views
	Store  Store
	Events *events.Recorder
	turns  quota.Turns
}

// Assign answers for one job of a cluster. Bad input is a [*slots.FieldError].
func (a *Assigner) Assign(ctx context.Context, cluster string, layout protocol.Layout) (protocol.Assignment, error) {
	snapshot := a.Snapshot()
	located, err := plan.LocateLayout(snapshot, cluster, layout)
	if err != nil {
		return protocol.Assignment{}, err
	}
	// A plan can take most of a second, so one cluster gets one core at most.
	endTurn, err := a.turns.Take(ctx, cluster, 1)
	if err != nil {
		return protocol.Assignment{}, err
	}
	defer endTurn()
	view, err := a.ReadOrRecall(ctx, snapshot, record.Query{Cluster: cluster, Nodes: located.Nodes()})
	if err != nil {
		return protocol.Assignment{}, err
	}
	if whyNot := view.Settings().WhyNoAssignments(view.State().ClusterState.LoadBalanceMode); whyNot != "" {
		return protocol.Assignment{Reason: whyNot}, nil
	}
	name := protocol.CutName(layout.JobName)
	planned, err := plan.AtStart(view, located, a.demandsOf(ctx, view, name))
	if err != nil || planned.Declined != "" {
		return protocol.Assignment{Reason: planned.Declined}, err
	}
	a.Events.Tell(cluster, "PlacedSubtasks", "Slotwise chose the slot of each subtask of the job "+name)
	return protocol.Assignment{Slots: positionsIn(planned.Slots, layout)}, nil
}

// demandsOf asks Postgres, as the view knows only the jobs that were running.
func (a *Assigner) demandsOf(ctx context.Context, view *capacity.View, name string) (demands record.Demands) {
	err := a.Try(ctx, func(ctx context.Context) (err error) {
		demands, err = a.Store.Demands(ctx, record.JobName{Cluster: view.Cluster(), Name: name})
		return err
	})
	if err != nil {
		return view.History(name).Demands
	}
	return demands
}

func positionsIn(planned []subtasks.Slot, layout protocol.Layout) map[string][]int {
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
