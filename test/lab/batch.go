package lab

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"slotwise/internal/record"
)

// Grep searches the given number of pages. The first subtask gets skewPercent of them on top of its share.
func Grep(pages, skewPercent, parallelism int) JobSpec {
	return JobSpec{Class: "Grep", Arguments: []string{strconv.Itoa(pages), strconv.Itoa(skewPercent)}, Parallelism: parallelism}
}

// Speculation switches on Flink's own speculative execution, for tasks of at least this age.
func Speculation(minAgeSeconds int) Config {
	return Config{
		"execution.batch.speculative.enabled":                    "true",
		"slow-task-detector.execution-time.baseline-lower-bound": fmt.Sprint(minAgeSeconds, " s"),
	}
}

// Waste counts the attempts of a finished job that lost to another, and the time that they ran,
// by Flink's own account.
func (j Job) Waste(ctx context.Context) (attempts int, slotSeconds float64, err error) {
	graph, err := j.flink.Client.JobGraph(ctx, j.ID)
	if err != nil {
		return 0, 0, err
	}
	for _, vertex := range graph.Vertices {
		winners, err := j.flink.Client.Attempts(ctx, j.ID, vertex.ID)
		if err != nil {
			return 0, 0, err
		}
		for _, winner := range winners {
			for _, loser := range winner.Others {
				attempts++
				slotSeconds += float64(max(0, loser.DurationMillis)) / 1000
			}
		}
	}
	return attempts, slotSeconds, nil
}

// Stragglers are the verdicts on a job's tasks, newest first.
func (s *Service) Stragglers(ctx context.Context, job Job) ([]record.Straggler, error) {
	var list struct{ Stragglers []record.Straggler }
	err := s.Call(ctx, http.MethodGet, "/api/v1/stragglers?limit=1000", nil, &list)
	return slices.DeleteFunc(list.Stragglers, func(one record.Straggler) bool { return one.Job != job.ID }), err
}
