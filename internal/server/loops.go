package server

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"slotwise/internal/record"
	"slotwise/internal/store"
)

const maxPruneInterval = time.Minute

// Loops run the passes that no request starts. A pass that fails is logged, and tried again at its next turn.
type Loops struct {
	Stages
	PollInterval, HistoryInterval time.Duration
	Retention                     store.Retention
	Log                           *slog.Logger

	lastRecorded time.Time
}

// Run works until the context ends.
func (l *Loops) Run(ctx context.Context) error {
	var running sync.WaitGroup
	running.Go(func() { l.every(ctx, l.HistoryInterval, "recording scores", l.recordScores) })
	running.Go(func() { l.every(ctx, l.PollInterval, "learning from jobs", l.Learner.Learn) })
	running.Go(func() { l.every(ctx, l.PollInterval, "following steered pods", l.Steerer.FollowPods) })
	running.Go(func() { l.every(ctx, l.PollInterval, "looking for moves", l.Mover.Survey) })
	running.Go(func() { l.every(ctx, min(l.Retention.Age, maxPruneInterval), "pruning", l.prune) })
	running.Go(func() { l.followPostgres(ctx) })
	running.Wait()
	return nil
}

func (l *Loops) every(ctx context.Context, interval time.Duration, what string, pass func(context.Context) error) {
	// The first pass comes after one interval. The only error is the context's end.
	_ = wait.PollUntilContextCancel(ctx, interval, false, func(ctx context.Context) (done bool, _ error) {
		limited, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		if err := pass(limited); err != nil && ctx.Err() == nil {
			l.Log.Warn(what+" failed", "error", err)
		}
		return false, nil
	})
}

func (l *Loops) recordScores(ctx context.Context) error {
	nodes, err := l.Status.Nodes(ctx)
	if err != nil {
		return err
	}
	// Replicas round to the same moments, so that only one of them records each.
	at := l.Status.Now().Truncate(l.HistoryInterval)
	isDetail := at.Truncate(store.ThinnedInterval).Equal(l.lastRecorded.Truncate(store.ThinnedInterval))
	scores := make([]record.NodeScore, len(nodes))
	for i, node := range nodes {
		scores[i] = record.NodeScore{
			Node:           node.Name,
			RecordedAt:     at,
			IsDetail:       isDetail,
			State:          node.State,
			Score:          node.Score,
			Allocatable:    node.Allocatable,
			Usage:          node.Usage,
			TaskManagerCPU: node.TaskManagerCPU,
		}
	}
	if err := l.Store.RecordScores(ctx, scores); err != nil {
		return err
	}
	l.lastRecorded = at
	return nil
}

func (l *Loops) prune(ctx context.Context) error {
	return l.Store.Prune(ctx, l.Status.Now(), l.Retention)
}

// followPostgres keeps the copy for degraded orderings current, and ends an outage.
func (l *Loops) followPostgres(ctx context.Context) {
	var wasDown, ranAfterEnd bool
	catchUp := func(ctx context.Context) {
		err := l.Orderer.CatchUp(context.WithoutCancel(ctx))
		if err != nil && !wasDown {
			l.Log.Error("Postgres does not answer, so orderings are degraded", "error", err)
		} else if err == nil && wasDown {
			l.Log.Info("Postgres answers again")
		}
		wasDown = err != nil
		ranAfterEnd = ctx.Err() != nil
	}
	wait.NonSlidingUntilWithContext(ctx, catchUp, 500*time.Millisecond)
	// A last pass at shutdown stores the decisions that are still queued.
	if !ranAfterEnd {
		catchUp(ctx)
	}
}
