// Package housekeeping runs the passes that no request starts: history, learning, moves and retention.
package housekeeping

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"slotwise/internal/mover"
	"slotwise/internal/placement"
	"slotwise/internal/store"
)

const longestPruneInterval = time.Minute

// Keeper logs a pass that fails, and tries again at the next.
type Keeper struct {
	Placement                     *placement.Service
	PollInterval, HistoryInterval time.Duration
	Retention                     store.Retention
	Log                           *slog.Logger

	lastRecorded time.Time
}

// Run works until the context ends.
func (k *Keeper) Run(ctx context.Context) error {
	var running sync.WaitGroup
	running.Go(func() { k.every(ctx, k.HistoryInterval, "recording scores", k.recordScores) })
	running.Go(func() { k.every(ctx, k.PollInterval, "learning from jobs", k.Placement.Learn) })
	running.Go(func() { k.every(ctx, k.PollInterval, "following steered pods", k.Placement.FollowPods) })
	running.Go(func() { k.every(ctx, k.PollInterval, "looking for moves", (&mover.Mover{Service: k.Placement}).Survey) })
	running.Go(func() { k.every(ctx, min(k.Retention.Age, longestPruneInterval), "pruning", k.prune) })
	running.Go(func() { k.followPostgres(ctx) })
	running.Wait()
	return nil
}

func (k *Keeper) every(ctx context.Context, interval time.Duration, what string, pass func(context.Context) error) {
	for ticks := time.Tick(interval); ; {
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
		limited, cancel := context.WithTimeout(ctx, time.Minute)
		if err := pass(limited); err != nil && ctx.Err() == nil {
			k.Log.Warn(what+" failed", "error", err)
		}
		cancel()
	}
}

func (k *Keeper) recordScores(ctx context.Context) error {
	nodes, err := k.Placement.Nodes(ctx)
	if err != nil {
		return err
	}
	// Replicas round to the same moments, so that only one of them records each.
	at := k.Placement.Now().Truncate(k.HistoryInterval)
	isDetail := at.Truncate(store.ThinnedInterval).Equal(k.lastRecorded.Truncate(store.ThinnedInterval))
	scores := make([]store.NodeScore, len(nodes))
	for i, node := range nodes {
		scores[i] = store.NodeScore{Node: node.Name, RecordedAt: at, IsDetail: isDetail, State: node.State, Score: node.Score, Allocatable: node.Allocatable, Usage: node.Usage, TaskManagerCPU: node.TaskManagerCPU}
	}
	if err = k.Placement.Store.RecordScores(ctx, scores); err == nil {
		k.lastRecorded = at
	}
	return err
}

func (k *Keeper) prune(ctx context.Context) error {
	return k.Placement.Store.Prune(ctx, k.Placement.Now(), k.Retention)
}

// followPostgres keeps the copy for degraded orderings current, and ends an outage.
func (k *Keeper) followPostgres(ctx context.Context) {
	const interval = 500 * time.Millisecond
	for ticks, wasDown := time.Tick(interval), false; ; {
		err := k.Placement.CatchUp(context.WithoutCancel(ctx))
		if err != nil && !wasDown {
			k.Log.Error("Postgres does not answer, so orderings are degraded", "error", err)
		} else if err == nil && wasDown {
			k.Log.Info("Postgres answers again")
		}
		// The pass after the context's end stores what is still queued.
		if wasDown = err != nil; ctx.Err() != nil {
			return
		}
		select {
		case <-ticks:
		case <-ctx.Done():
		}
	}
}
