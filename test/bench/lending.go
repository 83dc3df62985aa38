package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"text/tabwriter"
	"time"

	"slotwise/test/kubelab"
	"slotwise/test/lab"
)

// The last two are Flink alone: with pods that are twice as large from the start, and with twice the limit alone.
const lending, twiceAsLarge, limitFactor = "lend", "twice-as-large", "limit-factor"

var catchUpPlacements = []string{flinkAlone, lending, twiceAsLarge, limitFactor}

// catchUpInputs are percents of the highest rate at the job's own size.
var catchUpInputs = []int{70, 45}

const stoppedFor, roomyWorkerCores = time.Minute, 0.8

// The figures of a catch-up. The loan's times count from the restore, and from the end of the catch-up.
const catchUpSeconds, lentAfter, returnedAfter = "catchUpSeconds", "lentAfterSeconds", "returnedAfterSeconds"

func inputOf(percent int) string { return fmt.Sprint("input-", percent) }

func measureCatchUp(ctx context.Context, o options) error {
	r, err := openResults(o.dir, "catch-up", slices.Repeat([]budget{{Cores: roomyWorkerCores}}, 2), map[string]int{})
	if err != nil {
		return err
	}
	b := &kafkaBench{results: &r}
	defer b.stop()
	for round := range o.rounds {
		for _, placement := range rotated(catchUpPlacements, round) {
			if r.has(round, inputOf(catchUpInputs[0]), placement) {
				continue
			}
			if err := b.catchUpUnder(ctx, round, placement); err != nil {
				return fmt.Errorf("under %s: %w", placement, err)
			}
		}
	}
	return reportCatchUp(os.Stdout, &r)
}

func specUnder(placement string) kubelab.ApplicationSpec {
	spec := commonestJob(flinkAlone)
	switch placement {
	case lending:
		return commonestJob(byDefault)
	case twiceAsLarge:
		spec.CPU = lab.CPU{Request: 2 * spec.CPU.Request, Limit: 2 * spec.CPU.Limit}
	case limitFactor:
		spec.CPU.Limit *= 2
	}
	return spec
}

func (b *kafkaBench) catchUpUnder(ctx context.Context, round int, placement string) error {
	if b.Cluster == nil {
		if err := lab.Step("Starting Kubernetes", func() error { return b.start(ctx, roomyWorkerCores, roomyWorkerCores) }); err != nil {
			return err
		}
	}
	job, err := b.startWarm(ctx, specUnder(placement))
	if err != nil {
		return err
	}
	// Every job is warmed alike. The first one is Flink's alone, and sets the input of all.
	rate, err := highestRateOf(ctx, job)
	if err := errors.Join(err, b.service.Set(ctx, map[string]any{"lendCpu": "auto"})); err != nil {
		return err
	}
	if b.results.Sizes[highestRate] == 0 {
		b.results.Sizes[highestRate] = int(rate)
	}
	for _, percent := range catchUpInputs {
		figures, err := catchUp(ctx, job, float64(b.results.Sizes[highestRate]*percent)/100, placement == lending)
		if err != nil {
			return err
		}
		figures[highestRate] = rounded(rate)
		fmt.Printf("%s  %-14s  %v\n", inputOf(percent), placement, figures)
		b.results.Runs = append(b.results.Runs, run{Workload: inputOf(percent), Placement: placement, Round: round, Seconds: figures[catchUpSeconds], Figures: figures})
	}
	if err := errors.Join(job.CheckCounts(ctx), b.service.Set(ctx, map[string]any{"lendCpu": "advise"}), job.Delete(ctx)); err != nil {
		return err
	}
	return b.results.save()
}

// catchUp ends when less than a second of input is left, and any loan is back.
func catchUp(ctx context.Context, job *kubelab.Application, input float64, isLending bool) (map[string]float64, error) {
	isLevel := func(now kubelab.Progress) bool { return float64(now.Lag()) < input }
	job.Follow(kubelab.Steady(input))
	if err := errors.Join(job.AwaitProgress(ctx, isLevel), job.AwaitLoans(ctx, 0), job.StopFor(ctx, stoppedFor)); err != nil {
		return nil, err
	}
	restoredAt, figures := time.Now(), map[string]float64{}
	atRestore, err := job.Progress(ctx)
	figures[worstLagSeconds] = rounded(float64(atRestore.Lag()) / input)
	if isLending {
		err = errors.Join(err, job.AwaitLoans(ctx, job.TaskManagers))
		figures[lentAfter] = rounded(time.Since(restoredAt).Seconds())
	}
	if err := errors.Join(err, job.AwaitProgress(ctx, isLevel)); err != nil {
		return nil, err
	}
	endedAt := time.Now()
	figures[catchUpSeconds] = rounded(endedAt.Sub(restoredAt).Seconds())
	if isLending {
		err = job.AwaitLoans(ctx, 0)
		figures[returnedAfter] = rounded(time.Since(endedAt).Seconds())
	}
	return figures, err
}

func reportCatchUp(out io.Writer, r *results) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nINPUT\tPLACEMENT\tSECONDS\tAS FAST AS FLINK\tIDEAL\tLENT AFTER (s)\tRETURNED AFTER (s)")
	for _, percent := range catchUpInputs {
		share := float64(percent) / 100
		for _, placement := range catchUpPlacements {
			figure := func(name string) []float64 { return r.byRound(inputOf(percent), placement, name) }
			fmt.Fprintf(table, "%d%%\t%s\t%s", percent, placement, meanAndDeviation(figure(catchUpSeconds)))
			if placement != flinkAlone {
				fmt.Fprintf(table, "\t%v\t%.2f", pairedRatio(r.byRound(inputOf(percent), flinkAlone, catchUpSeconds), figure(catchUpSeconds)), (2-share)/(1-share))
			}
			if placement == lending {
				fmt.Fprintf(table, "\t%.1f\t%.0f", slices.Max(figure(lentAfter)), slices.Max(figure(returnedAfter)))
			}
			fmt.Fprintln(table)
		}
	}
	return table.Flush()
}
