// Package moves takes running jobs off hot, slow or drained nodes, and rebalances their subtasks. It
// proposes moves, and sees approved ones through with the hook. Each step is stored before the hook
// hears of it, so a restart of the service repeats none.
package moves

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"slotwise/internal/capacity"
	"slotwise/internal/diagnosis"
	"slotwise/internal/events"
	"slotwise/internal/fleet"
	"slotwise/internal/plan"
	"slotwise/internal/record"
	"slotwise/internal/settings"
	"slotwise/internal/store"
)

// Store is what moves need of Postgres.
type Store interface {
	Hook(ctx context.Context, cluster string, now time.Time) (record.Hook, error)
	Move(ctx context.Context, id string) (record.Move, error)
	OpenMoves(ctx context.Context, cluster string) ([]record.Move, error)
	ChangeMoves(ctx context.Context, since time.Time, change func([]record.Move) ([]record.Move, error)) error
}

// Mover adds only the hold time, the cost and the limits to the planner's options. It never calls Flink.
type Mover struct {
	*plan.Planner
	Store  Store
	Events *events.Recorder
	// LongestGap is the longest time between two looks at the fleet for which a hold goes on. Only Survey needs it.
	LongestGap time.Duration

	// lookedAt is the time of the last look, and watchedSince that of the first after a gap.
	lookedAt, watchedSince time.Time
	// heat is by cluster, as each may have its own threshold. Only Survey uses it.
	heat map[string]heat
	// shortSince is of the jobs that are short of CPU. Only Survey uses it.
	shortSince map[plan.Job]time.Time
}

// StateError says why a move can't be approved or cancelled now.
type StateError string

func (e StateError) Error() string { return string(e) }

// view is a [capacity.View] with what the cluster's hook has said.
type view struct {
	*capacity.View
	hook     record.Hook
	verdicts *diagnosis.Tracker
}

func (m *Mover) look(ctx context.Context, snapshot *fleet.Snapshot, cluster string) (*view, error) {
	read, err := m.Read(ctx, snapshot, record.Query{Cluster: cluster})
	if err != nil {
		return nil, err
	}
	v := &view{View: read, verdicts: m.Verdicts}
	v.hook, err = m.Store.Hook(ctx, cluster, v.Now())
	return v, err
}

func (v *view) owner() string { return v.Snapshot().Names.Owner(v.Cluster()) }

// drainOf is nil once none of the nodes that a move leaves is being drained.
func (v *view) drainOf(move record.Move) (drain *capacity.Drain) {
	for _, node := range move.Sources() {
		drain = cmp.Or(drain, v.DrainFor(move.Job, node))
	}
	return drain
}

// forbids says why the settings let nobody make a move, if they do.
func (v *view) forbids(move record.Move) record.Reason {
	if v.Settings().MovesFor(move.JobName) == settings.NoMoves {
		return record.SwitchedOff.As("the job has opted out: its setting moves is off")
	}
	if move.Rebalance {
		return record.SwitchedOff.As(v.Settings().WhyNoAssignments(v.State().ClusterState.LoadBalanceMode))
	}
	return record.SwitchedOff.As(v.standsAside())
}

// standsAside says why Slotwise leaves the cluster's slots to Flink, or returns "".
func (v *view) standsAside() string {
	if v.Settings().Mode == settings.Shadow {
		return "the mode is shadow"
	}
	return v.Settings().StandsAside(v.State().ClusterState.LoadBalanceMode)
}

func (v *view) limits() Limits { return LimitsOf(v.Settings().MoveSettings) }

// changeMoves tells each job's owner of the steps that were stored, from the restart on.
func (m *Mover) changeMoves(ctx context.Context, change func([]record.Move) ([]record.Move, error)) error {
	var after []record.Move
	before := map[string]record.MoveState{}
	err := m.Store.ChangeMoves(ctx, m.Now().Add(-settings.LongestMoveLookBack), func(stored []record.Move) (_ []record.Move, err error) {
		for _, move := range stored {
			before[move.ID] = move.State
		}
		after, err = change(stored)
		return after, err
	})
	for _, move := range after {
		if err == nil && move.State != before[move.ID] {
			m.tell(move, before[move.ID])
		}
	}
	return err
}

// changeMove returns [store.ErrNotFound] for a move that is gone or long over.
func (m *Mover) changeMove(ctx context.Context, id string, change func(move *record.Move, all []record.Move) error) (record.Move, error) {
	var changed record.Move
	err := m.changeMoves(ctx, func(all []record.Move) ([]record.Move, error) {
		i := slices.IndexFunc(all, func(move record.Move) bool { return move.ID == id })
		if i < 0 {
			return nil, store.ErrNotFound
		}
		err := change(&all[i], all)
		changed = all[i]
		return all, err
	})
	return changed, err
}

// Approve lets the hook make a proposed move. It may return a [StateError].
func (m *Mover) Approve(ctx context.Context, id string) (record.Move, error) {
	stored, err := m.Store.Move(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return stored, m.whyGone(ctx, id)
	}
	if err != nil {
		return stored, err
	}
	v, err := m.look(ctx, m.Snapshot(), stored.Cluster)
	if err != nil {
		return stored, err
	}
	approved, err := m.changeMove(ctx, stored.ID, func(move *record.Move, all []record.Move) error {
		if move.State.IsUnderWay() {
			record.NoteAlreadySo(ctx)
			return nil
		}
		if move.State != record.MoveProposed {
			return StateError("the move is " + string(move.State) + ": " + move.Reason)
		}
		if reason := cmp.Or(v.forbids(*move), v.limits().Forbid(*move, all, v.Now())); reason.Exists() {
			return StateError(reason.Text)
		}
		move.Approve("operator", v.Now())
		move.Approver = record.ActorOf(ctx)
		return nil
	})
	if errors.Is(err, store.ErrNotFound) {
		err = m.whyGone(ctx, stored.ID)
	}
	return approved, err
}

// whyGone tells a proposal whose plan has changed from one that is unknown.
func (m *Mover) whyGone(ctx context.Context, id string) error {
	open, err := m.Store.OpenMoves(ctx, record.Fleet)
	for _, move := range open {
		if slices.Contains(move.Replaces, strings.ToLower(id)) {
			return StateError("the plan has changed since it was shown, so nothing was approved. The new one is the move " + move.ID)
		}
	}
	return cmp.Or(err, store.ErrNotFound)
}

// Cancel withdraws an approval, until the hook is told to restart the job. It may return a [StateError].
func (m *Mover) Cancel(ctx context.Context, id string) (record.Move, error) {
	return m.changeMove(ctx, id, func(move *record.Move, _ []record.Move) error {
		if !move.State.CanBeCalledOff() {
			return StateError("the move is " + string(move.State) + ", and only one that is approved or preparing can be cancelled")
		}
		move.Refuse(record.Cancelled.As("an operator cancelled it"), m.Now())
		move.CancelledBy = record.ActorOf(ctx)
		return nil
	})
}
