package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"slotwise/test/lab"
)

// hooked names the JobManager that has the hook. Each rival has one named after it.
const hooked = "hooked"

// rig is the lab, set up for one scenario.
type rig struct {
	scenario
	lab     *lab.Lab
	flink   *lab.Flink
	service *lab.Service
	oracle  *oracle
	front   *httptest.Server

	jobManager string
	// fillOrder is the order in which the running JobManager fills the nodes by itself.
	fillOrder []*lab.Node
	// holders[i] is the node that has the scenario's budgets[i] in this round.
	holders    []*lab.Node
	neighbours []*lab.Process
}

func (r *rig) start(ctx context.Context) (err error) {
	var nodes []lab.NodeSpec
	for i, b := range r.budgets {
		nodes = append(nodes, lab.NodeSpec{Name: fmt.Sprint("n", i), Cores: b.Cores})
	}
	r.lab, err = lab.New(nodes...)
	if err != nil {
		return err
	}
	r.flink, err = r.lab.NewFlink(lab.NewestFlink)
	if err != nil {
		return err
	}
	r.service, err = r.lab.StartService(ctx, r.lab.ExporterFlags(), r.flink.Flags())
	if err != nil {
		return err
	}
	r.oracle, err = newOracle(r.service.URL)
	if err != nil {
		return err
	}
	r.front = httptest.NewServer(r.oracle)
	return r.useJobManager(ctx, hooked)
}

func (r *rig) close() {
	if r.lab != nil {
		r.lab.Close()
	}
	if r.front != nil {
		r.front.Close()
	}
}

// useJobManager replaces only the JobManager, so the TaskManagers stay warm.
func (r *rig) useJobManager(ctx context.Context, name string) error {
	if name == r.jobManager {
		return nil
	}
	r.stopNeighbours()
	r.oracle.budgets.Store(nil)
	config := rivalConfig(name)
	if name == hooked {
		config = r.service.HookConfig()
		config["slotwise.url"] = r.front.URL
	}
	if err := errors.Join(r.service.Set(ctx, map[string]any{"mode": "off"}), r.flink.StartJobManager(ctx, config)); err != nil {
		return err
	}
	r.jobManager = name
	return r.lab.Unthrottled(func() error { return r.probe(ctx) })
}

// probe warms a new JobManager with tiny jobs, and sees from them in which order it fills the
// nodes. That order is new with each JobManager, so permuting over names would leave it to luck.
func (r *rig) probe(ctx context.Context) error {
	const tiny = 100
	filled := lab.Placement{}
	for i := range max(len(r.workloads), r.jobs) {
		w := r.workloads[i%len(r.workloads)]
		result, err := r.flink.Run(ctx, w.job(w.typicalSize/tiny, r.parallelism*(1+i%r.jobs)))
		if err != nil {
			return err
		}
		for id, count := range result.Placement {
			filled[id] += count
		}
	}
	r.fillOrder = slices.SortedStableFunc(slices.Values(r.lab.Nodes), func(a, b *lab.Node) int {
		return cmp.Compare(filled[b.TaskManagerID()], filled[a.TaskManagerID()])
	})
	return nil
}

// arrange hands out the budgets and starts the neighbours.
func (r *rig) arrange(ctx context.Context, round int) error {
	r.stopNeighbours()
	r.holders = make([]*lab.Node, len(r.budgets))
	for rank, i := range r.permutation(round) {
		node := r.fillOrder[rank]
		r.holders[i] = node
		node.SetCores(r.budgets[i].Cores)
		if share := r.budgets[i].Neighbour; share > 0 {
			neighbour, err := node.StartNeighbour(share)
			if err != nil {
				return err
			}
			r.neighbours = append(r.neighbours, neighbour)
		}
	}
	return r.service.AwaitRest(ctx)
}

func (r *rig) stopNeighbours() {
	for _, neighbour := range r.neighbours {
		neighbour.Kill()
	}
	r.neighbours = nil
}

func (r *rig) choose(ctx context.Context, placement string) error {
	r.oracle.budgets.Store(nil)
	switch {
	case isRival(placement):
		return nil
	case placement == ideal:
		known := map[string]budget{}
		for i, node := range r.holders {
			known[node.TaskManagerID()] = r.budgets[i]
		}
		r.oracle.budgets.Store(&known)
		return nil
	}
	return r.service.Set(ctx, map[string]any{"mode": "apply", "policy": placement})
}

// measure times one run, from the first job's submission to the last end, by Flink's own clock.
func (r *rig) measure(ctx context.Context, placement string, w workload, size int) (run, error) {
	if err := errors.Join(r.choose(ctx, placement), r.service.AwaitRest(ctx)); err != nil {
		return run{}, err
	}
	var meters []func() float64
	for _, node := range r.holders {
		meters = append(meters, node.Used())
	}
	results := make([]lab.Result, r.jobs)
	var jobs errgroup.Group
	for i := range results {
		jobs.Go(func() error {
			if err := lab.Sleep(ctx, time.Duration(i)*burstGap); err != nil {
				return err
			}
			job, err := r.flink.Submit(ctx, w.job(size, r.parallelism))
			if err == nil {
				results[i], err = job.Wait(ctx)
			}
			return err
		})
	}
	if err := jobs.Wait(); err != nil {
		return run{}, err
	}

	measured := run{Workload: w.name, Placement: placement, Slots: make([]int, len(r.holders))}
	for _, used := range meters {
		measured.CPUUse = append(measured.CPUUse, rounded(used()))
	}
	for _, result := range results {
		measured.Seconds = max(measured.Seconds, rounded(result.Ended.Sub(results[0].Began).Seconds()))
		measured.JobSeconds = append(measured.JobSeconds, rounded(result.Seconds()))
		for i, node := range r.holders {
			measured.Slots[i] += result.Placement[node.TaskManagerID()]
		}
	}
	return measured, r.flink.AwaitFreeSlots(ctx)
}
