package lab

import (
	"context"
	"fmt"
	"time"
)

// Adaptive is the adaptive scheduler, with no pause between two rescales.
func Adaptive() Config {
	return Config{"jobmanager.scheduler": "adaptive", "jobmanager.adaptive-scheduler.scaling-interval.min": "0 s"}
}

// Rescale asks for a parallelism as the operator's autoscaler does. A source never grows, as its splits are fixed.
func (j Job) Rescale(ctx context.Context, parallelism int) error {
	return j.rescale(ctx, parallelism, false)
}

// RescaleWithSources is for a job whose sources have splits to spare.
func (j Job) RescaleWithSources(ctx context.Context, parallelism int) error {
	return j.rescale(ctx, parallelism, true)
}

func (j Job) rescale(ctx context.Context, parallelism int, maySourcesGrow bool) error {
	graph, err := j.flink.Client.JobGraph(ctx, j.ID)
	if err != nil {
		return err
	}
	requirements := object{}
	for _, vertex := range graph.Vertices {
		wanted := parallelism
		if graph.IsSource(vertex.ID) && !maySourcesGrow {
			wanted = min(wanted, vertex.Parallelism)
		}
		requirements[vertex.ID] = object{"parallelism": object{"lowerBound": wanted, "upperBound": wanted}}
	}
	return check(j.flink.rest.R().SetContext(ctx).SetBody(requirements).Put("/jobs/" + j.ID + "/resource-requirements"))
}

// AwaitParallelism waits until so many subtasks of the job's last vertex run, and returns where. It outlasts a failover.
func (j Job) AwaitParallelism(ctx context.Context, parallelism int) (placed Placement, err error) {
	err = Await(ctx, 4*time.Minute, func() error {
		attempts, err := j.Attempts(ctx)
		placed = Placement{}
		running := 0
		for _, attempt := range attempts {
			if attempt.Status == "RUNNING" {
				placed[attempt.TaskManagerID]++
				running++
			}
		}
		if err == nil && (running != parallelism || len(attempts) != parallelism) {
			return fmt.Errorf("job %s runs %d of %d subtasks, and should run %d", j.ID, running, len(attempts), parallelism)
		}
		return err
	})
	return placed, err
}
