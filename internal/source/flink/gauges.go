package flink

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"slotwise/flinkapi"
	"slotwise/internal/fleet"
	"slotwise/scoring"
)

const (
	// Each vertex takes a call, so many or large jobs are covered over several polls.
	longestGauging                                = 2 * time.Second
	shortestPause, longestPause, pauseForASubtask = 4 * time.Second, 30 * time.Second, 200 * time.Millisecond
	// Flink's own rates are means of a minute. Differences of its counters show a change sooner.
	shortestWindowMillis = 10_000
)

// gauges turns the counters of each running job's subtasks into rates.
type gauges struct {
	jobs map[string]*gaugedJob
}

type gaugedJob struct {
	id       string
	triedAt  time.Time
	figures  fleet.JobFigures
	attempts map[attemptID]gauge
	isBatch  bool
}

type attemptID struct {
	vertex          string
	subtask, number int
	beganMillis     int64
}

type gauge struct {
	// history starts with the newest counters that are a window older than the last.
	history    []flinkapi.Counters
	bestEffort float64
	advance    advance
}

// refresh keeps a job's last figures if it has no time for it. That fails no poll.
func (g *gauges) refresh(ctx context.Context, client *flinkapi.Client, report *fleet.FlinkReport) map[string]fleet.JobFigures {
	ctx, cancel := context.WithTimeout(ctx, longestGauging)
	defer cancel()
	var queue []*gaugedJob
	for _, job := range report.Jobs {
		if job.State == "RUNNING" {
			queue = append(queue, cmp.Or(g.jobs[job.ID], &gaugedJob{id: job.ID}))
		}
	}
	slices.SortStableFunc(queue, func(a, b *gaugedJob) int { return a.triedAt.Compare(b.triedAt) })
	g.jobs = make(map[string]*gaugedJob, len(queue))
	figures := make(map[string]fleet.JobFigures, len(queue))
	for _, job := range queue {
		if ctx.Err() == nil && (job.isBatch || time.Since(job.triedAt) >= job.pause()) {
			job.triedAt = time.Now()
			job.measure(ctx, client, report.TaskManagers)
		}
		g.jobs[job.id], figures[job.id] = job, job.figures
	}
	return figures
}

// pause grows with the job, as the cost of its replies does, for its JobManager too.
func (j *gaugedJob) pause() time.Duration {
	return min(max(shortestPause, time.Duration(len(j.attempts))*pauseForASubtask), longestPause)
}

func (j *gaugedJob) measure(ctx context.Context, client *flinkapi.Client, taskManagers []flinkapi.TaskManager) {
	graph, err := client.JobGraph(ctx, j.id)
	if err != nil {
		return
	}
	figures, gauged, used := fleet.JobFigures{At: j.triedAt}, map[attemptID]gauge{}, map[string]bool{}
	j.isBatch = graph.Plan.Type == "BATCH"
	for _, vertex := range graph.Vertices {
		if j.isBatch && vertex.Status != "RUNNING" {
			continue
		}
		attempts, err := client.Attempts(ctx, j.id, vertex.ID)
		if err != nil {
			return
		}
		measured := fleet.Vertex{Name: vertex.Name, IsSource: graph.IsSource(vertex.ID)}
		stage := fleet.Stage{Job: j.id, Vertex: vertex.ID, Name: vertex.Name}
		for _, attempt := range attempts {
			id := attemptID{vertex.ID, attempt.Index, attempt.Number, attempt.BeganMillis}
			g, subtask := j.attempts[id].after(attempt)
			if subtask != nil && attempt.Status == "RUNNING" {
				measured.Subtasks, used[attempt.TaskManagerID] = append(measured.Subtasks, *subtask), true
			}
			if j.isBatch && (attempt.Status == "RUNNING" || attempt.Status == "FINISHED") {
				stage.Tasks = append(stage.Tasks, taskOf(attempt, &g.advance, j.triedAt))
			}
			gauged[id] = g
		}
		if figures.Vertices = append(figures.Vertices, measured); j.isBatch {
			figures.Stages = append(figures.Stages, stage)
		}
	}
	// It takes a call for each TaskManager, which a job that is nearly idle is not worth.
	if hasWork(figures.Vertices) {
		figures.JVMCPU = jvmCPU(ctx, client, taskManagers, used)
	}
	j.figures, j.attempts = figures, gauged
}

// after returns no subtask until the counters span a window.
func (g gauge) after(attempt flinkapi.Attempt) (gauge, *fleet.Subtask) {
	last := attempt.Counters
	if !(last.Millis() > 0) {
		return g, nil
	}
	if len(g.history) == 0 || last.Millis() != g.history[len(g.history)-1].Millis() {
		g.history = append(slices.Clip(g.history), last)
	}
	// Counters that went back were those of the attempt before.
	g.history = slices.DeleteFunc(slices.Clone(g.history), func(c flinkapi.Counters) bool { return c.Millis() > last.Millis() })
	for len(g.history) > 1 && last.Millis()-g.history[1].Millis() >= shortestWindowMillis {
		g.history = g.history[1:]
	}
	first := g.history[0]
	window := last.Millis() - first.Millis()
	if window < shortestWindowMillis {
		return g, nil
	}
	share := func(millis flinkapi.Number) float64 { return min(1, max(0, float64(millis)/window)) }
	records := last.ReadRecords - first.ReadRecords
	if last.ReadRecords == 0 {
		records = last.WrittenRecords - first.WrittenRecords
	}
	subtask := fleet.Subtask{
		Index: attempt.Index, TaskManager: attempt.TaskManagerID, RecordsPerSecond: float64(max(0, records)) * 1000 / window,
		Busy: share(last.BusyMillis - first.BusyMillis), BackPressured: share(last.BackPressuredMillis - first.BackPressuredMillis),
	}
	g.bestEffort = min(subtask.Effort(), cmp.Or(g.bestEffort, math.Inf(1)))
	subtask.BestEffort = g.bestEffort
	return g, &subtask
}

func hasWork(vertices []fleet.Vertex) bool {
	const minOccupied = 0.25
	return slices.ContainsFunc(vertices, func(vertex fleet.Vertex) bool {
		return slices.ContainsFunc(vertex.Subtasks, func(s fleet.Subtask) bool { return s.Busy+s.BackPressured >= minOccupied })
	})
}

func jvmCPU(ctx context.Context, client *flinkapi.Client, taskManagers []flinkapi.TaskManager, used map[string]bool) map[string]scoring.Cores {
	cores := map[string]scoring.Cores{}
	for _, tm := range taskManagers {
		if !used[tm.ID] {
			continue
		}
		if load, _ := client.TaskManagerCPULoad(ctx, tm.ID); !math.IsNaN(load) {
			cores[tm.ID] = scoring.Cores(load * float64(tm.Hardware.Cores))
		}
	}
	return cores
}
