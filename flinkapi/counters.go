package flinkapi

import (
	"context"
	"math"
	"net/url"
	"strconv"
	"strings"
)

// Attempt is the current attempt of a subtask, with what it has counted since it began.
type Attempt struct {
	Index  int    `json:"subtask"`
	Status string `json:"status"`
	// TaskManagerID is "(unassigned)" until the subtask has a slot.
	TaskManagerID string `json:"taskmanager-id"`
	// Number is 0 for the first attempt.
	Number int `json:"attempt"`
	// BeganMillis is since the epoch, and -1 until the attempt is deployed.
	BeganMillis int64    `json:"start-time"`
	Counters    Counters `json:"metrics"`
	// DurationMillis runs to its end, or to now.
	DurationMillis int64 `json:"duration"`
	// Others run beside it, under speculative execution.
	Others []Attempt `json:"other-concurrent-attempts"`
}

// Counters are as of Flink's last fetch of metrics, and all 0 before the first.
type Counters struct {
	ReadRecords         int64  `json:"read-records"`
	WrittenRecords      int64  `json:"write-records"`
	ReadBytes           int64  `json:"read-bytes"`
	WrittenBytes        int64  `json:"write-bytes"`
	BusyMillis          Number `json:"accumulated-busy-time"`
	IdleMillis          Number `json:"accumulated-idle-time"`
	BackPressuredMillis Number `json:"accumulated-backpressured-time"`
}

// Millis is the subtask's own clock at that fetch. It is NaN for a legacy source.
func (c Counters) Millis() float64 {
	return float64(c.BusyMillis + c.IdleMillis + c.BackPressuredMillis)
}

// Number is a figure that Flink may send as a string, such as "NaN".
type Number float64

// UnmarshalJSON takes a number, quoted or not. One that no counter of Flink's could reach becomes NaN.
func (n *Number) UnmarshalJSON(text []byte) error {
	value, err := strconv.ParseFloat(strings.Trim(string(text), `"`), 64)
	if err != nil || math.Abs(value) > math.MaxInt64 {
		value = math.NaN()
	}
	*n = Number(value)
	return nil
}

// Attempts lists the current attempt of each subtask of a vertex.
func (c *Client) Attempts(ctx context.Context, jobID, vertexID string) ([]Attempt, error) {
	return getList[Attempt](ctx, c, vertexPath(jobID, vertexID), "subtasks")
}

// PlanNode is a vertex with its place in the job's graph.
type PlanNode struct {
	ID     string `json:"id"`
	Inputs []struct {
		ID string `json:"id"`
		// Strategy is HASH for a keyed input.
		Strategy string `json:"ship_strategy"`
	} `json:"inputs"`
}

// JobGraph is the shape of a job.
type JobGraph struct {
	Vertices []Vertex `json:"vertices"`
	Plan     struct {
		// Type is STREAMING or BATCH.
		Type  string     `json:"type"`
		Nodes []PlanNode `json:"nodes"`
	} `json:"plan"`
}

// IsSource reports whether a vertex has no inputs.
func (g JobGraph) IsSource(vertexID string) bool {
	for _, node := range g.Plan.Nodes {
		if node.ID == vertexID {
			return len(node.Inputs) == 0
		}
	}
	return false
}

// IsKeyed reports whether a vertex gets its records by key group.
func (g JobGraph) IsKeyed(vertexID string) bool {
	for _, node := range g.Plan.Nodes {
		for _, input := range node.Inputs {
			if node.ID == vertexID && input.Strategy == "HASH" {
				return true
			}
		}
	}
	return false
}

// JobGraph returns a job's vertices and how they are connected.
func (c *Client) JobGraph(ctx context.Context, jobID string) (graph JobGraph, err error) {
	err = c.get(ctx, "/jobs/"+url.PathEscape(jobID), "", &graph)
	return graph, err
}
