package main

import (
	"context"
	"errors"
	"time"

	"slotwise/test/lab"
)

const (
	kubeDefault             = "kube-default"
	nativePods, slotsInAPod = 3, 2
	podRequest, podLimit    = 0.1, 0.5
)

type native struct {
	lab        *lab.Lab
	kubernetes *lab.Kubernetes
	webhook    lab.Webhook
	flink      *lab.Flink
	service    *lab.Service
	results    *results
}

func startNative(ctx context.Context, l *lab.Lab, r *results) (_ trial, err error) {
	n := native{lab: l, results: r}
	n.kubernetes, err = l.StartKubernetes(ctx)
	if err != nil {
		return nil, err
	}
	n.webhook, err = l.NewWebhook()
	if err != nil {
		return nil, err
	}
	n.service, err = l.StartService(ctx, n.kubernetes.Flags(), n.webhook.Flags(), usualPolls)
	if err != nil {
		return nil, err
	}
	n.flink, err = n.kubernetes.NewNativeFlink(ctx, lab.NewestFlink, slotsInAPod, podRequest, podLimit)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(n.kubernetes.StartScheduler(), n.flink.StartJobManager(ctx, nil)); err != nil {
		return nil, err
	}
	return n.take, l.Unthrottled(func() error {
		_, err := n.flink.Run(ctx, wordCount.job(1000, slotsInAPod))
		return err
	})
}

// take times a job from its submission, so the start of its pods' JVMs counts.
func (n native) take(ctx context.Context, workload, placement string, hot *lab.Node) (_ run, err error) {
	if _, err := n.flink.Pods.AwaitBound(ctx, 0); err != nil {
		return run{}, err
	}
	if placement != kubeDefault {
		policyErr := n.service.Set(ctx, policySettings(placement))
		if err := errors.Join(policyErr, n.kubernetes.RegisterWebhook(ctx, n.webhook)); err != nil {
			return run{}, err
		}
		defer func() { err = errors.Join(err, n.kubernetes.RemoveWebhook(ctx)) }()
	}
	// The scheduler would avoid a pod that requests as much, and the kernel would hold back one that doesn't.
	daemon := lab.Work{Name: "daemon", CPU: lab.CPU{Limit: n.results.Budgets[0].usedByNeighbour()}, IsOutsidePods: true}
	neighbour, err := hot.Start(daemon, lab.Spin()...)
	if err != nil {
		return run{}, err
	}
	defer neighbour.Kill()
	if placement != kubeDefault {
		if err := n.service.AwaitReadings(ctx, time.Now()); err != nil {
			return run{}, err
		}
	}
	job, err := n.flink.Submit(ctx, wordCount.job(n.results.Sizes[workload], nativePods*slotsInAPod))
	if err != nil {
		return run{}, err
	}
	pods, err := n.flink.Pods.AwaitBound(ctx, nativePods)
	if err != nil {
		return run{}, err
	}
	if _, err := job.AwaitRunning(ctx); err != nil {
		return run{}, err
	}
	running := time.Now()
	result, err := job.Wait(ctx)
	return run{
		Seconds: rounded(result.Seconds()), Figures: map[string]float64{"secondsAtWork": rounded(result.Ended.Sub(running).Seconds())},
		Slots: hotFirst(n.lab, hot, func(node *lab.Node) int { return slotsInAPod * lab.NodesOf(pods)[node.Name] }),
	}, err
}
