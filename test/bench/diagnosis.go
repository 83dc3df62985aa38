package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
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
	// A cause with partitions or a history needs a topic, and so a job, of its own.
	partitions, history int
}

// A machine's speed moves by up to a quarter, so less than tooMuchInput may not be too much.
const usualInput, tooMuchInput = 0.45, 1.5

var ailings = []ailing{
	{name: "bursty windows", wanted: diagnosis.KeepingUp, ailment: kubelab.BurstyWindows, input: usualInput},
	{name: "too much input", wanted: diagnosis.Throttled, input: tooMuchInput},
	{name: "a stalled source", wanted: diagnosis.Stalled, ailment: kubelab.StalledSource, input: usualInput},
	{name: "a catch-up", wanted: diagnosis.CatchingUp, ailment: kubelab.OneFailure, input: usualInput, goesOn: true},
	{name: "a hot key", wanted: diagnosis.Skew, input: tooMuchInput, skewPercent: 80},
	{name: "slow calls", wanted: diagnosis.Waiting, ailment: kubelab.SlowCalls, input: 0.2},
	{name: "a child process", wanted: diagnosis.Throttled, ailment: kubelab.ChildProcess, input: 0.9},
	{name: "a small heap", wanted: diagnosis.ShortOfMemory, ailment: kubelab.FullHeap, input: usualInput},
	{name: "a restart loop", wanted: diagnosis.Restarting, ailment: kubelab.OneFailure, input: 0.1},
	{name: "a backfill", wanted: diagnosis.CatchingUp, input: usualInput, history: 2_000_000},
	{name: "one partition", wanted: diagnosis.Skew, input: 1, partitions: 1},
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
	Cures    []cure    `json:"cures"`
}

// cure is a remedy that was applied as it was written.
type cure struct {
	cause ailing
	Cause string            `json:"cause"`
	Set   map[string]string `json:"set"`
	// Capacity is the job's highest rate with it, over the input.
	Capacity float64 `json:"capacity"`
}

func measureDiagnosis(ctx context.Context, dir string) error {
	c := &clinic{}
	defer c.stop()
	if err := c.open(ctx); err != nil {
		return err
	}
	for _, cause := range ailings {
		if err := errors.Join(c.treat(ctx, cause), save(dir, "diagnosis.json", c)); err != nil {
			return fmt.Errorf("%s: %w", cause.name, err)
		}
	}
	for i := range c.Cures {
		if err := c.apply(ctx, &c.Cures[i]); err != nil {
			return err
		}
	}
	return errors.Join(printFindings(os.Stdout, c.Findings), printCatchUps(os.Stdout, c.Glances), save(dir, "diagnosis.json", c))
}

func (c *clinic) open(ctx context.Context) (err error) {
	if err := c.startOnce(ctx, roomyWorkerCores, roomyWorkerCores); err != nil {
		return err
	}
	c.job, err = c.StartWarm(ctx, commonestJob(byDefault))
	if err != nil {
		return err
	}
	c.highestRate, err = c.job.HighestRate(ctx)
	return errors.Join(err, c.watch(ctx))
}

// watch starts the service that does not see the probe.
func (c *clinic) watch(ctx context.Context) error {
	hiding, err := c.job.REST.FlagsThatHideTheProbe()
	if err != nil {
		return err
	}
	blind, err := c.Lab.StartService(ctx, c.AdminFlags(), hiding, usualPolls, []string{"--discover=false"})
	c.services = []*lab.Service{c.service, blind}
	return err
}

// replaceJob returns when the new job runs. The cause has begun by then.
func (c *clinic) replaceJob(ctx context.Context, cause ailing) (err error) {
	c.services[1].Stop()
	if err := c.job.Delete(ctx); err != nil {
		return err
	}
	spec := commonestJob(byDefault)
	spec.Partitions, spec.History = cause.partitions, cause.history
	c.job, err = c.Submit(ctx, spec)
	if err != nil {
		return err
	}
	if err := c.job.AwaitStart(ctx); err != nil {
		return err
	}
	return c.watch(ctx)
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

func (c *clinic) prepare(ctx context.Context, cause ailing) error {
	switch {
	case cause.partitions+cause.history > 0:
		return c.replaceJob(ctx, cause)
	case cause.goesOn:
		return nil
	}
	return c.recover(ctx)
}

func (c *clinic) treat(ctx context.Context, cause ailing) error {
	if err := c.prepare(ctx, cause); err != nil {
		return err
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
		now, err := c.look(ctx, began, findings, input.Rate(0))
		if err != nil {
			return err
		}
		now.Cause = cause.name
		c.Glances = append(c.Glances, now)
		isOver = findings[0].isSettled(time.Since(began))
		if cause.wanted == diagnosis.CatchingUp {
			isOver = float64(now.TrueBacklog) < now.Input || time.Since(began) > 10*time.Minute
		}
	}
	if set := findings[0].Last.Set; len(set) > 0 {
		c.Cures = append(c.Cures, cure{cause: cause, Cause: cause.name, Set: set})
	}
	c.Findings = append(c.Findings, findings...)
	return nil
}

func (c *clinic) look(ctx context.Context, began time.Time, findings []finding, input float64) (glance, error) {
	// Ten seconds of input are the verdict's bound, and as much again is its allowed error.
	const nearlyLevelSeconds = 20
	before := slices.Clone(findings)
	if err := askAgain(ctx, c.job.Job, began, c.services, findings); err != nil {
		return glance{}, err
	}
	truth, err := c.job.Progress(ctx)
	for i, f := range findings {
		if f.Wanted == diagnosis.CatchingUp && f.Last.Verdict == diagnosis.KeepingUp && float64(truth.Lag()) < nearlyLevelSeconds*input {
			findings[i].WasLost = before[i].WasLost
		}
	}
	return glance{Seconds: rounded(time.Since(began).Seconds()), TrueBacklog: truth.Lag(), Input: input, Said: findings[0].Last}, err
}

// apply starts the job again with the advised keys and the same ailment.
func (c *clinic) apply(ctx context.Context, advised *cure) (err error) {
	if err := c.job.Delete(ctx); err != nil {
		return err
	}
	spec := commonestJob(byDefault)
	spec.Config = advised.Set
	c.job, err = c.StartWarm(ctx, spec)
	if err != nil {
		return err
	}
	if err := c.job.Afflict(advised.cause.ailment); err != nil {
		return err
	}
	rate, err := c.job.HighestRate(ctx)
	advised.Capacity = rounded(rate / (advised.cause.input * c.highestRate))
	fmt.Printf("\nFor %s the advice was %v. With that, the job can take %.2f times its input.\n", advised.Cause, advised.Set, advised.Capacity)
	return err
}
