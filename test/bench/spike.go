package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"slotwise/test/kubelab"
	"slotwise/test/lab"
)

const (
	spike, spikeShare, spikeLength = "spike", 1.5, 3 * time.Minute
	// A loan is timed until it is in force, and was asked for at most resizeTime before that.
	resizeTime  = 2 * time.Second
	jobRestarts = "restarts"
)

func spikeExercise() exercise {
	return exercise{spike, []string{flinkAlone, lending, rescaled}, meetSpike}
}

// meetSpike gives the worst lag in seconds of the spike's input.
func meetSpike(ctx context.Context, j warmJob) (figures, error) {
	settleErr := j.settleAt(ctx, usualInputShare)
	restartsBefore, err := j.Restarts(ctx)
	if err := errors.Join(settleErr, err); err != nil {
		return nil, err
	}
	input, measured := spikeShare*j.highestRate, figures{}
	j.Follow(kubelab.Steady(input))
	var remedy errgroup.Group
	remedy.Go(func() error { return j.remedySpike(ctx, measured) })
	var worst int64
	err = j.FollowProgress(ctx, spikeLength, func(now kubelab.Progress) { worst = max(worst, now.Lag()) })
	j.Follow(kubelab.Steady(0))
	remedyErr := remedy.Wait()
	restarts, restartsErr := j.Restarts(ctx)
	measured[worstLagSeconds], measured[jobRestarts] = rounded(float64(worst)/input), float64(restarts-restartsBefore)
	return measured, errors.Join(err, remedyErr, restartsErr)
}

// remedySpike times the loan, or rescales the whole job to twice its TaskManagers when the earliest loan was asked for.
func (j warmJob) remedySpike(ctx context.Context, measured figures) (err error) {
	began := time.Now()
	switch j.placement {
	case lending:
		err = j.AwaitLoans(ctx, j.TaskManagers)
		measured[lentAfter] = secondsSince(began)
	case rescaled:
		loanAfter := time.Duration(slices.Min(j.results.byRound(spike, lending, lentAfter)) * float64(time.Second))
		parallelism := 2 * j.TaskManagers * j.Slots
		if err := errors.Join(lab.Sleep(ctx, loanAfter-resizeTime), j.RescaleWithSources(ctx, parallelism)); err != nil {
			return err
		}
		_, err = j.AwaitParallelism(ctx, parallelism)
		measured["rescaledAfterSeconds"] = secondsSince(began)
	}
	return err
}

func reportSpike(t *table, r *results) {
	t.row("PLACEMENT", "WORST LAG (s)", "TIMES THAT OF LEND", "RESTARTS")
	for _, placement := range spikeExercise().placements {
		lags := r.byRound(spike, placement, worstLagSeconds)
		t.row(placement, meanAndDeviation(lags), pairedRatio(lags, r.byRound(spike, lending, worstLagSeconds)), slices.Max(r.byRound(spike, placement, jobRestarts)))
	}
}
