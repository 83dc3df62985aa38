package flinkapi

import (
	"cmp"
	"context"
	"math"
	"net/url"
	"strconv"
	"strings"
)

// Flink refuses a request line of 4,096 bytes. The rest is room for the method, the protocol
// and a proxy's path prefix.
const maxURLLength = 3800

// Metrics are numeric metrics by name. One whose value is unknown is left out. Flink fetches metrics
// lazily, so the first call finds none, and each later one sees the previous fetch.
type Metrics map[string]float64

// SubtaskMetrics returns metrics of some of a vertex's subtasks, by subtask index. It takes several
// calls if the names are many, but those of one subtask come from the same call.
func (c *Client) SubtaskMetrics(ctx context.Context, jobID, vertexID string, indexes []int, names ...string) (map[int]Metrics, error) {
	path := vertexPath(jobID, vertexID) + "/metrics"
	bySubtask := make(map[int]Metrics, len(indexes))
	for _, query := range metricQueries(indexes, names, maxURLLength-len(c.rest.BaseURL)-len(path)) {
		metrics, err := c.metrics(ctx, path, query)
		if err != nil {
			return nil, err
		}
		for id, value := range metrics {
			number, name, _ := strings.Cut(id, ".")
			index, badIndex := strconv.Atoi(number)
			if badIndex != nil {
				continue
			}
			if bySubtask[index] == nil {
				bySubtask[index] = Metrics{}
			}
			bySubtask[index][name] = value
		}
	}
	return bySubtask, nil
}

func metricQueries(indexes []int, names []string, maxLength int) []string {
	const comma = "%2C"
	var queries []string
	for _, index := range indexes {
		prefix := strconv.Itoa(index) + "."
		ids := url.QueryEscape(prefix + strings.Join(names, ","+prefix))
		if last := len(queries) - 1; last >= 0 && len(queries[last])+len(comma)+len(ids) <= maxLength {
			queries[last] += comma + ids
		} else {
			queries = append(queries, "get="+ids)
		}
	}
	return queries
}

// MetricNames lists the metrics that any of a vertex's subtasks has. Those of an operator
// start with its name and a dot.
func (c *Client) MetricNames(ctx context.Context, jobID, vertexID string) ([]string, error) {
	var listed []struct{ ID string }
	err := c.get(ctx, vertexPath(jobID, vertexID)+"/subtasks/metrics", "", &listed)
	names := make([]string, len(listed))
	for i, metric := range listed {
		names[i] = metric.ID
	}
	return names, err
}

// MetricSums adds up each metric over all of a vertex's subtasks. One name that no subtask has empties the reply.
func (c *Client) MetricSums(ctx context.Context, jobID, vertexID string, names ...string) (Metrics, error) {
	return c.metrics(ctx, vertexPath(jobID, vertexID)+"/subtasks/metrics", "agg=sum&"+queryFor(names))
}

// TaskManagerMetrics returns metrics of a TaskManager itself.
func (c *Client) TaskManagerMetrics(ctx context.Context, taskManagerID string, names ...string) (Metrics, error) {
	return c.metrics(ctx, "/taskmanagers/"+url.PathEscape(taskManagerID)+"/metrics", queryFor(names))
}

const (
	// CPULoadMetric is the share of its quota, or else of its machine, that a TaskManager's JVM used between Flink's last two fetches.
	CPULoadMetric = "Status.JVM.CPU.Load"
	// CollectionMetric is the milliseconds in a second that it spent collecting garbage, over the last minute.
	CollectionMetric = "Status.JVM.GarbageCollector.All.TimeMsPerSecond"
	// CollectionTimeMetric is all the milliseconds that it has spent on that.
	CollectionTimeMetric = "Status.JVM.GarbageCollector.All.Time"
)

func queryFor(names []string) string { return "get=" + url.QueryEscape(strings.Join(names, ",")) }

func (c *Client) metrics(ctx context.Context, path, query string) (Metrics, error) {
	var listed []struct {
		ID         string
		Value, Sum *Number
	}
	if err := c.get(ctx, path, query, &listed); err != nil {
		return nil, err
	}
	metrics := make(Metrics, len(listed))
	for _, metric := range listed {
		if value := cmp.Or(metric.Value, metric.Sum); value != nil && !math.IsNaN(float64(*value)) {
			metrics[metric.ID] = float64(*value)
		}
	}
	return metrics, nil
}
