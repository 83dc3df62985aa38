package main

import (
	"context"
	"fmt"
	"slices"

	"slotwise/test/lab"
)

// The JobManagers that are compared by round take their turns together, and each goes first in every other round.
var (
	pairedJobManagers  = []string{hooked, flinkSlots}
	packingJobManagers = []string{flinkNone, flinkTasks}
)

// measuredScenario is a scenario with its results so far.
type measuredScenario struct {
	scenario
	results
}

// plannedRun is a run that the results lack.
type plannedRun struct {
	scenario  *measuredScenario
	workload  workload
	placement string
	// round is the number of the fill order, for a placement that packs.
	round int
}

// turn is the life of one JobManager.
type turn struct {
	jobManager string
	runs       []plannedRun
}

// plan orders the runs that are missing. The JobManagers, the scenarios, the workloads and our
// placements all rotate, so that the machine's drift cancels.
func plan(all []*measuredScenario, rounds int) (turns []turn) {
	for round := range rounds {
		for _, jobManager := range slices.Concat(rotated(pairedJobManagers, round), rotated(packingJobManagers, round)) {
			next := turn{jobManager: jobManager}
			for _, s := range rotated(all, round) {
				next.runs = append(next.runs, s.missingRuns(jobManager, round, rounds)...)
			}
			if len(next.runs) > 0 {
				turns = append(turns, next)
			}
		}
	}
	return turns
}

func (s *measuredScenario) missingRuns(jobManager string, round, rounds int) (runs []plannedRun) {
	served := []string{jobManager}
	if jobManager == hooked {
		served = rotated(ours, round)
	}
	numbers := []int{round}
	if packs(jobManager) {
		// Its fill orders are dealt out over the rounds.
		numbers = nil
		for number := round; number < len(s.fillOrders()); number += rounds {
			numbers = append(numbers, number)
		}
	}
	for _, number := range numbers {
		// Each placement takes all workloads in a row, so that none finds the JVMs fresh from the same job.
		for _, placement := range served {
			for _, w := range rotated(workloads, number) {
				if !s.has(number, w.name, placement) {
					runs = append(runs, plannedRun{s, w, placement, number})
				}
			}
		}
	}
	return runs
}

// takeTurns measures scenarios that have the same number of nodes, in one lab.
func takeTurns(ctx context.Context, turns []turn) error {
	first := turns[0].runs[0].scenario
	l, err := newLab(first.budgets)
	if err != nil {
		return err
	}
	defer l.Close()
	l.UsesProbe = first.hasSlowNode()
	r := &rig{lab: l}
	if err := lab.Step("Starting the lab and warming the TaskManagers", func() error { return r.start(ctx, r.warmTaskManagers) }); err != nil {
		return err
	}
	if first.hasSlowNode() {
		if err := r.learnSpeeds(ctx, first); err != nil {
			return err
		}
	}
	for i, t := range turns {
		if t.jobManager == hooked {
			if err := r.arrangeFor(ctx, t.runs[0]); err != nil {
				return err
			}
		}
		title := fmt.Sprintf("Turn %d of %d: starting the JobManager %s", i+1, len(turns), t.jobManager)
		if err := lab.Step(title, func() error { return r.useJobManager(ctx, t.jobManager) }); err != nil {
			return err
		}
		for _, planned := range t.runs {
			if err := r.take(ctx, planned); err != nil {
				return fmt.Errorf("%s, %s under %s: %w", planned.scenario.Scenario, planned.workload.name, planned.placement, err)
			}
		}
	}
	return nil
}

// arrangeFor gives the same node the same budget for all placements of a round, except for those that pack.
func (r *rig) arrangeFor(ctx context.Context, planned plannedRun) error {
	holders := rotated(r.lab.Nodes, planned.round)
	if planned.scenario.hasSlowNode() {
		holders = slices.Clone(r.lab.Nodes) // It stays the node that the service has learned of.
	}
	if packs(planned.placement) {
		for rank, i := range planned.scenario.fillOrders()[planned.round] {
			holders[i] = r.fillOrder[rank]
		}
	}
	return r.arrange(ctx, planned.scenario.budgets, holders)
}

func (r *rig) take(ctx context.Context, planned plannedRun) error {
	if err := r.arrangeFor(ctx, planned); err != nil {
		return err
	}
	s, w := planned.scenario, planned.workload
	measured, err := r.measure(ctx, planned.placement, w.job(s.Sizes[w.name], s.parallelism), s.jobs)
	if err != nil {
		return err
	}
	measured.Workload, measured.Round = w.name, planned.round
	s.Runs = append(s.Runs, measured)
	fmt.Printf("  %-15s  %-10s  %-17s  slots %v  %5.2f s  %5.2f CPU-s",
		s.Scenario, w.name, planned.placement, measured.Slots, measured.Seconds, sum(measured.TaskManagerCPUSeconds))
	for _, call := range measured.Hook {
		fmt.Printf("  %v", call)
	}
	fmt.Println()
	return s.save()
}

func rotated[T any](items []T, by int) []T {
	by %= max(1, len(items))
	return slices.Concat(items[by:], items[:by])
}
