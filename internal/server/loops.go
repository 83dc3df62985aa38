package server

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"slotwise/internal/capacity"
	"slotwise/internal/control/moves"
	"slotwise/internal/control/steering"
	"slotwise/internal/record"
	"slotwise/internal/status"
	"slotwise/internal/status/explain"
	"slotwise/internal/store"
)

const (
	maxPruneInterval = time.Minute
	upkeepInterval   = 200 * time.Millisecond
	rulesInterval    = 500 * time.Millisecond
	finishTimeout    = 5 * time.Second
	pollsInAReport   = 3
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
	logged store.Health
}

// Run works until the context ends.
func (l *Loops) Run(ctx context.Context) error {
	l.background = l.Store.Background()
	live := l.Status.Live
	learner := &capacity.Learner{Live: live, Store: l.background}
	steerer := steering.Steerer{Live: live, Store: l.background}
	mover := &moves.Mover{Live: live, Store: l.background, Verdicts: l.Status.Verdicts, LongestGap: moves.LongestGapAt(l.PollInterval)}
	watcher := status.Service{Live: live, Store: l.background, Verdicts: l.Status.Verdicts}
	var running sync.WaitGroup
	running.Go(func() { l.every(ctx, l.HistoryInterval, "recording scores", l.recordScores) })
	running.Go(func() { l.every(ctx, l.PollInterval, "learning from jobs", learner.Learn) })
	running.Go(func() { l.every(ctx, l.PollInterval, "following steered pods", steerer.FollowPods) })
	running.Go(func() { l.every(ctx, l.PollInterval, "looking for moves", mover.Survey) })
	running.Go(func() { l.every(ctx, l.PollInterval, "comparing decisions", l.compareDecisions) })
	running.Go(func() { l.every(ctx, min(l.Retention.Age, maxPruneInterval), "pruning", l.prune) })
	running.Go(func() { wait.UntilWithContext(ctx, l.keepUp, upkeepInterval) })
	// Each replica needs these for its own answers. Upkeep logs what is wrong with Postgres.
	running.Go(func() {
		wait.UntilWithContext(ctx, func(ctx context.Context) { _ = l.Reporter.Refresh(ctx, l.background) }, pollsInAReport*l.PollInterval)
	})
	running.Go(func() {
		wait.UntilWithContext(ctx, func(ctx context.Context) { _ = watcher.FollowVerdicts(ctx) }, l.PollInterval)
	})
	running.Go(func() {
		wait.UntilWithContext(ctx, func(ctx context.Context) { _ = l.Orderer.CopyRules(ctx) }, rulesInterval)
	})
	running.Wait()
	return nil
}

// every runs a pass while this replica leads.
func (l *Loops) every(ctx context.Context, interval time.Duration, what string, pass func(context.Context) error) {
	// The first pass comes after one interval. The only error is the context's end.
	_ = wait.PollUntilContextCancel(ctx, interval, false, func(ctx context.Context) (done bool, _ error) {
		if !l.Store.IsLeader() {
			return false, nil
		}
		limited, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		if err := pass(limited); err != nil && ctx.Err() == nil {
			l.Store.NoteFailure(err)
			l.Log.Warn(what+" failed", "error", err)
		}
		return false, nil
	})
}

func (l *Loops) compareDecisions(ctx context.Context) error {
	return l.background.CompareDecisions(ctx, explain.Verdict)
}

func (l *Loops) prune(ctx context.Context) error {
	return l.background.Prune(ctx, l.Status.Now(), l.Retention)
}

func (l *Loops) keepUp(ctx context.Context) {
	_ = l.Store.Upkeep(ctx) // The health has the error.
	if ctx.Err() != nil {
		return
	}
	health := l.Store.Health()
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
	err := l.Store.Finish(ctx)
	if queued := l.Store.Health().Queued; queued > 0 {
		l.Log.Error("decisions were lost, as the service stops before it could store them", "count", queued, "error", err)
	}
}
