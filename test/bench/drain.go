package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"slotwise/test/kubelab"
	"slotwise/test/lab"
)

// drainInput is in records a second, which is about a third of what the job can read.
const drainInput = 12_000

const stillSeconds, replayedRecords, drainSeconds = "stillSeconds", "replayedRecords", "drainSeconds"

var (
	drainVersions   = []string{lab.NewestFlink, lab.OldestFlink}
	drainPlacements = []string{flinkAlone, byDefault, lending}
)

func ofTaskManagers(version string) string { return "taskmanagers-" + version }
func ofJobManager(version string) string   { return "jobmanager-" + version }

func measureDrain(ctx context.Context, o options) error {
	r, err := openResults(o.dir, "drain", roomyWorkers(), map[string]int{"input": drainInput})
	if err != nil {
		return err
	}
	b := &kafkaBench{results: &r, moreVersions: []string{lab.OldestFlink}}
	defer b.stop()
	for round := range o.rounds {
		for _, version := range drainVersions {
			for _, placement := range rotated(drainPlacements, round) {
				if r.has(round, ofJobManager(version), placement) {
					continue
				}
				if err := b.drainUnder(ctx, round, version, placement); err != nil {
					return fmt.Errorf("on Flink %s under %s: %w", version, placement, err)
				}
			}
		}
	}
	table := newTable(os.Stdout)
	reportDrains(table, &r)
	return table.Flush()
}

// drainUnder drains each worker in turn, and then evicts the JobManager alone from its node.
func (b *kafkaBench) drainUnder(ctx context.Context, round int, version, placement string) error {
	if err := b.startOnce(ctx, roomyWorkerCores, roomyWorkerCores); err != nil {
		return err
	}
	spec := commonestJob(placement)
	spec.Name, spec.Flink, spec.Config = fmt.Sprint("drained-", len(b.results.Runs)), version, kubelab.HighAvailability()
	job, err := b.StartWarm(ctx, spec)
	if err != nil {
		return err
	}
	job.Follow(kubelab.Steady(drainInput))
	if placement == lending {
		err = b.service.Set(ctx, map[string]any{"lendCpu": "auto"})
	}
	var runs []run
	note := func(workload string, measured figures) {
		fmt.Printf("%-19s  %-7s  %v\n", workload, placement, measured)
		runs = append(runs, run{Workload: workload, Placement: placement, Round: round, Seconds: measured[stillSeconds], Figures: measured})
	}
	for _, worker := range b.Workers {
		before, beforeErr := job.Restarts(ctx)
		measured, drainErr := b.timeDrain(ctx, job, worker.Name)
		after, afterErr := job.Restarts(ctx)
		if err := errors.Join(err, beforeErr, drainErr, afterErr); err != nil {
			return err
		}
		measured[jobRestarts] = float64(after - before)
		note(ofTaskManagers(version), measured)
	}
	measured, err := b.timeDrain(ctx, job, kubelab.System, "--pod-selector=component=jobmanager")
	note(ofJobManager(version), measured)
	if err := errors.Join(err, job.CheckCounts(ctx), b.service.Set(ctx, map[string]any{"lendCpu": "advise"}), job.Delete(ctx)); err != nil {
		return err
	}
	b.results.Runs = append(b.results.Runs, runs...)
	return b.results.save()
}

// timeDrain begins half way between two checkpoints, as a drain does in the mean. It ends when the job has caught up.
func (b *kafkaBench) timeDrain(ctx context.Context, job *kubelab.Application, node string, flags ...string) (figures, error) {
	if err := errors.Join(job.AwaitLevel(ctx), job.AwaitCheckpoint(ctx), lab.Sleep(ctx, kubelab.CheckpointInterval/2)); err != nil {
		return nil, err
	}
	watching, stop := context.WithCancel(ctx)
	var watchers errgroup.Group
	var seen kubelab.Interruption
	var worstLag int64
	watchers.Go(func() (err error) {
		seen, err = job.WatchReads(watching)
		return err
	})
	watchers.Go(func() error {
		err := job.FollowProgress(watching, time.Hour, func(now kubelab.Progress) { worstLag = max(worstLag, now.Lag()) })
		if errors.Is(err, context.Canceled) {
			return nil
		}
		return err
	})
	began := time.Now()
	_, drainErr := b.Drain(ctx, node, flags...)
	measured := figures{drainSeconds: secondsSince(began)}
	// A job whose pod has just ended is not yet a second behind.
	err := errors.Join(drainErr, lab.Sleep(ctx, 3*time.Second), job.AwaitLevel(ctx), job.AwaitStart(ctx))
	stop()
	err = errors.Join(err, watchers.Wait())
	measured[stillSeconds], measured[replayedRecords] = rounded(seen.Still.Seconds()), float64(seen.Replayed)
	measured[worstLagSeconds] = rounded(float64(worstLag) / drainInput)
	return measured, err
}

func reportDrains(t *table, r *results) {
	t.row("EVICTED", "PLACEMENT", "STILL (s)", "OVER FLINK'S", "REPLAYED", "WORST LAG (s)", "DRAIN (s)", "MOST RESTARTS")
	for _, version := range drainVersions {
		for _, workload := range []string{ofTaskManagers(version), ofJobManager(version)} {
			for _, placement := range drainPlacements {
				figure := func(name string) []float64 { return r.byRound(workload, placement, name) }
				var restarts any = "not counted"
				if workload == ofTaskManagers(version) {
					byRestarts := func(a, b run) int { return int(a.Figures[jobRestarts] - b.Figures[jobRestarts]) }
					restarts = int(slices.MaxFunc(r.of(workload, placement), byRestarts).Figures[jobRestarts])
				}
				t.row(workload, placement, meanAndDeviation(figure(stillSeconds)), pairedRatio(figure(stillSeconds), r.byRound(workload, flinkAlone, stillSeconds)),
					int(mean(figure(replayedRecords))), mean(figure(worstLagSeconds)), mean(figure(drainSeconds)), restarts)
			}
		}
	}
}
