package flink

import (
	"slices"
	"time"

	"slotwise/flinkapi"
	"slotwise/internal/fleet"
)

// recordCount is an attempt's count of records, and when it last changed.
type recordCount struct {
	records float64
	at      time.Time
}

// taskOf describes a batch task. It updates last if the task has counted records since the previous poll.
func taskOf(attempt flinkapi.Attempt, last *recordCount, now time.Time) fleet.Task {
	counters := attempt.Counters
	isAlive := func(other flinkapi.Attempt) bool { return other.Status != "CANCELED" && other.Status != "FAILED" }
	task := fleet.Task{
		Subtask: attempt.Index, Attempt: attempt.Number, TaskManager: attempt.TaskManagerID, Finished: attempt.Status == "FINISHED",
		Records: float64(counters.ReadRecords), Bytes: float64(counters.ReadBytes + counters.WrittenBytes),
		AgeSeconds: float64(attempt.DurationMillis) / 1000,
		HasBackup:  slices.ContainsFunc(attempt.Others, isAlive),
	}
	if counters.ReadRecords == 0 {
		task.Records = float64(counters.WrittenRecords)
	}
	// The task's own clock is as old as its counters. A legacy source has none.
	if millis := counters.Millis(); millis > 0 {
		task.CountedSeconds = millis / 1000
	} else if task.Records > 0 {
		task.CountedSeconds = task.AgeSeconds
	}
	if last.at.IsZero() || last.records != task.Records {
		*last = recordCount{task.Records, now}
	}
	task.StillSeconds = min(now.Sub(last.at).Seconds(), task.AgeSeconds)
	return task
}
