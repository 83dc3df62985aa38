package main

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"slotwise/internal/diagnosis"
	"slotwise/test/lab"
)

const (
	// Two nodes of this size leave the rest of the lab some CPU, and let a thread run most of the time.
	clinicCores = 0.8
)

// healthy takes half of each node.
var healthy = lab.Patient{EventsPerSecond: 400, Work: 2 * time.Millisecond}

// cause is an ailment of a job, or of the first node.
type cause struct {
	name   string
	wanted diagnosis.Verdict
	// job is nil if the job of the cause before goes on, with no time to recover.
	job    *lab.Patient
	budget budget
}

func causes() []cause {
	usual := budget{Cores: clinicCores, Request: 0.1}
	return []cause{
		{"healthy", diagnosis.KeepingUp, &healthy, usual},
		{"a pod at its limit", diagnosis.Throttled, nil, budget{Cores: clinicCores, Request: 0.2, Limit: 0.2}},
		{"a noisy neighbour", diagnosis.HotNode, nil, budget{Cores: clinicCores, Request: 0.1, NeighbourRequest: 0.5}},
		{"hidden steal", diagnosis.SlowNode, nil, budget{Cores: clinicCores, Request: 0.1, Stolen: 2.0 / 3}},
		{"a hot key", diagnosis.Skew, &lab.Patient{EventsPerSecond: 800, Work: healthy.Work, SkewPercent: 70}, usual},
		{"a costly operator", diagnosis.SlowOperator, &lab.Patient{EventsPerSecond: 400, Work: 8 * time.Millisecond}, usual},
		{"a sink that sleeps", diagnosis.Waiting, &lab.Patient{EventsPerSecond: 400, Sleep: 10 * time.Millisecond}, usual},
	}
}

// measureNodeCauses has the causes that need a TaskManager with no limit, or a node that gives less than it says.
func measureNodeCauses(ctx context.Context, dir string) error {
	var all []finding
	for _, version := range []string{lab.OldestFlink, lab.NewestFlink} {
		findings, err := diagnoseOn(ctx, version)
		if err != nil {
			return err
		}
		all = append(all, findings...)
	}
	return errors.Join(printFindings(os.Stdout, all), save(dir, "diagnosis-nodes.json", map[string]any{"findings": all}))
}

func diagnoseOn(ctx context.Context, version string) (all []finding, err error) {
	usual := causes()[0].budget
	l, err := newLab([]budget{usual, usual})
	if err != nil {
		return nil, err
	}
	defer l.Close()
	r := &rig{lab: l}
	var services []*lab.Service
	err = lab.Step("Starting the lab on Flink "+version, func() (err error) {
		services, err = r.startClinic(ctx, version)
		return err
	})
	if err != nil {
		return nil, err
	}
	var job *lab.Job
	for _, c := range causes() {
		if c.job != nil && job != nil {
			if err := r.cancel(ctx, *job); err != nil {
				return nil, err
			}
		}
		if err := r.arrange(ctx, []budget{c.budget, usual}, l.Nodes); err != nil {
			return nil, err
		}
		began := time.Now()
		if c.job != nil {
			submitted, err := r.flink.Submit(ctx, c.job.Job(len(l.Nodes)))
			if err != nil {
				return nil, err
			}
			job = &submitted
		}
		findings := newFindings(version, c.name, c.wanted)
		if err := watch(ctx, *job, began, services, findings); err != nil {
			return nil, err
		}
		all = append(all, findings...)
	}
	return all, nil
}

// startClinic returns a service that sees the probe, and one that does not. All of their times are the usual ones, and so are Flink's.
func (r *rig) startClinic(ctx context.Context, version string) (services []*lab.Service, err error) {
	r.lab.UsesProbe = true
	r.flink, err = r.lab.NewFlink(version)
	if err != nil {
		return nil, err
	}
	config := rivalConfig(flinkSlots)
	config["metrics.fetcher.update-interval"] = "10s"
	if err := r.flink.StartJobManager(ctx, config); err != nil {
		return nil, err
	}
	r.kubernetes, err = r.lab.StartKubernetes(ctx)
	if err != nil {
		return nil, err
	}
	seeing, seeingErr := r.startService(ctx, r.flink.Flags())
	blind, blindErr := r.startServiceWithoutProbe(ctx)
	return []*lab.Service{seeing, blind}, errors.Join(seeingErr, blindErr)
}

// watch fills in a finding for each service.
func watch(ctx context.Context, job lab.Job, began time.Time, services []*lab.Service, findings []finding) error {
	isOpen := func(f finding) bool { return !f.isSettled(time.Since(began)) }
	for {
		err := askAgain(ctx, job, began, services, findings)
		if err != nil || !slices.ContainsFunc(findings, isOpen) {
			return err
		}
	}
}
