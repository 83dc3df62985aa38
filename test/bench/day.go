package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"slotwise/internal/status/report"
	"slotwise/test/kubelab"
	"slotwise/test/lab"
)

const (
	day, dayLength, lagBound = "day", 24 * time.Minute, 30
	// The trace's peak is a little more than the first size can read, so that the least that would do is near that size.
	firstMillicores, peakShare, sizeStep = 300, 1.1, 30
	// A day passes 60 times as fast, and so does the usual hold.
	dayHoldSeconds = 1
)

const (
	millicores, coreSeconds        = "millicores", "coreSeconds"
	advisedSize, predictedRequests = "advisedMillicores", "predictedCoreSeconds"
)

// daySize is one job that plays the trace.
type daySize struct {
	placement  string
	millicores int
}

// measureDay plays the trace twice in each round, each time to two jobs side by side. Slotwise watches one of the
// first two, and one of the second two has the size that it advised. The others search for the smallest fixed size.
func measureDay(ctx context.Context, o options) error {
	if _, err := kubelab.Trace(o.trace, dayLength, 1); err != nil {
		return fmt.Errorf("TRACE must name a CSV file of input rates: %w", err)
	}
	r, err := openResults(o.dir, day, roomyWorkers(), map[string]int{})
	if err != nil {
		return err
	}
	b := &kafkaBench{results: &r}
	defer b.stop()
	for round := range o.rounds {
		if err := b.playDay(ctx, o.trace, round, daySize{byDefault, firstMillicores}, daySize{flinkAlone, firstMillicores - sizeStep}); err != nil {
			return err
		}
		advised := int(r.byRound(day, byDefault, advisedSize)[round])
		if err := b.playDay(ctx, o.trace, round, daySize{lending, advised}, daySize{flinkAlone, nextFixedSize(&r)}); err != nil {
			return err
		}
	}
	table := newTable(os.Stdout)
	reportDay(table, &r)
	return table.Flush()
}

// fixedSizes are the runs with no loan, by whether they kept the bound.
func fixedSizes(r *results) (kept, broke []float64) {
	for _, one := range r.Runs {
		switch {
		case one.Placement == lending:
		case one.Figures[worstLagSeconds] <= lagBound:
			kept = append(kept, one.Figures[millicores])
		default:
			broke = append(broke, one.Figures[millicores])
		}
	}
	return kept, broke
}

func nextFixedSize(r *results) int {
	kept, broke := fixedSizes(r)
	switch {
	case len(kept) == 0:
		return int(slices.Max(broke)) + sizeStep
	case len(broke) == 0:
		return int(slices.Min(kept)) - sizeStep
	}
	return int(slices.Min(kept)+slices.Max(broke)) / 2
}

func (b *kafkaBench) playDay(ctx context.Context, trace string, round int, sizes ...daySize) error {
	if b.results.has(round, day, sizes[0].placement) {
		return nil
	}
	if err := b.startOnce(ctx, roomyWorkerCores, roomyWorkerCores); err != nil {
		return err
	}
	lendCPU := map[string]string{byDefault: "advise", lending: "auto"}[sizes[0].placement]
	if err := b.service.Set(ctx, map[string]any{"lendCpu": lendCPU, "lendHoldSeconds": dayHoldSeconds}); err != nil {
		return err
	}
	jobs, rates := make([]*kubelab.Application, len(sizes)), make([]float64, len(sizes))
	err := sideBySide(sizes, func(i int, size daySize) (err error) {
		jobs[i], err = b.StartWarm(ctx, size.spec(round))
		return err
	})
	if err != nil {
		return err
	}
	if err := sideBySide(sizes, func(i int, _ daySize) (err error) {
		rates[i], err = jobs[i].HighestRate(ctx)
		return err
	}); err != nil {
		return err
	}
	if b.results.Sizes[highestRate] == 0 {
		b.results.Sizes[highestRate] = int(rates[0])
	}
	input, err := kubelab.Trace(trace, dayLength, peakShare*float64(b.results.Sizes[highestRate]))
	runs := make([]run, len(sizes))
	err = errors.Join(err, sideBySide(sizes, func(i int, size daySize) error {
		measured, err := b.followDay(ctx, jobs[i], size, input)
		measured[highestRate] = rounded(rates[i])
		runs[i] = run{Workload: day, Placement: size.placement, Round: round, Seconds: dayLength.Seconds(), Figures: measured}
		fmt.Printf("%-7s  %v\n", size.placement, measured)
		return errors.Join(err, jobs[i].Delete(ctx))
	}))
	if err != nil {
		return err
	}
	b.results.Runs = append(b.results.Runs, runs...)
	return b.results.save()
}

