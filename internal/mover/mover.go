// Package mover proposes moves from the fleet's snapshot, and sees approved ones through with the
// hook. Each step is stored before the hook hears of it, so a restart repeats none.
package mover

import (
	"cmp"
	"context"
	"slices"
	"time"

	"slotwise/internal/decision"
	"slotwise/internal/fleet"
	"slotwise/internal/moves"
	"slotwise/internal/placement"
	"slotwise/internal/settings"
	"slotwise/internal/store"
)

// Mover never calls Flink or Kubernetes.
type Mover struct {
	*placement.Service
	// heat is by cluster, as each may have its own threshold. Only Survey uses it.
	heat map[string]moves.Heat
}

// StateError says why a move can't be approved or cancelled now.
type StateError string

func (e StateError) Error() string { return string(e) }

// scene is one cluster at one moment.
type scene struct {
	decision.State
	snapshot *fleet.Snapshot
	// cluster is nil unless its last poll succeeded.
	cluster *fleet.Cluster
	hook    decision.Hook
	now     time.Time
}

func (m *Mover) look(ctx context.Context, snapshot *fleet.Snapshot, question store.Question) (*scene, error) {
	s := &scene{snapshot: snapshot, cluster: snapshot.Clusters[question.Cluster], now: m.Now()}
	var err error
	if s.State, err = m.Store.State(ctx, question); err != nil {
		return nil, err
	}
	s.hook, err = m.Store.Hook(ctx, question.Cluster, s.now)
	return s, err
}

func (s *scene) fresh() fleet.Freshness {
	return fleet.Freshness{Now: s.now, MaxAge: s.Settings.MaxReadingAge()}
}

func (s *scene) isHot(name string) bool {
	node := s.snapshot.Node(name)
	return node != nil && node.CPUShare(s.fresh()) >= s.Settings.HotThreshold
}

func (s *scene) isDraining(node string) bool {
	quarantine := s.Quarantines.Of(node, s.now)
	return quarantine != nil && quarantine.Drain
}

// forbids says why the settings let nobody make a move, or returns "".
func (s *scene) forbids(move moves.Move) string {
	switch {
	case s.Settings.MovesFor(move.JobName) == settings.NoMoves:
		return "the job has opted out: its setting moves is off"
	case s.Settings.Mode == settings.Shadow:
		return "the mode is shadow"
	}
	return placement.StandsAside(s.Settings, s.Memory.LoadBalanceMode)
}

func (m *Mover) changeMoves(ctx context.Context, change func([]moves.Move) ([]moves.Move, error)) error {
	return m.Store.ChangeMoves(ctx, m.Now().Add(-moves.Limits{Cooldown: settings.LongestCooldown}.Memory()), change)
}

// changeMove returns [store.ErrNotFound] for a move that is gone or long over.
func (m *Mover) changeMove(ctx context.Context, id string, change func(move *moves.Move, all []moves.Move) error) (changed moves.Move, err error) {
	err = m.changeMoves(ctx, func(all []moves.Move) ([]moves.Move, error) {
		i := slices.IndexFunc(all, func(move moves.Move) bool { return move.ID == id })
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
func (m *Mover) Approve(ctx context.Context, id string) (moves.Move, error) {
	stored, err := m.Store.Move(ctx, id)
	if err != nil {
		return stored, err
	}
	s, err := m.look(ctx, m.Snapshot(), store.Question{Cluster: stored.Cluster})
	if err != nil {
		return stored, err
	}
	return m.changeMove(ctx, stored.ID, func(move *moves.Move, all []moves.Move) error {
		if move.State.IsUnderWay() {
			return nil
		}
		if move.State != moves.Proposed {
			return StateError("the move is " + string(move.State) + ": " + move.Reason)
		}
		if reason := cmp.Or(s.forbids(*move), s.Settings.MoveLimits().Forbid(*move, all, s.now)); reason != "" {
			return StateError(reason)
		}
		move.Approve("operator", s.now)
		return nil
	})
}

// Cancel withdraws an approval, until the hook is told to restart the job. It may return a [StateError].
func (m *Mover) Cancel(ctx context.Context, id string) (moves.Move, error) {
	return m.changeMove(ctx, id, func(move *moves.Move, _ []moves.Move) error {
		if move.State != moves.Approved && move.State != moves.Preparing {
			return StateError("the move is " + string(move.State) + ", and only one that is approved or preparing can be cancelled")
		}
		move.Enter(moves.Refused, "an operator cancelled it", m.Now())
		return nil
	})
}
