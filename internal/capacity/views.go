package capacity

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"slotwise/internal/fleet"
	"slotwise/internal/quota"
	"slotwise/internal/record"
)

// Source is where views come from, apart from the polls.
type Source interface {
	RulesVersion(context.Context) (int64, error)
	Rules(context.Context) (record.Rules, error)
	Learned(context.Context, []record.JobName) (record.Learned, error)
	State(context.Context, record.Query) (record.State, error)
}

// Views make every [View], over one copy in memory of what changes slowly. They are safe for concurrent use.
type Views struct {
	fleet.Live
	Source Source
	// Outage is not nil while the source is known to fail. Patience is how long a call that can do without the source waits for it.
	Outage   func() error
	Patience time.Duration
	Copies

	rules   atomic.Pointer[record.Rules]
	learned atomic.Pointer[record.Learned]
	holds   atomic.Pointer[map[string][]record.Hold]
	// renewing keeps an older reading of the rules from replacing a newer one.
	renewing quota.Turns
}

// With is the one constructor. It fails only if the settings have never been read, or can't be used.
func (vs *Views) With(snapshot *fleet.Snapshot, cluster string, state record.State) (*View, error) {
	rules, learned := vs.rules.Load(), vs.learned.Load()
	if rules == nil || learned == nil {
		return nil, errors.New("this replica has no copy of the settings yet")
	}
	inForce, err := rules.Settings(cluster)
	known := &record.Knowledge{Rules: *rules, Learned: *learned}
	return &View{cluster: cluster, snapshot: snapshot, now: vs.Now(), settings: inForce, known: known, state: state, holds: vs.openHolds()}, err
}

// Of never waits. Its state is as this replica's last ordering left it, and has no reservations.
func (vs *Views) Of(snapshot *fleet.Snapshot, cluster string) (*View, error) {
	return vs.With(snapshot, cluster, vs.Recall(record.Query{Cluster: cluster}))
}

// Read has the stored state.
func (vs *Views) Read(ctx context.Context, snapshot *fleet.Snapshot, query record.Query) (*View, error) {
	state, err := vs.Source.State(ctx, query)
	if err == nil {
		err = vs.CatchUp(ctx, state.RulesVersion)
	}
	if err != nil {
		return nil, err
	}
	return vs.With(snapshot, query.Cluster, state)
}

// ReadOrRecall is [Views.Read], but goes by this replica's copy in an outage.
func (vs *Views) ReadOrRecall(ctx context.Context, snapshot *fleet.Snapshot, query record.Query) (view *View, err error) {
	err = vs.Try(ctx, func(ctx context.Context) error {
		view, err = vs.Read(ctx, snapshot, query)
		return err
	})
	if err != nil {
		return vs.With(snapshot, query.Cluster, vs.Recall(query))
	}
	return view, nil
}

// Try makes a call to the source that its caller can do without.
func (vs *Views) Try(ctx context.Context, call func(context.Context) error) error {
	if err := vs.Outage(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, vs.Patience)
	defer cancel()
	return call(ctx)
}

// RenewRules makes a change that any replica has stored count for the next view.
func (vs *Views) RenewRules(ctx context.Context) error {
	version, err := vs.Source.RulesVersion(ctx)
	if err != nil {
		return err
	}
	return vs.CatchUp(ctx, version)
}

// CatchUp reads the rules again, unless the copy has this version. A failover can take the version back.
func (vs *Views) CatchUp(ctx context.Context, version int64) error {
	if rules := vs.rules.Load(); rules != nil && rules.Version == version {
		return nil
	}
	endTurn, err := vs.renewing.Take(ctx, "rules", 1)
	if err != nil {
		return err
	}
	defer endTurn()
	rules, err := vs.Source.Rules(ctx)
	if err == nil {
		vs.rules.Store(&rules)
	}
	return err
}

// Renew reads what has been learned too. Calls must not overlap.
func (vs *Views) Renew(ctx context.Context) error {
	var running []record.JobName
	for name, cluster := range vs.Snapshot().Clusters {
		for _, job := range cluster.RunningJobNames() {
			running = append(running, record.JobName{Cluster: name, Name: job})
		}
	}
	learned, err := vs.Source.Learned(ctx, running)
	if err != nil {
		return err
	}
	vs.learned.Store(&learned)
	return vs.RenewRules(ctx)
}
