package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"slotwise/test/lab"
)

const (
	// hooked names the JobManager that has the hook. Each of Flink's placements has one named after it.
	hooked = "hooked"
	// usualResolution is that of Metrics-Server's own manifests.
	usualResolution = 15 * time.Second
	warmUpTime      = 5 * time.Minute
)

// usualPolls undo the lab's quick ones.
var usualPolls = []string{"--poll-interval", pollInterval.String()}

// rig is the lab of the placement scenarios that have the same number of nodes.
type rig struct {
	lab        *lab.Lab
	kubernetes *lab.Kubernetes
	flink      *lab.Flink
	service    *lab.Service
	// The service polls only the JobManager on polledPort.
	polledPort string

	// fillOrder is the order in which the running JobManager fills the nodes by itself.
	fillOrder []*lab.Node
	// holders[i] is the node that has budgets[i].
	budgets        []budget
	holders        []*lab.Node
	neighbours     []*lab.Process
	neighbourCount int
	// arrangedAt is when the nodes were last rearranged or unthrottled.
	arrangedAt time.Time
}

func newLab(budgets []budget) (*lab.Lab, error) {
	var nodes []lab.NodeSpec
	for i, b := range budgets {
		nodes = append(nodes, lab.NodeSpec{Name: fmt.Sprint("n", i), Cores: b.Cores, Memory: 16 << 30})
	}
	l, err := lab.NewOnCgroups(nodes...)
	if err == nil {
		l.MetricResolution = usualResolution
	}
	return l, err
}

func (r *rig) start(ctx context.Context, warmTaskManagers func(context.Context) error) (err error) {
	r.flink, err = r.lab.NewFlink(lab.NewestFlink)
	if err != nil {
		return err
	}
	r.polledPort = r.flink.RESTPort()
	polled := r.flink.Flags()
	return r.lab.Unthrottled(func() error {
		// Most of Kubernetes' start is a wait for two readings, which the warm-up fills.
		kubernetesErr := make(chan error)
		go func() {
			var err error
			r.kubernetes, err = r.lab.StartKubernetes(ctx)
			kubernetesErr <- err
		}()
		if err := errors.Join(warmTaskManagers(ctx), <-kubernetesErr); err != nil {
			return err
		}
		r.service, err = r.startService(ctx, polled)
		return err
	})
}

func (r *rig) startService(ctx context.Context, polled []string) (*lab.Service, error) {
	return r.lab.StartService(ctx, r.kubernetes.Flags(), polled, usualPolls)
}

// startServiceWithoutProbe polls the running JobManager.
func (r *rig) startServiceWithoutProbe(ctx context.Context) (*lab.Service, error) {
	polled, err := r.flink.FlagsThatHideTheProbe()
	if err != nil {
		return nil, err
	}
	return r.startService(ctx, polled)
}

func (r *rig) cancel(ctx context.Context, job lab.Job) error {
	return errors.Join(job.Cancel(ctx), r.flink.AwaitFreeSlots(ctx))
}

// warmTaskManagers runs the workloads for a fixed time, as the machine's noise would hide whether their
// times still fall. It alternates them, since each makes a JVM throw away code that was compiled for the others.
func (r *rig) warmTaskManagers(ctx context.Context) error {
	if err := r.startJobManager(ctx, flinkSlots); err != nil {
		return err
	}
	for began := time.Now(); time.Since(began) < warmUpTime; {
		for _, w := range workloads {
			// As long as a timed run, so that it takes checkpoints too.
			if _, err := r.flink.Run(ctx, w.job(w.size(2*jobCPUSeconds), 2*len(r.lab.Nodes))); err != nil {
				return err
			}
		}
	}
	return nil
}

// useJobManager replaces only the JobManager, so the TaskManagers stay warm. The hook's starts
// within the budgets, so that the wait for a reading passes meanwhile.
func (r *rig) useJobManager(ctx context.Context, name string) error {
	if name == hooked {
		r.arrangedAt = time.Now()
		return errors.Join(r.service.Set(ctx, policySettings(byDefault)), r.startJobManager(ctx, name))
	}
	r.stopNeighbours()
	return r.lab.Unthrottled(func() error { return r.startJobManager(ctx, name) })
}

// startJobManager warms each alike, with tiny jobs, and sees from them in which order it fills the
// nodes. That order is new with each JobManager, so permuting over names would leave it to luck.
func (r *rig) startJobManager(ctx context.Context, name string) error {
	const tinyCPUSeconds = 0.01
	if err := r.replaceJobManager(ctx, name); err != nil {
		return err
	}
	filled := lab.Placement{}
	// These end within the second and the third TaskManager.
	for _, parallelism := range []int{lab.SlotsPerNode + 2, 2*lab.SlotsPerNode + 1} {
		for _, w := range workloads {
			result, err := r.flink.Run(ctx, w.job(w.size(tinyCPUSeconds), parallelism))
			if err != nil {
				return err
			}
			for id, count := range result.Placement {
				filled[id] += count
			}
		}
	}
	r.fillOrder = slices.SortedStableFunc(slices.Values(r.lab.Nodes), func(a, b *lab.Node) int {
		return cmp.Compare(filled[b.TaskManagerID()], filled[a.TaskManagerID()])
	})
	return nil
}

func (r *rig) replaceJobManager(ctx context.Context, name string) error {
	var config lab.Config
	if name == hooked {
		config = lab.Config{"slotwise.url": r.service.URL, "slotwise.deadline": r.service.HookConfig()["slotwise.deadline"]}
	} else {
		config = rivalConfig(name)
	}
	port := restPortOf(name, r.polledPort)
	return errors.Join(r.flink.UseRESTPort(port), r.flink.StartJobManagerWithinBudgets(ctx, config))
}

// restPortOf keeps Flink's own JobManagers out of the service's polls, which Flink alone would not have to answer.
func restPortOf(jobManager, polledPort string) string {
	if isFlinks(jobManager) {
		return lab.FreePort()
	}
	return polledPort
}

// arrange gives budgets[i] to holders[i], and tells Kubernetes.
func (r *rig) arrange(ctx context.Context, budgets []budget, holders []*lab.Node) error {
	if slices.Equal(budgets, r.budgets) && slices.Equal(holders, r.holders) {
		return nil
	}
	r.stopNeighbours()
	sizes := map[*lab.Node]float64{}
	for i, node := range holders {
		sizes[node] = budgets[i].Cores
	}
	if err := r.lab.Resize(sizes); err != nil {
		return err
	}
	for i, node := range holders {
		b := budgets[i]
		if err := errors.Join(node.Steal(b.Stolen), node.SetTaskManagerCPU(b.taskManager()), r.startNeighbour(node, b.neighbour())); err != nil {
			return err
		}
	}
	r.budgets, r.holders, r.arrangedAt = budgets, holders, time.Now()
	return r.kubernetes.Publish(ctx)
}

func (r *rig) startNeighbour(node *lab.Node, cpu lab.CPU) error {
	if cpu == (lab.CPU{}) {
		return nil
	}
	// Under an old name, its counter would seem to have gone backwards.
	r.neighbourCount++
	neighbour, err := node.Start(lab.Work{Name: fmt.Sprint("neighbour-", r.neighbourCount), CPU: cpu}, lab.Spin()...)
	if err == nil {
		r.neighbours = append(r.neighbours, neighbour)
	}
	return err
}

func (r *rig) stopNeighbours() {
	for _, neighbour := range r.neighbours {
		neighbour.Kill()
	}
	r.neighbours, r.budgets = nil, nil
}
