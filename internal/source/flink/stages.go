package flink

import (
	"slices"
	"time"

	"slotwise/flinkapi"
	"slotwise/internal/fleet"
)

// advance is when an attempt's count of records last changed.
type advance struct {
	records float64
	at      time.Time
}

// taskOf describes a batch task. The advance is that of the last poll, and is brought up to now.
func taskOf(attempt flinkapi.Attempt, last *advance, now time.Time) fleet.Task {
	counters := attempt.Counters
	task := fleet.Task{
		Subtask: attempt.Index, Attempt: attempt.Number, TaskManager: attempt.TaskManagerID, Finished: attempt.Status == "FINISHED",
		Records: float64(counters.ReadRecords), Bytes: float64(counters.ReadBytes + counters.WrittenBytes), AgeSeconds: float64(attempt.DurationMillis) / 1000,
		HasBackup: slices.ContainsFunc(attempt.Others, func(other flinkapi.Attempt) bool { return other.Status != "CANCELED" && other.Status != "FAILED" }),
	}
	if counters.ReadRecords == 0 {
		task.Records = float64(counters.WrittenRecords)
	}
	// The task's own clock is as old as its counters. A legacy source has none.
	if task.CountedSeconds = counters.Millis() / 1000; !(task.CountedSeconds > 0) {
		if task.CountedSeconds = 0; task.Records > 0 {
			task.CountedSeconds = task.AgeSeconds
		}
	}
	if last.at.IsZero() || last.records != task.Records {
		*last = advance{task.Records, now}
	}
	task.StillSeconds = min(now.Sub(last.at).Seconds(), task.AgeSeconds)
	return task
}
