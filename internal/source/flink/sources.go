package flink

import (
	"context"
	"slices"
	"strings"
	"time"

	"slotwise/flinkapi"
	"slotwise/internal/fleet"
)

const (
	// A source registers its backlog only once it has read something, so it is looked for again.
	listingPause = time.Minute
	// maxMetricName has room for the 80 characters that Flink keeps of an operator's name.
	maxMetricName = 400
	// maxReadOneByOne is how many subtasks of a job have their metrics asked for by name.
	maxReadOneByOne = 1000
)

// Flink's names for the three parts of a subtask's time.
const (
	busyMetric          = "accumulateBusyTimeMs"
	idleMetric          = "accumulateIdleTimeMs"
	backPressuredMetric = "accumulateBackPressuredTimeMs"
)

// sourceMetrics are the names of the metrics of a source's operator. Each is empty if Flink has not listed it.
type sourceMetrics struct {
	records, backlog string
	// listedAt is zero until Flink has listed anything.
	listedAt time.Time
}

// readSource adds a source's backlog to the job's. If the job has no other vertex, it also counts the attempts' records.
func (m *measurement) readSource(ctx context.Context, vertex *fleet.Vertex, attempts []flinkapi.Attempt) error {
	vertexID := vertex.ID
	names := m.job.sources[vertexID]
	if names.backlog == "" && time.Since(names.listedAt) >= listingPause {
		// The job is measured without these, if a proxy hides the list.
		if listed, _ := m.client.MetricNames(ctx, m.job.id, vertexID); len(listed) > 0 {
			names = sourceMetrics{findMetric(listed, ".numRecordsOut"), findMetric(listed, ".pendingRecords"), time.Now()}
		}
	}
	m.sources[vertexID] = names
	if names.backlog != "" {
		sums, err := m.client.MetricSums(ctx, m.job.id, vertexID, names.backlog)
		if err != nil {
			return err
		}
		if records, isKnown := sums[names.backlog]; isKnown && records >= 0 {
			m.backlogs = append(m.backlogs, records)
		}
	}
	if len(m.graph.Vertices) > 1 {
		return nil
	}
	if names.records == "" || len(attempts) > maxReadOneByOne {
		vertex.HasNoRecordCount = true
		return nil
	}
	return m.countRecords(ctx, vertexID, names.records, attempts)
}

// findMetric finds a metric of the operator whose name Flink starts with "Source: ".
func findMetric(names []string, suffix string) string {
	slices.Sort(names)
	for _, name := range names {
		if strings.HasPrefix(name, "Source_") && strings.HasSuffix(name, suffix) && len(name) <= maxMetricName {
			return name
		}
	}
	return ""
}

// countRecords is for a vertex with no input and no output, for which Flink counts no records but its
// operators'. The times are read again, as Flink may have fetched new ones meanwhile.
func (m *measurement) countRecords(ctx context.Context, vertexID, name string, attempts []flinkapi.Attempt) error {
	indexes := make([]int, len(attempts))
	for i, attempt := range attempts {
		indexes[i] = attempt.Index
	}
	bySubtask, err := m.client.SubtaskMetrics(ctx, m.job.id, vertexID, indexes, name, busyMetric, idleMetric, backPressuredMetric)
	for i, attempt := range attempts {
		metrics, counters := bySubtask[attempt.Index], &attempts[i].Counters
		counters.WrittenRecords = int64(metrics[name])
		if busy, hasClock := metrics[busyMetric]; hasClock {
			counters.BusyMillis = flinkapi.Number(busy)
			counters.IdleMillis = flinkapi.Number(metrics[idleMetric])
			counters.BackPressuredMillis = flinkapi.Number(metrics[backPressuredMetric])
		}
	}
	return err
}

// followBacklog takes the backlog of each source that gave one.
func (j *meteredJob) followBacklog(ofSources []float64, now time.Time) *fleet.Backlog {
	backlog := &fleet.Backlog{}
	for _, records := range ofSources {
		backlog.Records += records
	}
	// A source's first figure is no growth, and may be from a fetch long ago.
	if len(ofSources) == j.backlogSources && len(ofSources) > 0 {
		j.backlog = j.backlog.withSeen(float64(now.UnixMilli()), backlog.Records)
	} else {
		j.backlog, j.backlogSources = nil, len(ofSources)
	}
	if len(ofSources) == 0 {
		return nil
	}
	if first, last, millis := j.backlog.span(); millis > 0 {
		backlog.Growth = new((last - first) * 1000 / millis)
	}
	return backlog
}
