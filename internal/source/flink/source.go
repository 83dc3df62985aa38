// Package flink polls a Flink cluster's TaskManagers and jobs, and the figures of those that run.
package flink

import (
	"context"
	"time"

	"slotwise/flinkapi"
	"slotwise/internal/fleet"
	"slotwise/internal/protocol"
	"slotwise/internal/source"
)

const (
	// A cluster that is too large for the quota is costly to list, so it is asked only this often whether it has shrunk.
	refusedPause = time.Minute
	// A poll starts no step of a measurement after this time. The next poll goes on from there.
	measuringTime = 2 * time.Second
	// In the quota, this many subtasks of running jobs count as much as one TaskManager or job.
	subtasksPerEntry = 10
)

type cluster struct {
	client   *flinkapi.Client
	slots    slotCache
	meter    jobMeter
	listedAt time.Time
}

// New returns the source for one cluster.
func New(name string, client *flinkapi.Client) source.Source {
	c := &cluster{client: client}
	return source.Source{ID: fleet.SourceID{Kind: fleet.Flink, Name: name}, PollCluster: c.poll}
}

func (c *cluster) poll(ctx context.Context, share *source.Share) (fleet.Report, error) {
	if err := share.Refusal(); err != nil {
		c.slots, c.meter = slotCache{}, jobMeter{}
		if time.Since(c.listedAt) < refusedPause {
			return fleet.Report{}, err
		}
	}
	c.listedAt = time.Now()
	report, err := c.list(ctx)
	if err != nil {
		return fleet.Report{}, err
	}
	if err := share.Claim(len(report.TaskManagers) + len(report.Jobs) + statedSubtasks(report.Jobs)/subtasksPerEntry); err != nil {
		return fleet.Report{}, err
	}
	report.SlotsByJob = c.slots.refresh(ctx, c.client, report)
	began := time.Now()
	report.Figures = c.meter.refresh(ctx, c.client, report, func() bool { return time.Since(began) < measuringTime })
	return fleet.Report{Flink: report}, nil
}

// list returns the cluster's TaskManagers and jobs, if both lists pass their checks.
func (c *cluster) list(ctx context.Context) (*fleet.FlinkReport, error) {
	taskManagers, err := c.client.TaskManagers(ctx)
	if err != nil {
		return nil, err
	}
	if err := checkTaskManagers(taskManagers); err != nil {
		return nil, err
	}
	jobs, err := c.client.Jobs(ctx)
	if err != nil {
		return nil, err
	}
	for i, job := range jobs {
		jobs[i].Name = protocol.CutName(job.Name)
	}
	return &fleet.FlinkReport{TaskManagers: taskManagers, Jobs: jobs}, checkJobs(jobs)
}

// statedSubtasks is how many subtasks the running jobs say that they have.
func statedSubtasks(jobs []flinkapi.Job) (total int) {
	for _, job := range jobs {
		if job.State == "RUNNING" {
			total += job.Tasks.Total
		}
	}
	return total
}
