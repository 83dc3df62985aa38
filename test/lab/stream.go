package lab

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"slotwise/flinkapi"
	"slotwise/internal/record"
)

// ShortHoldSeconds is the moveHoldSeconds of the demo and the benchmark.
const ShortHoldSeconds = 10

// Tally is a stateful stream at a fixed rate. It runs for the given length if it keeps up.
func Tally(eventsPerSecond int, length time.Duration, parallelism int) JobSpec {
	const keys = 600
	eventsOfAKey := max(1, eventsPerSecond*int(length.Seconds())/keys)
	arguments := []string{strconv.Itoa(eventsOfAKey), strconv.Itoa(eventsPerSecond), "0"}
	return JobSpec{Class: "Tally", Arguments: arguments, Parallelism: parallelism}
}

// Skewed returns a Tally with a percentage of its events on one key.
func (s JobSpec) Skewed(percent int) JobSpec {
	s.Arguments = append(slices.Clone(s.Arguments[:2]), strconv.Itoa(percent))
	return s
}

// WithCheckpoints returns the job with a checkpoint every ten seconds, and Flink's default restarts.
// They are unaligned, as Flink advises for a job that meets back-pressure.
func (s JobSpec) WithCheckpoints() JobSpec {
	s.Config = Config{"execution.checkpointing.interval": "10s", "execution.checkpointing.unaligned.enabled": "true"}
	return s
}

// AwaitRunning waits until all of the job's tasks run, and returns where.
func (j Job) AwaitRunning(ctx context.Context) (Placement, error) {
	if err := j.await(ctx, func(status flinkapi.Job) bool {
		return status.Tasks.Total > 0 && status.Tasks.Running == status.Tasks.Total
	}); err != nil {
		return nil, err
	}
	return j.Placement(ctx)
}

// Cancel does not wait.
func (j Job) Cancel(ctx context.Context) error {
	return check(j.flink.rest.R().SetContext(ctx).SetQueryParam("mode", "cancel").Patch("/jobs/" + j.ID))
}

// Attempts are those of the subtasks of the job's last vertex.
func (j Job) Attempts(ctx context.Context) ([]flinkapi.Attempt, error) {
	graph, err := j.flink.Client.JobGraph(ctx, j.ID)
	if err != nil {
		return nil, err
	}
	last := slices.IndexFunc(graph.Vertices, func(vertex flinkapi.Vertex) bool { return !graph.IsSource(vertex.ID) })
	if last < 0 {
		return nil, fmt.Errorf("job %s has only sources", j.ID)
	}
	return j.flink.Client.Attempts(ctx, j.ID, graph.Vertices[last].ID)
}

// Restarts is how often the job has been restarted, by Flink's own account.
func (j Job) Restarts(ctx context.Context) (restarts int, err error) {
	attempts, err := j.Attempts(ctx)
	for _, attempt := range attempts {
		restarts = max(restarts, attempt.Number)
	}
	return restarts, err
}

// Moves are the latest, with the advice, newest first.
func (s *Service) Moves(ctx context.Context) ([]record.Move, error) {
	var list struct{ Moves []record.Move }
	err := s.Call(ctx, http.MethodGet, "/api/v1/moves?limit=1000", nil, &list)
	return list.Moves, err
}

// AwaitMove waits for a move of the job, or advice on it, that passes the check.
func (s *Service) AwaitMove(ctx context.Context, job Job, passes func(record.Move) bool) (found record.Move, err error) {
	err = Await(ctx, 3*time.Minute, func() error {
		all, err := s.Moves(ctx)
		all = slices.DeleteFunc(all, func(move record.Move) bool { return move.Job != job.ID })
		if i := slices.IndexFunc(all, passes); i >= 0 {
			found = all[i]
		} else if err == nil {
			return fmt.Errorf("the job's moves are %+v", all)
		}
		return err
	})
	return found, err
}

// Drain quarantines a node for an hour, and moves its jobs.
func (s *Service) Drain(ctx context.Context, node string) error {
	quarantine := object{"reason": "maintenance", "seconds": 3600, "drain": true}
	return s.Call(ctx, http.MethodPut, "/api/v1/nodes/"+node+"/quarantine", quarantine, nil)
}
