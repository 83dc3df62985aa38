package kubelab

import (
	"context"
	"errors"
	"fmt"
	"time"

	"slotwise/test/lab"
)

// AwaitLoans waits until the kubelets have given just so many TaskManagers more CPU than their own.
func (a *Application) AwaitLoans(ctx context.Context, wanted int) error {
	return lab.Await(ctx, 4*time.Minute, func() error {
		limits, err := a.Limits(ctx)
		lent := 0
		for _, limit := range limits {
			if limit > a.CPU.Limit {
				lent++
			}
		}
		if err == nil && lent != wanted {
			return fmt.Errorf("the TaskManagers have the CPU limits %v", limits)
		}
		return err
	})
}

// Limits are the TaskManagers' CPU limits, as their kubelets report them.
func (a *Application) Limits(ctx context.Context) (limits []float64, _ error) {
	pods, err := a.Pods(ctx, "taskmanager")
	for _, pod := range pods {
		if statuses := pod.Status.ContainerStatuses; len(statuses) > 0 && statuses[0].Resources != nil {
			limits = append(limits, float64(statuses[0].Resources.Limits.Cpu().MilliValue())/1000)
		}
	}
	return limits, err
}

// StopFor halts the job just after a checkpoint, and later restores it from that. It returns when all tasks run again.
func (a *Application) StopFor(ctx context.Context, length time.Duration) error {
	return a.AwaitRestart(ctx, func() error {
		return errors.Join(a.AwaitCheckpoint(ctx), a.Afflict(StalledSource), lab.Sleep(ctx, length), a.Afflict(OneFailure))
	})
}

// AwaitRestart waits until a cause has restarted the job, and all its tasks run again.
func (a *Application) AwaitRestart(ctx context.Context, cause func() error) error {
	restarts, err := a.Restarts(ctx)
	if err := errors.Join(err, cause()); err != nil {
		return err
	}
	err = lab.Await(ctx, 2*time.Minute, func() error {
		now, err := a.Restarts(ctx)
		if err == nil && now == restarts {
			return errors.New("the job has not restarted")
		}
		return err
	})
	_, runErr := a.AwaitRunning(ctx)
	return errors.Join(err, runErr)
}

// AwaitCheckpoint waits until the next one has completed.
func (a *Application) AwaitCheckpoint(ctx context.Context) error {
	first, err := a.lastCheckpoint(ctx)
	if err != nil {
		return err
	}
	return lab.Await(ctx, 2*time.Minute, func() error {
		last, err := a.lastCheckpoint(ctx)
		if err == nil && last.ID == first.ID {
			return errors.New("no checkpoint has completed")
		}
		return err
	})
}
