package flink

import (
	"context"
	"fmt"
	"strings"
	"time"

	"slotwise/flinkapi"
	"slotwise/internal/fleet"
)

const (
	// Each entry has a whole stack trace, so few are asked for, and of few jobs in one poll.
	maxFailures, maxFailureCalls = 5, 5
	maxCauseRunes                = 300
	// ownRestart starts the exception by which the hook moves a job.
	ownRestart = "java.lang.Exception: Slotwise "
)

// failureLog asks for a job's exceptions only after the job has changed its state.
type failureLog struct {
	// readAt has, by job, the change of state after which they were read.
	readAt map[string]int64
	byJob  map[string]fleet.Failures
}

func (l *failureLog) refresh(ctx context.Context, client *flinkapi.Client, jobs []flinkapi.Job) map[string]fleet.Failures {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	next, calls := failureLog{map[string]int64{}, map[string]fleet.Failures{}}, 0
	for _, job := range jobs {
		if job.Ended() {
			continue
		}
		next.readAt[job.ID], next.byJob[job.ID] = l.readAt[job.ID], l.byJob[job.ID]
		if job.ChangedMillis == l.readAt[job.ID] || calls == maxFailureCalls {
			continue
		}
		calls++
		next.readAt[job.ID] = job.ChangedMillis
		// The poll goes on if this fails, as a proxy may hide the exceptions.
		if entries, err := client.Failures(ctx, job.ID, maxFailures); err == nil {
			next.byJob[job.ID] = failuresOf(entries)
		}
	}
	*l = next
	return l.byJob
}

func failuresOf(entries []flinkapi.Failure) (failures fleet.Failures) {
	for _, entry := range entries[:min(len(entries), maxFailures)] {
		line, _, _ := strings.Cut(entry.Stacktrace, "\n")
		if strings.HasPrefix(line, ownRestart) {
			continue
		}
		if len(failures.Times) == 0 {
			failures.LastCause = fmt.Sprintf("%.*s", maxCauseRunes, line)
		}
		failures.Times = append(failures.Times, time.UnixMilli(entry.AtMillis))
	}
	return failures
}
