package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"slotwise/test/kubelab"
	"slotwise/test/lab"
)

const stoppedFor, usualInputShare, lowInputShare = time.Minute, 0.7, 0.45

// The figures of a catch-up. The loan's times count from the restore, and from the end of the catch-up.
const (
	catchUpSeconds, lentAfter, returnedAfter = "catchUpSeconds", "lentAfterSeconds", "returnedAfterSeconds"
	neighbourShare, pendingSeconds           = "neighbourShare", "pendingSeconds"
)

const besideNeighbours = "busy-70"

func inputOf(share float64) string { return fmt.Sprintf("input-%.0f", 100*share) }

func catchUpExercises() []exercise {
	at := func(share float64, placements ...string) exercise {
		return exercise{inputOf(share), placements, func(ctx context.Context, j warmJob) (figures, error) { return j.catchUpAndReturn(ctx, share) }}
	}
	return []exercise{
		at(usualInputShare, flinkAlone, lending, twiceAsLarge, limitFactor),
		at(lowInputShare, flinkAlone, lending, twiceAsLarge),
		{besideNeighbours, []string{lending, limitFactor}, catchUpBesideNeighbours},
	}
}

// settleAt waits until the job keeps up with an input, at its own size.
func (j warmJob) settleAt(ctx context.Context, share float64) error {
	j.Follow(kubelab.Steady(share * j.highestRate))
	return errors.Join(j.AwaitLevel(ctx), j.AwaitLoans(ctx, 0))
}

func (j warmJob) catchUpAndReturn(ctx context.Context, share float64) (figures, error) {
	if err := errors.Join(j.settleAt(ctx, share), j.StopFor(ctx, stoppedFor)); err != nil {
		return nil, err
	}
	measured, err := j.catchUp(ctx, share)
	if err != nil || j.placement != lending {
		return measured, err
	}
	endedAt := time.Now()
	err = j.AwaitLoans(ctx, 0)
	measured[returnedAfter] = secondsSince(endedAt)
	return measured, err
}

// catchUp begins at the restore.
func (j warmJob) catchUp(ctx context.Context, share float64) (figures, error) {
	restoredAt := time.Now()
	atRestore, err := j.Progress(ctx)
	measured := figures{worstLagSeconds: rounded(float64(atRestore.Lag()) / (share * j.highestRate))}
	if j.placement == lending {
		err = errors.Join(err, j.AwaitLoans(ctx, j.TaskManagers))
		measured[lentAfter] = secondsSince(restoredAt)
	}
	err = errors.Join(err, j.AwaitLevel(ctx))
	measured[catchUpSeconds] = secondsSince(restoredAt)
	return measured, err
}

func secondsSince(moment time.Time) float64 { return rounded(time.Since(moment).Seconds()) }

// catchUpBesideNeighbours gives each node a Guaranteed pod and one with no limit, which both take all that they can get.
// The first one's CPU during the catch-up is compared with what it got while the job stood still.
func catchUpBesideNeighbours(ctx context.Context, j warmJob) (figures, error) {
	var neighbours []kubelab.Neighbour
	for _, worker := range j.bench.Workers {
		neighbours = append(neighbours,
			kubelab.Neighbour{Node: worker.Name, CPU: lab.CPU{Request: neighbourRequest, Limit: neighbourRequest}, IsNoisy: true},
			kubelab.Neighbour{Node: worker.Name, CPU: lab.CPU{Request: neighbourRequest}, IsNoisy: true})
	}
	if err := errors.Join(j.settleAt(ctx, usualInputShare), j.bench.SetNeighbours(ctx, neighbours...)); err != nil {
		return nil, err
	}
	withNoLoan, err := j.bench.GuaranteedNeighbourCores(ctx, func() error { return j.StopFor(ctx, stoppedFor) })
	if err != nil {
		return nil, err
	}
	var measured figures
	inCatchUp, err := j.bench.GuaranteedNeighbourCores(ctx, func() (err error) {
		measured, err = j.catchUp(ctx, usualInputShare)
		return err
	})
	if err != nil {
		return nil, err
	}
	measured[neighbourShare] = rounded(inCatchUp / withNoLoan)
	if j.placement == lending {
		var waited time.Duration
		waited, err = j.bench.RunPodThatNeedsLentCPU(ctx)
		measured[pendingSeconds] = rounded(waited.Seconds())
	}
	return measured, errors.Join(err, j.bench.SetNeighbours(ctx))
}

func reportCatchUps(t *table, r *results) {
	t.row("CASE", "PLACEMENT", "SECONDS", "AS FAST AS FLINK", "IDEAL", "OTHER FIGURES, AT WORST")
	for i, one := range catchUpExercises() {
		share := []float64{usualInputShare, lowInputShare, usualInputShare}[i]
		ofFlink := r.byRound(inputOf(share), flinkAlone, catchUpSeconds)
		for _, placement := range one.placements {
			seconds, others := r.byRound(one.workload, placement, catchUpSeconds), figures{}
			for _, name := range []string{lentAfter, returnedAfter, pendingSeconds, neighbourShare} {
				if _, isMeasured := r.of(one.workload, placement)[0].Figures[name]; isMeasured {
					others[name] = worstOf(name, r.byRound(one.workload, placement, name))
				}
			}
			if placement == flinkAlone {
				t.row(one.workload, placement, meanAndDeviation(seconds), "", "", "")
				continue
			}
			t.row(one.workload, placement, meanAndDeviation(seconds), pairedRatio(ofFlink, seconds), (2-share)/(1-share), others)
		}
	}
}

func worstOf(name string, values []float64) float64 {
	if name == neighbourShare {
		return slices.Min(values)
	}
	return slices.Max(values)
}
