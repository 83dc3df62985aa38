package flink

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"slotwise/flinkapi"
	"slotwise/internal/fleet"
)

const (
	// A source registers its backlog only once it has read something, and gains partitions later, so it is listed again.
	listingPause, youth = 2 * time.Minute, time.Minute
	// maxMetricName has room for the 80 characters that Flink keeps of an operator's name.
	maxMetricName = 400
	// maxGauges of one kind keep a query within the length that Flink takes.
	maxGauges = 12
	// maxReadOneByOne is how many subtasks of a job have their metrics asked for by name.
	maxReadOneByOne = 1000
)

// Flink's names for the three parts of a subtask's time.
const (
	busyMetric          = "accumulateBusyTimeMs"
	idleMetric          = "accumulateIdleTimeMs"
	backPressuredMetric = "accumulateBackPressuredTimeMs"
)

// sourceMeter follows one vertex that is a source.
type sourceMeter struct {
	// These name the metrics of its operators. Flink lists none at first.
	recordsIn, recordsOut, pending, eventLag []string
	partitions                               int
	listedAt                                 time.Time
	flow                                     flow
}

var partitionMetric = regexp.MustCompile(`\.partition\.\d+\.currentOffset$`)

// listSource finds a source's metrics. If the job has no other vertex, it also counts the attempts' records.
func (m *measurement) listSource(ctx context.Context, vertex *fleet.Vertex, attempts []flinkapi.Attempt) error {
	meter := m.job.sources[vertex.ID]
	isYoung := slices.ContainsFunc(attempts, func(a flinkapi.Attempt) bool { return a.DurationMillis < youth.Milliseconds() })
	if time.Since(meter.listedAt) >= listingPause || (len(meter.pending) == 0 && isYoung) {
		// The job is measured without these, if a proxy hides the list.
		if listed, _ := m.client.MetricNames(ctx, m.job.id, vertex.ID); len(listed) > 0 {
			meter.take(listed)
		}
	}
	m.sources[vertex.ID], vertex.Partitions = meter, meter.partitions
	if len(m.graph.Vertices) > 1 {
		return nil
	}
	if len(meter.recordsOut) == 0 || len(attempts) > maxReadOneByOne {
		vertex.HasNoRecordCount = true
		return nil
	}
	return m.countRecords(ctx, vertex.ID, meter.recordsOut[0], attempts)
}

// take keeps the metrics of the operators whose names Flink starts with "Source: ".
func (s *sourceMeter) take(listed []string) {
	listed = slices.DeleteFunc(listed, func(name string) bool { return !strings.HasPrefix(name, "Source_") || len(name) > maxMetricName })
	slices.Sort(listed)
	endingIn := func(suffix string) (names []string) {
		for _, name := range listed {
			if strings.HasSuffix(name, suffix) && len(names) < maxGauges {
				names = append(names, name)
			}
		}
		return names
	}
	s.recordsIn, s.recordsOut = endingIn(".numRecordsIn"), endingIn(".numRecordsOut")
	s.pending, s.eventLag = endingIn(".pendingRecords"), endingIn(".currentEmitEventTimeLag")
	s.partitions = len(slices.DeleteFunc(listed, func(name string) bool { return !partitionMetric.MatchString(name) }))
	s.listedAt = time.Now()
}

// readBacklog takes the subtasks' clocks in the same call as the gauges, since Flink does not say when it fetched them.
// A source whose own figures are missing or stale has no backlog either.
func (m *measurement) readBacklog(ctx context.Context, vertex *fleet.Vertex, attempts []flinkapi.Attempt) {
	meter := m.sources[vertex.ID]
	defer func() { m.sources[vertex.ID] = meter }()
	hasGauges := len(meter.pending)+len(meter.eventLag) > 0 && len(meter.recordsIn)+len(meter.recordsOut) > 0
	if !hasGauges || vertex.Halted != nil || len(attempts) == 0 {
		return
	}
	names := slices.Concat(meter.recordsIn, meter.recordsOut, meter.pending, meter.eventLag, []string{busyMetric, idleMetric, backPressuredMetric})
	sums, err := m.client.MetricSums(ctx, m.job.id, vertex.ID, names...)
	if err != nil || len(sums) == 0 {
		meter.listedAt = meter.listedAt.Add(-listingPause / 4) // One of the names may be gone, so it is listed again soon.
		return
	}
	meter.flow = meter.flow.with(meter.countsOf(sums, vertex, attempts))
	if len(vertex.Subtasks) > 0 {
		vertex.Backlog = meter.flow.backlog(effortOf(vertex))
	}
}

func (s *sourceMeter) countsOf(sums flinkapi.Metrics, vertex *fleet.Vertex, attempts []flinkapi.Attempt) flowCounts {
	total := func(names []string) (sum float64) {
		for _, name := range names {
			sum += sums[name]
		}
		return sum
	}
	counts := flowCounts{read: cmp.Or(total(s.recordsIn), total(s.recordsOut)), pending: -1, lagSeconds: -1}
	for _, attempt := range attempts {
		counts.ageMillis = max(counts.ageMillis, float64(attempt.DurationMillis))
	}
	counts.millis = counts.ageMillis
	if _, hasClock := sums[busyMetric]; hasClock {
		counts.millis = total([]string{busyMetric, idleMetric, backPressuredMetric}) / float64(len(attempts))
	}
	if slices.ContainsFunc(s.pending, func(name string) bool { _, isGiven := sums[name]; return isGiven }) {
		counts.pending = total(s.pending)
	}
	// A subtask with no partition has read nothing, and has -1.
	if readers := min(len(attempts), cmp.Or(vertex.Partitions, len(attempts))) * len(s.eventLag); total(s.eventLag) > 0 {
		counts.lagSeconds = total(s.eventLag) / 1000 / float64(readers)
	}
	return counts
}

// effortOf goes by the source's busiest subtask. Flink credits idle time in steps, so a little of it counts as none.
func effortOf(source *fleet.Vertex) (most effort) {
	const nearlyAlways = 0.85
	for _, s := range source.Subtasks {
		switch {
		case s.Busy+s.BackPressured < nearlyAlways:
		case source.Partitions > 0 || s.BackPressured >= nearlyAlways: // Kafka is polled on another thread.
			return neverOutOfRecords
		default:
			most = neverIdle
		}
	}
	return most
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
