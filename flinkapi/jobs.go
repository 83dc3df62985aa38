package flinkapi

import (
	"context"
	"net/url"
	"strconv"
)

// Job is a job that runs, or that has ended and is still remembered.
type Job struct {
	ID    string `json:"jid"`
	Name  string `json:"name"`
	State string `json:"state"`
	// DurationMillis runs from submission to the end, or to now.
	DurationMillis int64      `json:"duration"`
	Tasks          TaskCounts `json:"tasks"`
	// ChangedMillis is when it entered its state, in milliseconds since 1970.
	ChangedMillis int64 `json:"last-modification"`
}

// TaskCounts counts a job's subtasks by state.
type TaskCounts struct {
	Total        int `json:"total"`
	Deploying    int `json:"deploying"`
	Initializing int `json:"initializing"`
	Running      int `json:"running"`
}

// Ended reports whether the job will never run again.
func (j Job) Ended() bool {
	return j.State == "FINISHED" || j.State == "CANCELED" || j.State == "FAILED"
}

// Vertex is a chain of operators in a job.
type Vertex struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	Parallelism int    `json:"parallelism"`
	// Counters are the sums over its subtasks.
	Counters Counters `json:"metrics"`
	// MaxParallelism is the number of its key groups.
	MaxParallelism int `json:"maxParallelism"`
	// Status is RUNNING if any subtask is.
	Status string `json:"status"`
	// SharingGroup is the id of its slot sharing group.
	SharingGroup string `json:"slotSharingGroupId"`
}

// Jobs lists the cluster's jobs.
func (c *Client) Jobs(ctx context.Context) ([]Job, error) {
	return getList[Job](ctx, c, "/jobs/overview", "jobs")
}

// Failure is one entry of a job's history of exceptions.
type Failure struct {
	// AtMillis is since 1970.
	AtMillis   int64  `json:"timestamp"`
	Stacktrace string `json:"stacktrace"`
}

// Failures lists the job's latest, newest first.
func (c *Client) Failures(ctx context.Context, jobID string, most int) ([]Failure, error) {
	var reply struct {
		ExceptionHistory struct{ Entries []Failure }
	}
	err := c.get(ctx, "/jobs/"+url.PathEscape(jobID)+"/exceptions", "maxExceptions="+strconv.Itoa(most), &reply)
	return reply.ExceptionHistory.Entries, err
}

func vertexPath(jobID, vertexID string) string {
	return "/jobs/" + url.PathEscape(jobID) + "/vertices/" + url.PathEscape(vertexID)
}
