package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"slotwise/test/kubelab"
	"slotwise/test/lab"
)

const churned, loanChurnInputShare, loanChurnHoldSeconds = "churn", 0.3, 15

func churnExercise() exercise { return exercise{churned, []string{lending}, churnWithLoans} }

// churnWithLoans strikes once with each fault, in the order of the round's seed, while the job has a loan.
// Its counts are checked when the job ends.
func churnWithLoans(ctx context.Context, j warmJob) (figures, error) {
	service := j.bench.service
	j.Follow(kubelab.Steady(loanChurnInputShare * j.highestRate))
	if err := service.Set(ctx, map[string]any{"lendHoldSeconds": loanChurnHoldSeconds}); err != nil {
		return nil, err
	}
	faults, measured := j.faults(), figures{}
	rand.New(rand.NewPCG(uint64(len(j.results.Runs)), 0)).Shuffle(len(faults), func(a, b int) { faults[a], faults[b] = faults[b], faults[a] })
	for _, f := range faults {
		if err := j.strikeWithALoan(ctx, f); err != nil {
			return nil, fmt.Errorf("%s: %w", f.name, err)
		}
		measured["faults"]++
	}
	endedAt := time.Now()
	err := errors.Join(j.AwaitLevel(ctx), j.AwaitLoans(ctx, 0), j.checkNoContainerRestarted(ctx))
	measured[returnedAfter] = secondsSince(endedAt)
	return measured, errors.Join(err, service.Set(ctx, map[string]any{"lendHoldSeconds": 60}))
}

func (j warmJob) faults() []fault {
	return []fault{
		{"the loss of all replicas and of Postgres", j.loseService},
		{"the loss of a TaskManager", j.loseTaskManager},
		{"a pod that needs lent CPU", func(ctx context.Context) error {
			_, err := j.bench.RunPodThatNeedsLentCPU(ctx)
			return err
		}},
		{"the mode off", func(ctx context.Context) error {
			return errors.Join(j.bench.service.Set(ctx, map[string]any{"mode": "off"}), j.AwaitLoans(ctx, 0), j.bench.service.Set(ctx, map[string]any{"mode": "apply"}))
		}},
		{"a noisy neighbour", func(ctx context.Context) error {
			noisy := kubelab.Neighbour{Node: j.bench.Workers[0].Name, CPU: lab.CPU{Request: 0.05}, IsNoisy: true}
			return errors.Join(j.bench.SetNeighbours(ctx, noisy), lab.Sleep(ctx, 10*time.Second), j.bench.SetNeighbours(ctx))
		}},
	}
}

func (j warmJob) strikeWithALoan(ctx context.Context, f fault) error {
	if err := errors.Join(j.overload(ctx), f.inject(ctx)); err != nil {
		return err
	}
	_, err := j.AwaitRunning(ctx)
	return err
}

// overload raises the input until both TaskManagers have a loan.
func (j warmJob) overload(ctx context.Context) error {
	j.Follow(kubelab.Steady(spikeShare * j.highestRate))
	defer j.Follow(kubelab.Steady(loanChurnInputShare * j.highestRate))
	return j.AwaitLoans(ctx, j.TaskManagers)
}

func (j warmJob) loseService(ctx context.Context) error {
	if _, err := j.bench.Kubectl(ctx, "delete", "pods", "--all", "--namespace", kubelab.Release, "--grace-period=1"); err != nil {
		return err
	}
	_, err := j.bench.AwaitRelease(ctx)
	return errors.Join(err, lab.Await(ctx, time.Minute, func() error { return j.bench.service.Set(ctx, map[string]any{"mode": "apply"}) }))
}

func (j warmJob) loseTaskManager(ctx context.Context) error {
	pods, err := j.Pods(ctx, "taskmanager")
	if err != nil {
		return err
	}
	return j.AwaitRestart(ctx, func() error {
		_, err := j.bench.Kubectl(ctx, "delete", "pod", pods[0].Name, "--namespace", j.Namespace)
		return err
	})
}

// checkNoContainerRestarted counts pods too, as Flink replaces a TaskManager's pod and does not restart its container.
func (j warmJob) checkNoContainerRestarted(ctx context.Context) error {
	pods, err := j.Pods(ctx, "taskmanager")
	var names []string
	for _, pod := range pods {
		names = append(names, pod.Name)
		if pod.Status.ContainerStatuses[0].RestartCount > 0 {
			return fmt.Errorf("the container of %s has restarted", pod.Name)
		}
	}
	if onlyReplacement := fmt.Sprintf("%s-taskmanager-1-%d", j.Name, j.TaskManagers+1); err == nil && slices.Max(names) != onlyReplacement {
		return fmt.Errorf("one TaskManager was lost on purpose, but the pods are %v", names)
	}
	return err
}

func reportLoanChurn(t *table, r *results) {
	t.row("ROUND", "FAULTS", "OWN SIZE AFTER (s)")
	for _, one := range r.Runs {
		t.row(one.Round+1, one.Figures["faults"], one.Figures[returnedAfter])
	}
}
