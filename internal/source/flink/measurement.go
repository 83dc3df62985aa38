package flink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"slotwise/flinkapi"
	"slotwise/internal/fleet"
	"slotwise/internal/protocol"
)

var (
	errBadJob = errors.New("the job has an id that is too long, or more subtasks than there is room for")
	errNoNews = errors.New("the JobManager has fetched no metrics since the last measurement")
)

// fetchInterval is the usual time between two of Flink's fetches, and longestWithoutNews a little more.
const fetchInterval, longestWithoutNews = 10 * time.Second, 14 * time.Second

// measurement reads one job's figures in steps of a call or a few, so that it can span polls.
type measurement struct {
	job          *meteredJob
	client       *flinkapi.Client
	taskManagers []flinkapi.TaskManager
	jvms         jvmReadings
	// steps are those that remain. A step may add others.
	steps []step

	graph       flinkapi.JobGraph
	figures     fleet.JobFigures
	attempts    map[attemptID]attemptMeter
	sources     map[string]sourceMeter
	collections map[string]history[float64]
	clockMillis float64
	size, room  int
}

// A step's error ends the measurement, and the job keeps its last figures.
type step func(context.Context) error

func newMeasurement(job *meteredJob, client *flinkapi.Client, taskManagers []flinkapi.TaskManager, jvms jvmReadings, room int) *measurement {
	m := &measurement{
		job: job, client: client, taskManagers: taskManagers, jvms: jvms, room: room,
		attempts: make(map[attemptID]attemptMeter, len(job.attempts)), sources: map[string]sourceMeter{}, collections: map[string]history[float64]{},
	}
	// A call makes Flink fetch its metrics, and gets those of the fetch before.
	m.figures.Delay = min(time.Since(job.triedAt), fetchInterval)
	m.steps = []step{m.readGraph}
	return m
}

func (m *measurement) step(ctx context.Context) (hasMore bool) {
	next := m.steps[0]
	m.steps = m.steps[1:]
	if next(ctx) != nil {
		return false
	}
	if len(m.steps) == 0 {
		m.finish()
	}
	return len(m.steps) > 0
}

func (m *measurement) finish() {
	m.job.clockMillis, m.job.collections = m.clockMillis, m.collections
	m.figures.Backlog = fleet.BacklogOf(m.figures.Vertices)
	m.job.figures, m.job.attempts, m.job.sources, m.job.size = m.figures, m.attempts, m.sources, m.size
}

func (m *measurement) readGraph(ctx context.Context) (err error) {
	m.figures.At = time.Now()
	m.graph, err = m.client.JobGraph(ctx, m.job.id)
	if err != nil {
		return err
	}
	if len(m.graph.Vertices) > m.room {
		return errBadJob
	}
	m.job.isBatch = m.graph.Plan.Type == "BATCH"
	m.figures.IsBatch = m.job.isBatch
	for _, vertex := range m.graph.Vertices {
		m.clockMillis += vertex.Counters.Millis()
	}
	// Every other poll would only read the same figures again, at a cost to the JobManager.
	if m.clockMillis > 0 && m.clockMillis == m.job.clockMillis && !m.job.isBatch && m.figures.At.Sub(m.job.figures.At) < longestWithoutNews {
		return errNoNews
	}
	for i, vertex := range m.graph.Vertices {
		if checkID(vertex.ID) != nil || len(vertex.SharingGroup) > maxIDBytes {
			return errBadJob
		}
		m.graph.Vertices[i].Name = protocol.CutName(vertex.Name)
		if !m.job.isBatch || vertex.Status == "RUNNING" {
			m.steps = append(m.steps, func(ctx context.Context) error { return m.readVertex(ctx, m.graph.Vertices[i]) })
		}
	}
	m.steps = append(m.steps, m.planCPU)
	return nil
}

func (m *measurement) readVertex(ctx context.Context, vertex flinkapi.Vertex) error {
	attempts, err := m.client.Attempts(ctx, m.job.id, vertex.ID)
	if err != nil {
		return err
	}
	m.size += max(1, len(attempts))
	if m.size > m.room || slices.ContainsFunc(attempts, hasLongID) {
		return errBadJob
	}
	measured := fleet.Vertex{
		ID: vertex.ID, Name: vertex.Name, SharingGroup: vertex.SharingGroup, IsSource: m.graph.IsSource(vertex.ID), Parallelism: len(attempts),
		MaxParallelism: vertex.MaxParallelism, IsKeyed: m.graph.IsKeyed(vertex.ID),
	}
	isStreamSource := measured.IsSource && !m.job.isBatch
	if isStreamSource {
		if err := m.listSource(ctx, &measured, attempts); err != nil {
			return err
		}
	}
	measured.Subtasks = slices.Grow(measured.Subtasks, len(attempts))
	stage := fleet.Stage{Job: m.job.id, Vertex: vertex.ID, Name: vertex.Name}
	for _, attempt := range attempts {
		id := attemptID{vertex.ID, attempt.Index, attempt.Number, attempt.BeganMillis}
		meter, subtask := m.job.attempts[id].after(attempt, measured.IsSource)
		switch {
		case attempt.Status == "FINISHED":
		case attempt.Status != "RUNNING":
			measured.Halted = withAbsentee(measured.Halted, attempt)
		case subtask == nil:
			measured.Unmeasured = withAbsentee(measured.Unmeasured, attempt)
		default:
			measured.Subtasks = append(measured.Subtasks, *subtask)
		}
		if m.job.isBatch && (attempt.Status == "RUNNING" || attempt.Status == "FINISHED") {
			stage.Tasks = append(stage.Tasks, taskOf(attempt, &meter.lastChange, m.figures.At))
		}
		m.attempts[id] = meter
	}
	if isStreamSource {
		m.readBacklog(ctx, &measured, attempts)
	}
	m.figures.Vertices = append(m.figures.Vertices, measured)
	if m.job.isBatch {
		m.figures.Stages = append(m.figures.Stages, stage)
	}
	return nil
}

// withAbsentee names a failed subtask rather than one that only waits.
func withAbsentee(first *fleet.Absentee, attempt flinkapi.Attempt) *fleet.Absentee {
	first = cmp.Or(first, &fleet.Absentee{})
	if first.Count == 0 || (attempt.Status == "FAILED" && first.Status != "FAILED") {
		first.Index, first.TaskManager = attempt.Index, attempt.TaskManagerID
		first.Status = fmt.Sprintf("%.*s", maxStateBytes, attempt.Status)
	}
	first.Count++
	return first
}

func hasLongID(attempt flinkapi.Attempt) bool { return len(attempt.TaskManagerID) > maxIDBytes }
