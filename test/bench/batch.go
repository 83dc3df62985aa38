package main

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"slotwise/test/lab"
)

const (
	batchParallelism = 6
	// crowdedSort wants more slots than the cool nodes have, which is where withhold and demote differ.
	crowdedSort, crowdedParallelism = "sort-of-10", 10
	// minTaskAgeSeconds holds for both detectors.
	minTaskAgeSeconds = 2
)

var sort = workload{name: "sort", class: "Sort"}

// batch runs the scenarios straggler and saturated.
type batch struct {
	lab     *lab.Lab
	flink   *lab.Flink
	service *lab.Service
	results *results
	// The service polls only the JobManager on polledPort.
	polledPort string
	// placement is the one that the JobManager was started for.
	placement string
	// quietSeconds are by workload, with no neighbour.
	quietSeconds map[string]float64
}

func startStraggler(ctx context.Context, l *lab.Lab, r *results) (trial, error) {
	b, err := startBatch(ctx, l, r)
	if err != nil {
		return nil, err
	}
	for workload := range r.Sizes {
		quiet, err := b.flink.Run(ctx, b.job(workload))
		if err != nil {
			return nil, err
		}
		b.quietSeconds[workload] = quiet.Seconds()
	}
	return b.takeStraggler, nil
}

func startSaturated(ctx context.Context, l *lab.Lab, r *results) (trial, error) {
	b, err := startBatch(ctx, l, r)
	return b.takeSaturated, err
}

func startBatch(ctx context.Context, l *lab.Lab, r *results) (b *batch, err error) {
	b = &batch{lab: l, results: r, quietSeconds: map[string]float64{}}
	b.flink, err = startTaskManagers(l, r)
	if err != nil {
		return b, err
	}
	b.polledPort = b.flink.RESTPort()
	b.service, err = l.StartService(ctx, l.ExporterFlags(), b.flink.Flags())
	if err != nil {
		return b, err
	}
	if err := b.use(ctx, flinkSlots); err != nil {
		return b, err
	}
	for _, workload := range slices.Repeat(slices.Sorted(maps.Keys(r.Sizes)), 3) {
		if err := b.flink.WarmUp(ctx, b.job(workload), 1); err != nil {
			return b, err
		}
	}
	return b, nil
}

func (b *batch) job(workload string) lab.JobSpec {
	switch size := b.results.Sizes[workload]; workload {
	case "grep":
		return lab.Grep(size, 0, batchParallelism)
	case crowdedSort:
		return sort.job(size, crowdedParallelism)
	default:
		return sort.job(size, batchParallelism)
	}
}

// use starts and warms a JobManager for the placement.
func (b *batch) use(ctx context.Context, placement string) error {
	if placement == b.placement {
		return nil
	}
	config := rivalConfig(flinkSlots)
	settings := map[string]any{"mode": "apply", "backups": false, "gate": "demote"}
	// A starved TaskManager is slow to answer.
	config["heartbeat.timeout"] = "2 min"
	config["pekko.ask.timeout"] = "2 min"
	if !isFlinks(placement) {
		maps.Copy(config, b.service.HookConfig())
	}
	switch placement {
	case "ir-late":
		settings["backups"] = true
		settings["backupMinAgeSeconds"] = minTaskAgeSeconds
		maps.Copy(config, lab.Speculation(minTaskAgeSeconds))
	case "flink-speculation":
		maps.Copy(config, lab.Speculation(minTaskAgeSeconds))
	case "flink-speculation-50":
		maps.Copy(config, lab.Speculation(minTaskAgeSeconds))
		config["slow-task-detector.execution-time.baseline-ratio"] = "0.5"
	case "withhold":
		settings["gate"] = placement
	}
	b.placement = placement
	if err := b.flink.UseRESTPort(restPortOf(placement, b.polledPort)); err != nil {
		return err
	}
	if err := errors.Join(b.service.Set(ctx, map[string]any{"mode": "off"}), b.flink.StartJobManager(ctx, config)); err != nil {
		return err
	}
	return errors.Join(b.flink.WarmUp(ctx, sort.job(1000, 0), 1), b.service.Set(ctx, settings))
}

func (b *batch) takeStraggler(ctx context.Context, workload, placement string, hot *lab.Node) (run, error) {
	if err := errors.Join(b.use(ctx, placement), b.service.AwaitRest(ctx)); err != nil {
		return run{}, err
	}
	// Flink keeps a node that had a slow task blocked for a minute, which must not reach the next run.
	b.placement = ""
	job, err := b.flink.Submit(ctx, b.job(workload))
	if err != nil {
		return run{}, err
	}
	if err := lab.Sleep(ctx, time.Duration(b.quietSeconds[workload]/4*float64(time.Second))); err != nil {
		return run{}, err
	}
	neighbour, err := hot.StartNeighbour(b.results.Budgets[0].Neighbour)
	if err != nil {
		return run{}, err
	}
	measured, err := b.finish(ctx, job, hot, neighbour)
	if err != nil {
		return run{}, err
	}
	backups, wasted, err := job.Waste(ctx)
	measured.Figures = map[string]float64{
		"backups": float64(backups), "wastedSlotSeconds": rounded(wasted), "quietSeconds": rounded(b.quietSeconds[workload]),
	}
	return measured, err
}

func (b *batch) takeSaturated(ctx context.Context, workload, placement string, hot *lab.Node) (run, error) {
	// Load that begins just as a job ends would be taken for that job's.
	if err := errors.Join(b.use(ctx, placement), b.service.AwaitRest(ctx)); err != nil {
		return run{}, err
	}
	neighbour, err := hot.StartNeighbour(b.results.Budgets[0].Neighbour)
	if err == nil {
		err = b.service.AwaitRest(ctx)
	}
	if err != nil {
		return run{}, err
	}
	job, err := b.flink.Submit(ctx, b.job(workload))
	if err != nil {
		return run{}, err
	}
	return b.finish(ctx, job, hot, neighbour)
}

// finish notes where the first stage began, waits for the job, and ends the neighbour.
func (b *batch) finish(ctx context.Context, job lab.Job, hot *lab.Node, neighbour *lab.Process) (run, error) {
	placed, placedErr := job.Placement(ctx)
	result, err := job.Wait(ctx)
	neighbour.Kill()
	slots := hotFirst(b.lab, hot, func(node *lab.Node) int { return placed[node.TaskManagerID()] })
	return run{Seconds: rounded(result.Seconds()), Slots: slots}, errors.Join(placedErr, err, b.flink.AwaitFreeSlots(ctx))
}
