// Package flink polls a Flink cluster's TaskManagers and jobs, and the figures of those that run.
package flink

import (
	"cmp"
	"context"
	"strings"
	"time"

	"slotwise/flinkapi"
	"slotwise/internal/fleet"
	"slotwise/internal/protocol"
	"slotwise/internal/source"
)

const (
	// A cluster that is too large for the quota is costly to list, so it is asked only this often whether it has shrunk.
	refusedPause = time.Minute
	configPause  = time.Minute
	// A poll starts no step of a measurement after this time. The next poll goes on from there.
	measuringTime = 2 * time.Second
	// In the quota, this many subtasks of running jobs count as much as one TaskManager or job.
	subtasksPerEntry = 10
)

type cluster struct {
	client     *flinkapi.Client
	slots      slotCache
	meter      jobMeter
	failures   failureLog
	listedAt   time.Time
	jobManager fleet.JobManager
	// configDueAt is when the configuration is next read.
	configDueAt time.Time
	// nextClient is nil for a cluster that has one address. It is asked after each list that fails.
	nextClient func(context.Context) *flinkapi.Client
	hasFailed  bool
}

// New returns the source for one cluster.
func New(name string, client *flinkapi.Client) source.Source {
	return (&cluster{client: client}).source(name)
}

// NewFollowing returns the source for a cluster whose other JobManagers are polled when the endpoint's own fails.
func NewFollowing(name string, endpoint *Endpoint, hooks Hooks) source.Source {
	next := func(ctx context.Context) *flinkapi.Client { return endpoint.next(ctx, hooks, name) }
	return (&cluster{client: endpoint.configured, nextClient: next}).source(name)
}

func (c *cluster) source(name string) source.Source {
	return source.Source{ID: fleet.SourceID{Kind: fleet.Flink, Name: name}, PollCluster: c.poll}
}

func (c *cluster) poll(ctx context.Context, share *source.Share) (fleet.Report, error) {
	if err := share.Refusal(); err != nil {
		c.slots, c.meter, c.failures = slotCache{}, jobMeter{}, failureLog{}
		if time.Since(c.listedAt) < refusedPause {
			return fleet.Report{}, err
		}
	}
	c.listedAt = time.Now()
	if c.hasFailed && c.nextClient != nil {
		c.client = c.nextClient(ctx)
	}
	report, err := c.list(ctx)
	c.hasFailed = err != nil
	if err != nil {
		c.configDueAt = time.Time{} // Another JobManager may answer next.
		return fleet.Report{}, err
	}
	if err := share.Claim(len(report.TaskManagers) + len(report.Jobs) + statedSubtasks(report.Jobs)/subtasksPerEntry); err != nil {
		return fleet.Report{}, err
	}
	report.JobManager = c.readJobManager(ctx)
	report.SlotsByJob = c.slots.refresh(ctx, c.client, report)
	report.Failures = c.failures.refresh(ctx, c.client, report.Jobs)
	began := time.Now()
	report.Figures = c.meter.refresh(ctx, c.client, report, func() bool { return time.Since(began) < measuringTime })
	return fleet.Report{Flink: report}, nil
}

// readJobManager asks only now and then. The poll goes on if that fails, as a proxy may hide the configuration.
func (c *cluster) readJobManager(ctx context.Context) fleet.JobManager {
	if time.Now().Before(c.configDueAt) {
		return c.jobManager
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	c.configDueAt = time.Now().Add(configPause)
	config, _ := c.client.Config(ctx)
	service := cmp.Or(config["high-availability.type"], config["high-availability"], "none")
	c.jobManager = fleet.JobManager{IsHighlyAvailable: !strings.EqualFold(service, "none")}
	if host := config["jobmanager.rpc.address"]; len(host) <= maxIDBytes {
		c.jobManager.Host = host
	}
	return c.jobManager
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
