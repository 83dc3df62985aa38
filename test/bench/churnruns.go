package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"text/tabwriter"
	"time"

	"golang.org/x/sync/semaphore"

	"slotwise/internal/record"
	"slotwise/test/lab"
)

// churnLabsAtOnce meet their faults side by side, as the benchmark counts and does not time.
const churnLabsAtOnce = 3

// churnRun is one seed on one version of Flink.
type churnRun struct {
	Flink   string         `json:"flink"`
	Seed    int            `json:"seed"`
	Seconds float64        `json:"seconds"`
	Faults  map[string]int `json:"faults"`
	// Error is empty if the job ran to its end with exact counts, and no drain was wrong.
	Error    string `json:"error,omitempty"`
	Restarts audit  `json:"restarts"`
	// Failures are Flink's own account, which names the cause of an unexplained restart.
	Failures []lab.Failure `json:"failures"`
	Moves    []record.Move `json:"moves"`
}

func (r churnRun) passed() bool {
	return r.Error == "" && len(r.Restarts.Unexplained) == 0 && r.Restarts.Imagined == 0
}

// measureChurn runs the seeds from 1 on each version.
func measureChurn(ctx context.Context, o options) error {
	var runs []churnRun
	for _, version := range []string{lab.OldestFlink, lab.NewestFlink} {
		for seed := range o.rounds {
			runs = append(runs, churnRun{Flink: version, Seed: seed + 1})
		}
	}
	turns := semaphore.NewWeighted(churnLabsAtOnce)
	var running sync.WaitGroup
	for i := range runs {
		if turns.Acquire(ctx, 1) != nil {
			break
		}
		endTurn := sync.OnceFunc(func() { turns.Release(1) })
		running.Go(func() { runs[i].take(ctx, time.Duration(o.scale*float64(churnLength)), endTurn) })
	}
	running.Wait()
	if err := ctx.Err(); err != nil {
		return err
	}
	return errors.Join(save(o.dir, "churn.json", runs), reportChurn(runs))
}

// take calls endTurn once the faults are over, as the rest needs little CPU.
func (r *churnRun) take(ctx context.Context, length time.Duration, endTurn func()) {
	defer endTurn()
	node := budget{Cores: churnNodeCores}
	l, err := newLab([]budget{node, node, node})
	if err != nil {
		r.Error = err.Error()
		return
	}
	defer l.Close()
	if err := r.measure(ctx, l, length, endTurn); err != nil {
		r.Error = err.Error()
	}
	fmt.Printf("Flink %s, seed %d: %+v %s\n", r.Flink, r.Seed, r.Restarts, r.Error)
	if !r.passed() {
		fmt.Printf("Flink recorded these failures: %v\n", r.Failures)
	}
}

func (r *churnRun) measure(ctx context.Context, l *lab.Lab, length time.Duration, endTurn func()) error {
	c, err := startChurn(ctx, l, r.Flink, r.Seed, length)
	if err != nil {
		return err
	}
	began := time.Now()
	r.Faults = c.injected
	failure := c.injectFor(ctx, length)
	endTurn()
	if failure == nil {
		_, failure = c.job.Wait(ctx)
	}
	r.Seconds = rounded(time.Since(began).Seconds())
	movesErr := lab.Await(ctx, time.Minute, func() (err error) {
		r.Moves, err = c.service.Moves(ctx)
		if slices.ContainsFunc(r.Moves, func(move record.Move) bool { return move.State.IsUnderWay() }) {
			return errors.New("a move has not ended")
		}
		return err
	})
	failuresErr := c.noteFailures(ctx)
	r.Failures = c.failures
	starts, startsErr := c.job.Starts()
	if len(starts) > 0 {
		r.Restarts = auditRestarts(starts[1:], append(c.causes, causesOf(r.Moves)...))
	}
	return errors.Join(failure, movesErr, failuresErr, startsErr)
}

func reportChurn(runs []churnRun) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nFLINK\tSEED\tPASSED\tRESTARTS BY FAULTS\tBY MOVES\tUNEXPLAINED\tMOVES\tFAULTS")
	var failed error
	for _, r := range runs {
		ends := map[record.MoveState]int{}
		for _, move := range r.Moves {
			ends[move.State]++
		}
		fmt.Fprintf(table, "%s\t%d\t%t\t%d\t%d\t%d\t%v\t%v\n",
			r.Flink, r.Seed, r.passed(), r.Restarts.ByFaults, r.Restarts.ByMoves, len(r.Restarts.Unexplained), ends, r.Faults)
		if !r.passed() {
			failed = errors.New("a run of churn has failed")
		}
	}
	return errors.Join(table.Flush(), failed)
}