func sideBySide(sizes []daySize, work func(int, daySize) error) error {
	var running errgroup.Group
	for i, size := range sizes {
		running.Go(func() error { return work(i, size) })
	}
	return running.Wait()
}

// spec has a name of its own, so that no job inherits another's history.
func (s daySize) spec(round int) kubelab.ApplicationSpec {
	spec := commonestJob(s.placement)
	cores := float64(s.millicores) / 1000
	spec.Name, spec.CPU = fmt.Sprintf("%s-%d", s.placement, round), lab.CPU{Request: cores, Limit: cores}
	return spec
}

// followDay gives the lag as the age of the oldest record that has not been read.
func (b *kafkaBench) followDay(ctx context.Context, job *kubelab.Application, size daySize, input kubelab.Input) (figures, error) {
	measured := figures{millicores: float64(size.millicores)}
	if err := job.AwaitProgress(ctx, func(p kubelab.Progress) bool { return p.Lag() == 0 }); err != nil {
		return measured, err
	}
	job.Follow(input)
	var unread []kubelab.Progress
	for last, end := time.Now(), time.Now().Add(dayLength); last.Before(end); {
		sleepErr := lab.Sleep(ctx, time.Second)
		now, progressErr := job.Progress(ctx)
		limits, limitsErr := job.Limits(ctx)
		if err := errors.Join(sleepErr, progressErr, limitsErr); err != nil {
			return measured, err
		}
		unread = append(slices.DeleteFunc(unread, func(earlier kubelab.Progress) bool { return earlier.Stored <= now.Read }), now)
		measured[worstLagSeconds] = max(measured[worstLagSeconds], rounded(now.At.Sub(unread[0].At).Seconds()))
		measured[coreSeconds] += sum(limits) * now.At.Sub(last).Seconds()
		last = now.At
	}
	job.Follow(kubelab.Steady(0))
	if size.placement == byDefault {
		return measured, b.noteAdvice(ctx, job, measured)
	}
	return measured, nil
}

func (b *kafkaBench) noteAdvice(ctx context.Context, job *kubelab.Application, measured figures) error {
	return lab.Await(ctx, 3*time.Minute, func() error {
		var made report.Report
		err := b.service.Call(ctx, http.MethodGet, "/api/v1/report", nil, &made)
		for _, listed := range made.Jobs {
			if size := listed.RightSize; listed.ID == job.ID && size != nil {
				measured[advisedSize] = math.Round(1000 * float64(size.Smallest))
				measured[predictedRequests] = rounded(measured[coreSeconds] - float64(size.SavedEachHour)*dayLength.Seconds())
				return nil
			}
		}
		return errors.Join(errors.New("the report advises no size"), err)
	})
}

func reportDay(t *table, r *results) {
	t.row("ROUND", "PLACEMENT", "OWN SIZE (m)", "WORST LAG (s)", "CORE-SECONDS", "OVER THE SMALLEST FIXED SIZE THAT KEPT THE BOUND")
	kept, _ := fixedSizes(r)
	for _, one := range r.Runs {
		var share any = "none did"
		if len(kept) > 0 {
			share = one.Figures[coreSeconds] / (float64(commonestJob(lending).TaskManagers) * slices.Min(kept) / 1000 * dayLength.Seconds())
		}
		t.row(one.Round+1, one.Placement, int(one.Figures[millicores]), one.Figures[worstLagSeconds], one.Figures[coreSeconds], share)
	}
}
