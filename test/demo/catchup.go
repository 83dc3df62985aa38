package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"slotwise/test/kubelab"
	"slotwise/test/lab"
)

const flinkNamespace, stoppedFor, betweenFailures = "flink", 30 * time.Second, 125 * time.Second

// runOnKubelets stops a job that reads from Kafka twice, and lets it catch up without a loan and with one.
func runOnKubelets(ctx context.Context) error {
	var cluster *kubelab.Cluster
	err := lab.Step("Starting Kubernetes with three kubelets, and Kafka", func() (err error) {
		cluster, err = kubelab.Start(ctx, []string{lab.NewestFlink}, 0.8, 0.8)
		return err
	})
	if err != nil {
		return err
	}
	defer cluster.Close()
	var service *lab.Service
	var job *kubelab.Application
	var highestRate float64
	for _, step := range []step{
		{"Installing Slotwise with Helm", func() (err error) {
			service, err = cluster.InstallFor(ctx, flinkNamespace)
			return err
		}},
		{"Starting a job on two TaskManagers of 0.3 cores", func() (err error) {
			job, err = cluster.StartWarm(ctx, kubelab.CommonestJob(flinkNamespace))
			return err
		}},
		{"Measuring how much it can read", func() (err error) {
			highestRate, err = job.HighestRate(ctx)
			return err
		}},
	} {
		if err := lab.Step(step.title, step.work); err != nil {
			return err
		}
	}
	job.Follow(kubelab.Steady(0.6 * highestRate))
	fmt.Printf("\nIts input is now 60%% of the %.0f records that it can read in a second.\n", highestRate)
	without, withoutErr := timeCatchUp(ctx, job, service, "advise")
	restErr := lab.Step("Letting it run, as a job that fails twice in two minutes gets no loan", func() error {
		return lab.Sleep(ctx, betweenFailures-stoppedFor-time.Duration(without*float64(time.Second)))
	})
	with, withErr := timeCatchUp(ctx, job, service, "auto")
	loans, loansErr := cluster.Slotwise(ctx, service, "loans")
	if err := errors.Join(withoutErr, restErr, withErr, loansErr); err != nil {
		return err
	}
	fmt.Printf("\nThe job caught up in %.0f s without a loan, and in %.0f s with one. That is one run of each.\n", without, with)
	fmt.Printf("\n$ slotwise loans\n%s\n", loans)
	url, err := cluster.Lab.Publish(service.URL)
	if err != nil {
		return err
	}
	fmt.Printf("Slotwise UI: %s\nIts token:   %s\nPress Ctrl-C to stop.\n", url, service.Token())
	<-ctx.Done()
	return nil
}

func timeCatchUp(ctx context.Context, job *kubelab.Application, service *lab.Service, lendCPU string) (seconds float64, _ error) {
	err := lab.Step(fmt.Sprintf("Stopping it for %s, and letting it catch up with lendCpu=%s", stoppedFor, lendCPU), func() error {
		if err := errors.Join(job.AwaitLevel(ctx), service.Set(ctx, map[string]any{"lendCpu": lendCPU}), job.StopFor(ctx, stoppedFor)); err != nil {
			return err
		}
		restoredAt := time.Now()
		err := job.AwaitLevel(ctx)
		seconds = time.Since(restoredAt).Seconds()
		return err
	})
	return seconds, err
}
