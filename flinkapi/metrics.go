package flinkapi

import (
	"context"
	"math"
	"net/url"
	"strconv"
	"strings"
)

// Flink refuses a request line of 4,096 bytes. The rest is room for the method, the protocol
// and a proxy's path prefix.
const maxURLLength = 3800

// SubtaskMetric returns a numeric metric of a vertex's subtasks, by subtask index. A subtask
// whose value is unknown is left out. Flink fetches metrics lazily, so the first call finds
// none, and each later one sees the previous fetch.
func (c *Client) SubtaskMetric(ctx context.Context, jobID string, vertex Vertex, name string) (map[int]float64, error) {
	path := vertexPath(jobID, vertex.ID) + "/metrics"
	values := make(map[int]float64, vertex.Parallelism)
	for _, query := range metricQueries(vertex.Parallelism, name, maxURLLength-len(c.rest.BaseURL)-len(path)) {
		var metrics []struct{ ID, Value string }
		if err := c.get(ctx, path, query, &metrics); err != nil {
			return nil, err
		}
		for _, metric := range metrics {
			index, badIndex := strconv.Atoi(strings.TrimSuffix(metric.ID, "."+name))
			value, badValue := strconv.ParseFloat(metric.Value, 64)
			if badIndex == nil && badValue == nil && !math.IsNaN(value) && !math.IsInf(value, 0) {
				values[index] = value
			}
		}
	}
	return values, nil
}

func metricQueries(parallelism int, name string, maxLength int) []string {
	var queries []string
	for index := range parallelism {
		id := url.QueryEscape(strconv.Itoa(index) + "." + name)
		const comma = "%2C"
		if last := len(queries) - 1; last >= 0 && len(queries[last])+len(comma)+len(id) <= maxLength {
			queries[last] += comma + id
		} else {
			queries = append(queries, "get="+id)
		}
	}
	return queries
}
