package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"slotwise/test/lab"
)

// lessonTime is how long the one job runs from which a service learns. It skips a job's first two minutes.
const lessonTime = 200 * time.Second

// learnedSpeeds are what one service made of one job.
type learnedSpeeds struct {
	Job      string `json:"job"`
	HasProbe bool   `json:"probe"`
	// True, Measured and Planned are by node. The last two are 0 for a node of which nothing was learned.
	True     []float64 `json:"true"`
	Measured []float64 `json:"measured"`
	Planned  []float64 `json:"planned"`
	// Slow counts the nodes that are called slow.
	Slow int `json:"slow"`
}

// learnSpeeds first runs a skewed job on equal nodes, for services of its own. The rig's service then sees
// one job on the scenario's nodes, and nothing else, before the timed runs.
func (r *rig) learnSpeeds(ctx context.Context, s *measuredScenario) error {
	s.Speeds = nil
	err := lab.Step("Running a skewed job on equal nodes", func() error {
		service, err := r.startService(ctx, r.flink.Flags())
		if err != nil {
			return err
		}
		defer service.Stop()
		equal := slices.Repeat(s.budgets[1:2], len(s.budgets))
		return r.giveLesson(ctx, s, service, equal, lab.Tally(1000, time.Hour, s.parallelism).Skewed(30))
	})
	if err != nil {
		return err
	}
	return lab.Step("Running one job on the slow node", func() error {
		if err := r.useJobManager(ctx, hooked); err != nil {
			return err
		}
		return r.giveLesson(ctx, s, r.service, s.budgets, wordCount.job(wordCount.size(time.Hour.Seconds()), s.parallelism))
	})
}

func (r *rig) giveLesson(ctx context.Context, s *measuredScenario, service *lab.Service, budgets []budget, spec lab.JobSpec) error {
	blind, err := r.startServiceWithoutProbe(ctx)
	if err != nil {
		return err
	}
	defer blind.Stop()
	if err := r.arrange(ctx, budgets, r.lab.Nodes); err != nil {
		return err
	}
	if err := service.AwaitReadings(ctx, r.arrangedAt); err != nil {
		return err
	}
	job, err := r.flink.Submit(ctx, spec)
	if err != nil {
		return err
	}
	if err := errors.Join(lab.Sleep(ctx, lessonTime), r.cancel(ctx, job)); err != nil {
		return err
	}
	for _, pupil := range []*lab.Service{service, blind} {
		nodes, err := pupil.Nodes(ctx)
		if err != nil {
			return err
		}
		learned := learnedSpeeds{Job: spec.Class, HasProbe: pupil == service, Measured: make([]float64, len(budgets))}
		for i, b := range budgets {
			node := nodes[r.lab.Nodes[i].Name]
			learned.True = append(learned.True, rounded(1-b.Stolen))
			learned.Planned = append(learned.Planned, rounded(node.Speed))
			if node.LearnedSpeed != nil {
				learned.Measured[i] = rounded(node.LearnedSpeed.Measured)
			}
			if node.Slow {
				learned.Slow++
			}
		}
		s.Speeds = append(s.Speeds, learned)
		fmt.Printf("\n  %+v", learned)
	}
	return s.save()
}

func (s *measuredScenario) reportSpeeds(table io.Writer) {
	fmt.Fprintln(table, "\nJOB\tPROBE\tTRUE SPEEDS\tMEASURED\tPLANNED WITH\tCALLED SLOW")
	for _, learned := range s.Speeds {
		fmt.Fprintf(table, "%s\t%t\t%v\t%v\t%v\t%d\n",
			learned.Job, learned.HasProbe, learned.True, learned.Measured, learned.Planned, learned.Slow)
	}
}
