package fleet

import (
	"cmp"
	"slices"
	"time"

	"slotwise/flinkapi"
)

// Cluster is a Flink cluster at its last successful poll.
type Cluster struct {
	Name string
	// PolledAt is when that poll began, so all that happened earlier shows in it.
	PolledAt time.Time
	// TaskManagers are by id.
	TaskManagers []TaskManager
	Jobs         map[string]Job
}

// TaskManager is a polled TaskManager.
type TaskManager struct {
	Location
	Cluster   *Cluster
	ID, Host  string
	Slots     int
	Occupancy Occupancy
	// SlotsByJob is by job id. It is nil if it is not known.
	SlotsByJob map[string]int
}

// Job is a polled job.
type Job struct {
	flinkapi.Job
	// RunningSince is the first of an unbroken run of polls that found the job at work.
	RunningSince time.Time
	Figures      JobFigures
}

// RunningJobNames are the names of the jobs that are at work.
func (c *Cluster) RunningJobNames() (names []string) {
	for _, job := range c.Jobs {
		if !job.RunningSince.IsZero() {
			names = append(names, job.Name)
		}
	}
	return names
}

// after returns the cluster that a new poll shows, with the history of this one.
func (c Cluster) after(report *FlinkReport, polledAt time.Time) Cluster {
	next := Cluster{Name: c.Name, PolledAt: polledAt, Jobs: make(map[string]Job, len(report.Jobs))}
	history := make(map[string]Occupancy, len(c.TaskManagers))
	for _, tm := range c.TaskManagers {
		history[tm.ID] = tm.Occupancy
	}
	for _, tm := range report.TaskManagers {
		// Slots may have been taken just after the last poll, and given back just before this one.
		inUse := min(max(tm.Slots-tm.FreeSlots, 0), tm.Slots)
		changedAt := polledAt
		if inUse > history[tm.ID].Latest() {
			changedAt = c.PolledAt
		}
		next.TaskManagers = append(next.TaskManagers, TaskManager{
			ID: tm.ID, Host: tm.Host(), Slots: tm.Slots, Occupancy: history[tm.ID].With(changedAt, inUse),
			SlotsByJob: report.SlotsByJob[tm.ID],
		})
	}
	slices.SortFunc(next.TaskManagers, func(a, b TaskManager) int { return cmp.Compare(a.ID, b.ID) })

	for _, polled := range report.Jobs {
		job := Job{Job: polled, Figures: report.Figures[polled.ID]}
		if tasks := polled.Tasks; tasks.Running > 0 && tasks.Deploying+tasks.Initializing == 0 {
			job.RunningSince = cmp.Or(c.Jobs[job.ID].RunningSince, polledAt)
		}
		next.Jobs[job.ID] = job
	}
	return next
}
