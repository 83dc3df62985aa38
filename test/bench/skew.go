package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"slotwise/internal/record"
	"slotwise/test/kubelab"
	"slotwise/test/lab"
)

const (
	hotAccounts, heavySkewPercent = 5, 80
	// The first job stays skewed for long enough to mislead a learner of speeds. The others are rebalanced sooner.
	longSkew, shortSkew = 10 * time.Minute, 80 * time.Second
	// skewedInput is a share of the highest rate with no skew. The job runs flat out on it, before a rebalance and after.
	skewedInput = 1.3
	// brokersWindow has two checkpoints.
	brokersWindow = 2 * kubelab.CheckpointInterval
)

// rebalanced is one skewed job. Its gains are 0 if no rebalance was made.
type rebalanced struct {
	HotAccount int         `json:"hotAccount"`
	Predicted  float64     `json:"predicted"`
	Recorded   float64     `json:"recorded"`
	ByBroker   float64     `json:"byBroker"`
	Move       record.Move `json:"move"`
}

type skewBench struct {
	kafkaBench
	highestRate float64

	Jobs []rebalanced `json:"jobs"`
	// Speeds are all those that the service showed for a worker.
	Speeds []float64 `json:"speeds"`
}

func measureSkew(ctx context.Context, dir string) error {
	b := &skewBench{}
	defer b.stop()
	if err := b.startOnce(ctx, roomyWorkerCores, roomyWorkerCores); err != nil {
		return err
	}
	for account := range hotAccounts {
		if err := errors.Join(b.rebalanceJob(ctx, account), save(dir, "skew.json", b)); err != nil {
			return fmt.Errorf("with account %d hot: %w", account, err)
		}
	}
	fmt.Printf("\nThe speeds that were learned of the equal nodes: %v\n", slices.Compact(slices.Sorted(slices.Values(b.Speeds))))
	return nil
}

// rebalanceJob takes an account below 64. That is its own region, so both of its subtasks begin in one slot.
func (b *skewBench) rebalanceJob(ctx context.Context, account int) error {
	hold := shortSkew
	spec := commonestJob(byDefault)
	// What was learned of another job must not place this one.
	spec.Name = fmt.Sprint("hot-", account)
	job, err := b.StartWarm(ctx, spec)
	if err == nil && account == 0 {
		hold = longSkew
		b.highestRate, err = job.HighestRate(ctx)
	}
	if err != nil {
		return err
	}
	if err := b.service.Set(ctx, map[string]any{"moves": "auto", "moveHoldSeconds": hold.Seconds()}); err != nil {
		return err
	}
	input := kubelab.Steady(skewedInput * b.highestRate)
	input.SkewPercent, input.HotAccount = heavySkewPercent, account
	job.Follow(input)
	move, history, err := b.watch(ctx, job, time.Now().Add(hold+90*time.Second))
	if err != nil {
		return err
	}
	result := rebalanced{HotAccount: account, Move: move}
	if move.WasMade() {
		result.Predicted, result.Recorded = rounded(move.SpeedUp), rounded(move.Result.SpeedUp())
		result.ByBroker = rounded(rateUntil(history, time.Now()) / rateUntil(history, move.ApprovedAt))
	}
	b.Jobs = append(b.Jobs, result)
	fmt.Printf("account %d: predicted %.2f, recorded %.2f, by the broker %.2f (%s: %s)\n",
		account, result.Predicted, result.Recorded, result.ByBroker, move.State, move.Reason)
	return job.Delete(ctx)
}

// watch ends with the job's move, or at the deadline if none is under way.
func (b *skewBench) watch(ctx context.Context, job *kubelab.Application, deadline time.Time) (move record.Move, history []kubelab.Progress, _ error) {
	move.State, move.Reason = record.MoveBlocked, "none was proposed"
	for (move.State.IsAdvice() && time.Now().Before(deadline)) || move.State.IsUnderWay() {
		progress, progressErr := job.Progress(ctx)
		moves, movesErr := b.service.Moves(ctx)
		nodes, nodesErr := b.service.Nodes(ctx)
		if err := errors.Join(progressErr, movesErr, nodesErr, lab.Sleep(ctx, 2*time.Second)); err != nil {
			return move, nil, err
		}
		history = append(history, progress)
		if i := slices.IndexFunc(moves, func(m record.Move) bool { return m.Job == job.ID }); i >= 0 {
			move = moves[i]
		}
		for _, worker := range b.Workers {
			if learned, isLearned := nodes[worker.Name].NamespaceSpeeds[job.Namespace]; isLearned {
				b.Speeds = append(b.Speeds, rounded(learned.Measured))
			}
		}
	}
	return move, history, nil
}

func rateUntil(history []kubelab.Progress, end time.Time) float64 {
	window := slices.DeleteFunc(slices.Clone(history), func(p kubelab.Progress) bool { return p.At.After(end) || end.Sub(p.At) > brokersWindow })
	return window[len(window)-1].RateSince(window[0])
}
