package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"slotwise/test/kubelab"
	"slotwise/test/lab"
)

// The last three are Flink alone: with pods that are twice as large from the start, with twice the limit alone, and rescaled.
const lending, twiceAsLarge, limitFactor, rescaled = "lend", "twice-as-large", "limit-factor", "rescale"

// lendingPlacements has rescale after lend, as it needs the moment of a loan.
var lendingPlacements = []string{flinkAlone, lending, rescaled, twiceAsLarge, limitFactor}

const roomyWorkerCores = 0.8

// figures are what a run has measured, by name.
type figures = map[string]float64

// An exercise is one thing that is done to a warm job.
type exercise struct {
	workload   string
	placements []string
	run        func(context.Context, warmJob) (figures, error)
}

// warmJob is a warm job under one placement.
type warmJob struct {
	*kubelab.Application
	bench     *kafkaBench
	placement string
	// highestRate is that of the first job that was measured, so that all get the same input.
	highestRate float64
	results     *results
}

type lendingScenario struct {
	exercises []exercise
	report    func(*table, *results)
	results
}

func lendingScenarios() map[string]*lendingScenario {
	return map[string]*lendingScenario{
		"catch-up":      {exercises: catchUpExercises(), report: reportCatchUps},
		"spike":         {exercises: []exercise{spikeExercise()}, report: reportSpike},
		"churn-lending": {exercises: []exercise{churnExercise()}, report: reportLoanChurn},
	}
}

// measureLending has the scenarios share each job, as one takes two minutes to start.
func measureLending(ctx context.Context, o options, names []string) (err error) {
	var all []*lendingScenario
	for _, name := range names {
		s := lendingScenarios()[name]
		if s.results, err = openResults(o.dir, name, roomyWorkers(), map[string]int{}); err != nil {
			return err
		}
		all = append(all, s)
	}
	b := &kafkaBench{}
	defer b.stop()
	for round := range o.rounds {
		for _, placement := range rotated(lendingPlacements, round) {
			if err := b.runExercises(ctx, all, round, placement); err != nil {
				return fmt.Errorf("under %s: %w", placement, err)
			}
		}
	}
	for _, s := range all {
		table := newTable(os.Stdout)
		s.report(table, &s.results)
		err = errors.Join(err, table.Flush())
	}
	return err
}

func roomyWorkers() []budget { return slices.Repeat([]budget{{Cores: roomyWorkerCores}}, 2) }

func (b *kafkaBench) runExercises(ctx context.Context, all []*lendingScenario, round int, placement string) error {
	job := warmJob{bench: b, placement: placement}
	for _, s := range all {
		for _, t := range s.exercises {
			if !slices.Contains(t.placements, placement) || s.has(round, t.workload, placement) {
				continue
			}
			// A third failure in ten minutes would make the job one that is restarting, which gets no loan.
			if t.workload == besideNeighbours {
				if err := job.end(ctx); err != nil {
					return err
				}
			}
			job.results = &s.results
			if err := job.take(ctx, t, round); err != nil {
				return fmt.Errorf("%s: %w", t.workload, err)
			}
		}
	}
	return job.end(ctx)
}

func (j *warmJob) end(ctx context.Context) (err error) {
	if j.Application == nil {
		return nil
	}
	if j.placement == lending {
		err = errors.Join(j.CheckCounts(ctx), j.bench.service.Set(ctx, map[string]any{"lendCpu": "advise"}))
	}
	err = errors.Join(err, j.Delete(ctx))
	j.Application = nil
	return err
}

func (j *warmJob) take(ctx context.Context, t exercise, round int) error {
	if j.Application == nil {
		if err := j.start(ctx); err != nil {
			return err
		}
	}
	if j.results.Sizes[highestRate] == 0 {
		j.results.Sizes[highestRate] = int(j.highestRate)
	}
	j.highestRate = float64(j.results.Sizes[highestRate])
	measured, err := t.run(ctx, *j)
	if err != nil {
		return err
	}
	fmt.Printf("%-9s  %-14s  %v\n", t.workload, j.placement, measured)
	j.results.Runs = append(j.results.Runs, run{Workload: t.workload, Placement: j.placement, Round: round, Seconds: measured[catchUpSeconds], Figures: measured})
	return j.results.save()
}

// start warms each job alike, with no loan.
func (j *warmJob) start(ctx context.Context) (err error) {
	if err := j.bench.startOnce(ctx, roomyWorkerCores, roomyWorkerCores); err != nil {
		return err
	}
	if j.Application, err = j.bench.StartWarm(ctx, specUnder(j.placement)); err != nil {
		return err
	}
	if j.highestRate, err = j.HighestRate(ctx); err != nil {
		return err
	}
	fmt.Printf("The job under %s reads at most %.0f records a second.\n", j.placement, j.highestRate)
	if j.placement != lending {
		return nil
	}
	return j.bench.service.Set(ctx, map[string]any{"lendCpu": "auto"})
}

func specUnder(placement string) kubelab.ApplicationSpec {
	spec := commonestJob(placement)
	switch placement {
	case twiceAsLarge:
		spec.CPU = lab.CPU{Request: 2 * spec.CPU.Request, Limit: 2 * spec.CPU.Limit}
	case limitFactor:
		spec.CPU.Limit *= 2
	case rescaled:
		spec.Config = lab.Adaptive()
	}
	return spec
}
