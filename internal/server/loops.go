package server

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"slotwise/internal/capacity"
	"slotwise/internal/control/evictions"
	"slotwise/internal/control/loans"
	"slotwise/internal/control/moves"
	"slotwise/internal/control/steering"
	"slotwise/internal/record"
	"slotwise/internal/replica"
	"slotwise/internal/store"
)

const (
	maxPruneInterval   = time.Minute
	upkeepInterval     = 200 * time.Millisecond
	rulesInterval      = 500 * time.Millisecond
	hurriedInterval    = time.Second
	finishTimeout      = 5 * time.Second
	pollsInAReport     = 3
	historiesInASizing = 4
)

// Loops run the passes that no request starts. A pass that fails is logged, and tried again at its next turn.
type Loops struct {
	// Stages are those of the routes. The passes make their own, on connections of their own.
	Stages
	PollInterval, HistoryInterval time.Duration
	Retention                     store.Retention
	Log                           *slog.Logger

	background   *store.Store
	lastRecorded time.Time
	lastScores   map[string]record.NodeScore
	// logged is the health that the log last told of.
	logged replica.Health
}

// Run works until the context ends.
func (l *Loops) Run(ctx context.Context) error {
	l.background = l.Store.Background()
	learner := &capacity.Learner{Views: l.Views, Store: l.background}
	steerer := &steering.Steerer{Views: l.Views, Store: l.background}
	mover := &moves.Mover{Planner: l.Mover.Planner, Store: l.background, Events: l.Events, LongestGap: moves.LongestGapAt(l.PollInterval)}

	var running sync.WaitGroup
	running.Go(func() { l.every(ctx, l.HistoryInterval, "recording scores", l.recordScores) })
	running.Go(func() { l.every(ctx, l.HistoryInterval, "recording jobs", l.recordJobs) })
	running.Go(func() { l.every(ctx, l.PollInterval, "learning from jobs", learner.Learn) })
	running.Go(func() { l.every(ctx, l.PollInterval, "following steered pods", steerer.FollowPods) })
	running.Go(func() {
		l.every(ctx, min(l.PollInterval, hurriedInterval), "looking for moves", l.surveyWhenDue(mover))
	})
	running.Go(func() { l.every(ctx, evictions.Interval, "following held evictions", l.Gate.Follow) })
	running.Go(func() { l.every(ctx, min(l.Retention.Age, maxPruneInterval), "pruning", l.prune) })
	// Each replica needs these for its own answers. Upkeep logs what is wrong with Postgres.
	onEachReplica := func(interval time.Duration, pass func(context.Context)) {
		running.Go(func() { wait.UntilWithContext(ctx, pass, interval) })
	}
	onEachReplica(upkeepInterval, l.keepUp)
	onEachReplica(rulesInterval, func(ctx context.Context) { _ = l.Views.Try(ctx, l.Views.RenewRules) })
	onEachReplica(evictions.Interval, func(ctx context.Context) { _ = l.Views.Try(ctx, l.Gate.Sync) })
	onEachReplica(l.PollInterval, l.renewViews)
	onEachReplica(l.PollInterval, l.Status.FollowVerdicts)
	onEachReplica(pollsInAReport*l.PollInterval, func(ctx context.Context) { _ = l.Reporter.Refresh(ctx, l.background) })
	onEachReplica(historiesInASizing*l.HistoryInterval, func(ctx context.Context) { _ = l.Reporter.RenewSizes(ctx, l.background) })
	if l.Resize != nil {
		lender := &loans.Lender{Planner: mover.Planner, Store: l.background, Events: l.Events, Resize: l.Resize, IsLabelled: l.IsLabelled, Log: l.Log}
		onEachReplica(loans.Interval, func(ctx context.Context) { l.lend(ctx, lender) })
	}
	running.Wait()
	return nil
}

// surveyWhenDue surveys after each poll, or at each call while an eviction waits for it.
func (l *Loops) surveyWhenDue(mover *moves.Mover) func(context.Context) error {
	var last time.Time
	return func(ctx context.Context) error {
		if time.Since(last) < l.PollInterval-hurriedInterval/2 && !l.Views.IsHolding() {
			return nil
		}
		last = time.Now()
		return mover.Survey(ctx)
	}
}

func (l *Loops) renewViews(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	_ = l.Views.Renew(ctx)
}

// every runs a pass while this replica leads.
func (l *Loops) every(ctx context.Context, interval time.Duration, what string, pass func(context.Context) error) {
	// The first pass comes after one interval. The only error is the context's end.
	_ = wait.PollUntilContextCancel(ctx, interval, false, func(ctx context.Context) (done bool, _ error) {
		if !l.Replica.IsLeader() {
			return false, nil
		}
		limited, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		if err := pass(limited); err != nil && ctx.Err() == nil {
			l.Replica.NoteFailure(err)
			l.Log.Warn(what+" failed", "error", err)
		}
		return false, nil
	})
}

func (l *Loops) prune(ctx context.Context) error {
	return l.background.Prune(ctx, l.Status.Now(), l.Retention)
}

func (l *Loops) keepUp(ctx context.Context) {
	_ = l.Replica.Upkeep(ctx) // The health has the error.
	if ctx.Err() != nil {
		return
	}
	health := l.Replica.Health()
	switch health.Trouble {
	case l.logged.Trouble:
	case "":
		l.Log.Info("the database works again")
	default:
		l.Log.Error("the database "+health.Trouble.Describe()+", so orderings are degraded", "kind", health.Trouble, "error", health.Err)
	}
	if dropped := health.Dropped - l.logged.Dropped; dropped > 0 {
		l.Log.Error("decisions were lost, as the queue is full or the database refuses them", "count", dropped)
	}
	l.logged = health
}

// Finish stores what is still queued. Call it once the last request has been answered.
func (l *Loops) Finish(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), finishTimeout)
	defer cancel()
	err := l.Replica.Finish(ctx)
	if queued := l.Replica.Health().Queued; queued > 0 {
		l.Log.Error("decisions were lost, as the service stops before it could store them", "count", queued, "error", err)
	}
}
