package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"slotwise/internal/diagnosis"
	"slotwise/test/kubelab"
	"slotwise/test/lab"
)

// ailing is a cause for the Kafka job. Its input is a share of the job's highest rate.
type ailing struct {
	name        string
	wanted      diagnosis.Verdict
	ailment     kubelab.Ailment
	input       float64
	skewPercent int
	// goesOn is set if it begins where the cause before has ended, with no time to recover.
	goesOn bool
}

const usualInput, tooMuchInput = 0.45, 1.2

var ailings = []ailing{
	{name: "bursty windows", wanted: diagnosis.KeepingUp, ailment: kubelab.BurstyWindows, input: usualInput},
	{name: "too much input", wanted: diagnosis.Throttled, input: tooMuchInput},
	{name: "a stalled source", wanted: diagnosis.Stalled, ailment: kubelab.StalledSource, input: usualInput},
	{name: "a catch-up", wanted: diagnosis.CatchingUp, ailment: kubelab.OneFailure, input: usualInput, goesOn: true},
	{name: "a hot key", wanted: diagnosis.Skew, input: 1, skewPercent: 80},
	{name: "slow calls", wanted: diagnosis.Waiting, ailment: kubelab.SlowCalls, input: 0.2},
	{name: "a child process", wanted: diagnosis.Throttled, ailment: kubelab.ChildProcess, input: 0.95},
	{name: "a small heap", wanted: diagnosis.ShortOfMemory, ailment: kubelab.FullHeap, input: usualInput},
	{name: "a restart loop", wanted: diagnosis.Restarting, ailment: kubelab.OneFailure, input: 0.1},
}

// glance is what the service with the probe said at one moment, beside the truth.
type glance struct {
	Cause       string              `json:"cause"`
	Seconds     float64             `json:"seconds"`
	TrueBacklog int64               `json:"trueBacklog"`
	Input       float64             `json:"input"`
	Said        diagnosis.Diagnosis `json:"said"`
}

// clinic has a service that sees the probe, and one that does not.
type clinic struct {
	kafkaBench
	job         *kubelab.Application
	services    []*lab.Service
	highestRate float64

	Findings []finding `json:"findings"`
	Glances  []glance  `json:"glances"`
	// Remedy is what was advised for too much input. AfterRemedy is the job's highest rate with it, over that input.
	Remedy      map[string]string `json:"remedy"`
	AfterRemedy float64           `json:"afterRemedy"`
}

func measureDiagnosis(ctx context.Context, dir string) error {
	c := &clinic{}
	defer c.stop()
	if err := lab.Step("Starting Kubernetes and the job", func() error { return c.open(ctx) }); err != nil {
		return err
	}
	for _, cause := range ailings {
		if err := errors.Join(c.treat(ctx, cause), save(dir, "diagnosis.json", c)); err != nil {
			return fmt.Errorf("%s: %w", cause.name, err)
		}
	}
	if err := c.applyRemedy(ctx); err != nil {
		return err
	}
	return errors.Join(printFindings(os.Stdout, c.Findings), save(dir, "diagnosis.json", c))
}

func (c *clinic) open(ctx context.Context) error {
	if err := c.start(ctx, 0.8, 0.8); err != nil {
		return err
	}
	if err := c.startJob(ctx, nil); err != nil {
		return err
	}
	hiding, err := c.job.REST.FlagsThatHideTheProbe()
	if err != nil {
		return err
	}
	blind, err := c.Lab.StartService(ctx, c.AdminFlags(), hiding, usualPolls, []string{"--discover=false"})
	c.services = []*lab.Service{c.service, blind}
	return err
}

func (c *clinic) startJob(ctx context.Context, config lab.Config) (err error) {
	c.job, err = c.startWarm(ctx, kubelab.ApplicationSpec{
		Namespace: namespaceOf(byDefault), Name: lab.Cluster, Flink: lab.NewestFlink, TaskManagers: 2, Slots: 2, CPU: kafkaSizes["limited"], Config: config,
	})
	if err != nil {
		return err
	}
	warmErr := keepBehind(ctx, c.job, kafkaWindow/2)
	before, beforeErr := c.job.Progress(ctx)
	flatOutErr := keepBehind(ctx, c.job, kafkaWindow)
	after, afterErr := c.job.Progress(ctx)
	c.highestRate = after.RateSince(before)
	return errors.Join(warmErr, beforeErr, flatOutErr, afterErr)
}

// recover waits until the job is level with a usual input, and both services say so.
func (c *clinic) recover(ctx context.Context) error {
	c.job.Follow(kubelab.Steady(0))
	if err := errors.Join(c.job.Afflict(kubelab.Healthy), c.job.AwaitProgress(ctx, func(p kubelab.Progress) bool { return p.Lag() == 0 })); err != nil {
		return err
	}
	c.job.Follow(kubelab.Steady(usualInput * c.highestRate))
	return lab.Await(ctx, 2*time.Minute, func() error {
		for _, service := range c.services {
			if seen, err := service.Job(ctx, c.job.Job); err != nil || seen.Diagnosis.Verdict != diagnosis.KeepingUp {
				return errors.Join(fmt.Errorf("the job is level, and its verdict is %+v", seen.Diagnosis), err)
			}
		}
		return nil
	})
}

func (c *clinic) treat(ctx context.Context, cause ailing) error {
	if !cause.goesOn {
		if err := c.recover(ctx); err != nil {
			return err
		}
	}
	input := kubelab.Steady(cause.input * c.highestRate)
	input.SkewPercent = cause.skewPercent
	c.job.Follow(input)
	findings := newFindings(lab.NewestFlink, cause.name, cause.wanted)
	var afflictedAt time.Time
	for began, isOver := time.Now(), false; !isOver; {
		if afflictedAt.IsZero() || (cause.wanted == diagnosis.Restarting && time.Since(afflictedAt) >= time.Minute) {
			afflictedAt = time.Now()
			if err := c.job.Afflict(cause.ailment); err != nil {
				return err
			}
		}
		now, err := c.look(ctx, began, findings)
		if err != nil {
			return err
		}
		now.Cause, now.Input = cause.name, input.Rate(0)
		c.Glances = append(c.Glances, now)
		isOver = findings[0].isSettled(time.Since(began)) || (cause.wanted == diagnosis.CatchingUp && float64(now.TrueBacklog) < now.Input)
	}
	if cause.input > 1 {
		c.Remedy = findings[0].Last.Set
	}
	c.Findings = append(c.Findings, findings...)
	return nil
}

func (c *clinic) look(ctx context.Context, began time.Time, findings []finding) (glance, error) {
	if err := askAgain(ctx, c.job.Job, began, c.services, findings); err != nil {
		return glance{}, err
	}
	truth, err := c.job.Progress(ctx)
	return glance{Seconds: rounded(time.Since(began).Seconds()), TrueBacklog: truth.Lag(), Said: findings[0].Last}, err
}

// applyRemedy starts the job again with the advised keys, as they were written.
func (c *clinic) applyRemedy(ctx context.Context) error {
	input := tooMuchInput * c.highestRate
	if err := c.job.Delete(ctx); err != nil {
		return err
	}
	if err := c.startJob(ctx, c.Remedy); err != nil {
		return err
	}
	c.AfterRemedy = rounded(c.highestRate / input)
	fmt.Printf("\nWith the advised %v, the job can take %.2f times the input that was too much.\n", c.Remedy, c.AfterRemedy)
	return nil
}
