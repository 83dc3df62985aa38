package diagnosis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"slotwise/internal/fleet"
)

const (
	// A job is restarting if it has failed twice within twiceWithin, or three times within failuresWithin.
	twiceWithin, failuresWithin = 2 * time.Minute, 10 * time.Minute
	// That ends once it has run for leastCalm, and for twice as long as between its last two failures.
	leastCalm = 90 * time.Second
	// A failover takes a moment to show in the job's state, and a start may take this long.
	failedFor, waitingFor = 15 * time.Second, 2 * time.Minute
)

// recentFailures is empty unless the job is restarting.
func recentFailures(job fleet.Job, now time.Time) []time.Time {
	times := slices.DeleteFunc(slices.Clone(job.Failures.Times), func(at time.Time) bool { return now.Sub(at) > failuresWithin })
	isRepeated := len(times) > 2 || (len(times) == 2 && times[0].Sub(times[1]) <= twiceWithin)
	if !isRepeated || now.Sub(times[0]) > max(leastCalm, 2*times[0].Sub(times[1])) {
		return nil
	}
	return times
}

func restarting(times []time.Time, lastCause string, now time.Time) Diagnosis {
	return Diagnosis{
		Verdict: Restarting,
		Summary: fmt.Sprintf("the job has failed %d times in the last %s, last with: %s",
			len(times), inWords(now.Sub(times[len(times)-1]).Seconds()), lastCause),
		Remedy: "Mend the cause of that exception. Flink's page of exceptions has its stack trace.",
	}
}

// haltedVertex has subtasks that should run by now, or is nil.
func haltedVertex(job fleet.Job, now time.Time) *fleet.Vertex {
	for i, vertex := range job.Figures.Vertices {
		if vertex.Halted == nil || job.Figures.IsBatch || job.Figures.At.Before(job.InStateSince) {
			continue
		}
		if age := now.Sub(job.InStateSince); age >= waitingFor || (vertex.Halted.Status == "FAILED" && age >= failedFor) {
			return &job.Figures.Vertices[i]
		}
	}
	return nil
}

func halted(vertex fleet.Vertex) Diagnosis {
	remedy := map[string]string{
		"FAILED":       "Flink has not restarted it. Look at the job's exceptions, and restart the job.",
		"INITIALIZING": "It is still restoring its state. Look at the size of that state, and at the checkpoints' storage.",
	}[vertex.Halted.Status]
	return Diagnosis{
		Verdict: Stalled,
		Summary: fmt.Sprintf("%d of the %d subtasks of %q do not run, and subtask %d is %s",
			vertex.Halted.Count, vertex.Parallelism, vertex.Name, vertex.Halted.Index, strings.ToLower(vertex.Halted.Status)),
		Remedy: cmp.Or(remedy, "It is waiting for a slot or for its deployment. Look for TaskManagers that do not start."),
	}
}

// stalledSource has read nothing lately, though much waits for it, or is nil.
func stalledSource(job fleet.Job) *fleet.Vertex {
	for i, vertex := range job.Figures.Vertices {
		backlog := vertex.Backlog
		if backlog == nil || backlog.Records == 0 || (backlog.Seconds != nil && *backlog.Seconds <= behindSeconds) {
			continue
		}
		// A filter may pass nothing on. And the source's own count also stands still while Flink has fetched only from its idle subtasks.
		if backlog.IsStill && fleet.Throughput(job.Figures.Vertices[i:i+1]) == 0 {
			return &job.Figures.Vertices[i]
		}
	}
	return nil
}

func stalled(source fleet.Vertex) Diagnosis {
	remedy := "Look at its connection to the broker, and at what is chained to it. With watermark alignment, another source or partition may hold it."
	if slices.ContainsFunc(source.Subtasks, func(s fleet.Subtask) bool { return s.BackPressured >= saturated }) {
		remedy = "It is back-pressured all the time. Take a thread dump of the busy subtask after it, to see what that waits for."
	}
	return Diagnosis{Verdict: Stalled, Summary: fmt.Sprintf("%q reads nothing, while about %.0f records wait", source.Name, source.Backlog.Records), Remedy: remedy}
}

// isShortOfMemory is a cause that can stop a job altogether.
func (w *Workload) isShortOfMemory(job fleet.Job) bool {
	for _, vertex := range job.Figures.Vertices {
		if slices.ContainsFunc(vertex.Subtasks, func(s fleet.Subtask) bool { return w.hostOf(s).isShortOfMemory() }) {
			return true
		}
	}
	return false
}
