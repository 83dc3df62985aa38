package kubelab

import (
	"context"
	"errors"
	"time"

	"slotwise/test/lab"
)

// CheckpointInterval is the job's. A measurement that lasts as long has one checkpoint.
const CheckpointInterval = 20 * time.Second

// CommonestJob has two Guaranteed TaskManagers, and no spare slot.
func CommonestJob(namespace string) ApplicationSpec {
	return ApplicationSpec{Namespace: namespace, Name: lab.Cluster, Flink: lab.NewestFlink, TaskManagers: 2, Slots: 2, CPU: lab.CPU{Request: 0.3, Limit: 0.3}}
}

// StartWarm returns once the job has all its state, and has read some more.
func (c *Cluster) StartWarm(ctx context.Context, spec ApplicationSpec) (*Application, error) {
	const records = 3 * Accounts
	job, err := c.Submit(ctx, spec)
	if err != nil {
		return nil, err
	}
	job.Follow(Steady(20_000))
	if err := job.AwaitProgress(ctx, func(p Progress) bool { return p.Stored >= records }); err != nil {
		return nil, err
	}
	job.Follow(Steady(0))
	if err := job.AwaitStart(ctx); err != nil {
		return nil, err
	}
	return job, job.AwaitProgress(ctx, func(p Progress) bool { return p.Lag() == 0 })
}

// HighestRate is in records a second. It leaves the job a little behind, with no input.
func (a *Application) HighestRate(ctx context.Context) (float64, error) {
	warmErr := a.KeepBehind(ctx, CheckpointInterval/2)
	before, beforeErr := a.Progress(ctx)
	flatOutErr := a.KeepBehind(ctx, CheckpointInterval)
	after, afterErr := a.Progress(ctx)
	return after.RateSince(before), errors.Join(warmErr, beforeErr, flatOutErr, afterErr)
}

// KeepBehind tops the backlog up, so that the job runs flat out and the backlog stays small.
func (a *Application) KeepBehind(ctx context.Context, length time.Duration) error {
	const wantedLag, topUpSeconds = 120_000, 1
	defer a.Follow(Steady(0))
	return a.FollowProgress(ctx, length, func(now Progress) {
		a.Follow(Steady(float64(max(0, wantedLag-now.Lag())) / topUpSeconds))
	})
}
