package flink

import (
	"cmp"
	"context"
	"slices"
	"time"

	"slotwise/flinkapi"
	"slotwise/internal/fleet"
)

const (
	// A job is measured again after a pause that grows with its subtasks.
	minPause        = 4 * time.Second
	maxPause        = 30 * time.Second
	pausePerSubtask = 200 * time.Millisecond
	// The quota goes by the subtasks that a cluster's list of jobs states. Jobs may have grown by this many since.
	maxUnstatedSubtasks = 1000
)

// jobMeter measures a cluster's running jobs in turn.
type jobMeter struct {
	jobs map[string]*meteredJob
	// unfinished is the measurement that the last poll had no time to end, or nil.
	unfinished *measurement
	jvms       jvmReadings
}

type meteredJob struct {
	id       string
	triedAt  time.Time
	figures  fleet.JobFigures
	attempts map[attemptID]attemptMeter
	// sources are by vertex.
	sources map[string]sourceMeter
	// collections have each TaskManager's milliseconds in garbage collection.
	collections map[string]history[float64]
	// clockMillis is the sum of its subtasks' clocks, by the graph that its figures began with.
	clockMillis float64
	isBatch     bool
	// size counts the subtasks that are remembered, and at least one for each vertex.
	size int
}

// refresh keeps a job's last figures until a new measurement has ended well. The poll succeeds either way.
func (m *jobMeter) refresh(
	ctx context.Context,
	client *flinkapi.Client,
	report *fleet.FlinkReport,
	hasTime func() bool,
) map[string]fleet.JobFigures {
	m.goOn(ctx, hasTime)
	m.jvms = jvmReadings{}
	var queue []*meteredJob
	room := statedSubtasks(report.Jobs) + maxUnstatedSubtasks
	for _, job := range report.Jobs {
		if job.State == "RUNNING" {
			metered := cmp.Or(m.jobs[job.ID], &meteredJob{id: job.ID})
			queue = append(queue, metered)
			room -= metered.size
		}
	}
	slices.SortStableFunc(queue, func(a, b *meteredJob) int { return a.triedAt.Compare(b.triedAt) })
	m.jobs = make(map[string]*meteredJob, len(queue))
	figures := make(map[string]fleet.JobFigures, len(queue))
	for _, job := range queue {
		if m.unfinished == nil && job.isDue() {
			room += job.size
			m.unfinished = newMeasurement(job, client, report.TaskManagers, m.jvms, room)
			m.goOn(ctx, hasTime)
			room -= job.size
		}
		m.jobs[job.id] = job
		figures[job.id] = job.figures
	}
	return figures
}

func (m *jobMeter) goOn(ctx context.Context, hasTime func() bool) {
	for m.unfinished != nil && ctx.Err() == nil && hasTime() {
		m.unfinished.job.triedAt = time.Now()
		if hasMore := m.unfinished.step(ctx); !hasMore {
			m.unfinished = nil
		}
	}
}

// isDue waits longer for a large job, whose replies cost more, both here and in its JobManager.
func (j *meteredJob) isDue() bool {
	pause := min(max(minPause, time.Duration(len(j.attempts))*pausePerSubtask), maxPause)
	return j.isBatch || time.Since(j.triedAt) >= pause
}
