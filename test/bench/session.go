package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"slotwise/test/lab"
)

const (
	warmUpPasses = 8
	// A JobManager takes this many rounds in one turn, as starting it takes longer than a run.
	roundsInATurn = 2
)

// session takes the runs that the results lack.
type session struct {
	rig
	results results
	path    string
	began   time.Time
	taken   int
}

func (s *session) run(ctx context.Context) error {
	defer s.close()
	if err := lab.Step("Starting Postgres, Slotwise and Flink", func() error { return s.start(ctx) }); err != nil {
		return err
	}
	if err := lab.Step("Warming up the JVMs", func() error { return s.warmUp(ctx) }); err != nil {
		return err
	}
	s.began = time.Now()
	jobManagers := append([]string{hooked}, rivals...)
	for pass := range rounds / roundsInATurn {
		// A pass starts with the JobManager that the last one ended with, so that the order changes.
		for _, jobManager := range rotated(jobManagers, pass*(len(jobManagers)-1)) {
			for round := range roundsInATurn {
				if err := s.takeRound(ctx, pass*roundsInATurn+round, jobManager); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// warmUp alternates the workloads, since each makes a JVM throw away code compiled for the others.
func (s *session) warmUp(ctx context.Context) error {
	for _, w := range slices.Repeat(s.workloads, warmUpPasses) {
		if err := s.flink.WarmUp(ctx, w.job(w.typicalSize/2, 0), 1); err != nil {
			return err
		}
	}
	return nil
}

// takeRound takes one round's runs of the placements that a JobManager serves.
func (s *session) takeRound(ctx context.Context, round int, jobManager string) error {
	placements := []string{jobManager}
	ready := false
	if jobManager == hooked {
		placements = rotated(s.ours, round)
	}
	for _, w := range rotated(s.workloads, round) {
		for _, placement := range placements {
			if s.results.has(round, w.name, placement) {
				continue
			}
			if !ready {
				if err := s.useJobManager(ctx, jobManager); err != nil {
					return err
				}
				if err := s.arrange(ctx, round); err != nil {
					return err
				}
				ready = true
			}
			if err := s.take(ctx, round, placement, w); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *session) take(ctx context.Context, round int, placement string, w workload) error {
	measured, err := s.measure(ctx, placement, w, s.results.Sizes[w.name])
	if err != nil {
		return fmt.Errorf("%s under %s: %w", w.name, placement, err)
	}
	measured.Round = round
	s.results.Runs = append(s.results.Runs, measured)
	s.taken++
	left := time.Since(s.began) / time.Duration(s.taken) * time.Duration(s.runCount()-len(s.results.Runs))
	fmt.Printf("%3d of %d  %-9s  %-11s  slots %v  %5.1f s   about %.0f min left\n",
		len(s.results.Runs), s.runCount(), w.name, placement, measured.Slots, measured.Seconds, left.Minutes())
	return s.results.save(s.path)
}

func rotated[T any](items []T, by int) []T {
	by %= len(items)
	return slices.Concat(items[by:], items[:by])
}
