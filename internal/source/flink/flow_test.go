package flink

import (
	"testing"

	"github.com/stretchr/testify/require"

	"slotwise/flinkapi"
	"slotwise/internal/fleet"
)

// see takes a fetch that is so many seconds into the attempt.
func (f *flow) see(seconds, read, pending, lagSeconds float64, spent effort) *fleet.Backlog {
	*f = f.with(flowCounts{millis: 1000 * seconds, ageMillis: 1000 * (seconds + 5), read: read, pending: pending, lagSeconds: lagSeconds})
	return f.backlog(spent)
}

func TestABacklogsGrowthIsUnknownUntilItHasBeenFollowed(t *testing.T) {
	var f flow
	require.Nil(t, f.see(1, 0, -1, -1, neverIdle))
	require.Equal(t, &fleet.Backlog{Records: 90_000}, f.see(11, 1000, 90_000, -1, neverIdle), "a gauge's first figure is no growth")
	backlog := f.see(21, 11_000, 130_000, -1, neverIdle)
	require.Equal(t, []float64{4000, 1000, 5000, 26}, []float64{*backlog.Growth, *backlog.Read, *backlog.Input, *backlog.Seconds})
}

func TestEventTimeShowsWhatTheConsumerHasBuffered(t *testing.T) {
	for _, pending := range []float64{973, -1} {
		var f flow
		var backlog *fleet.Backlog
		// Records arrive five minutes late. At first the job is level, and then it reads 1,000 of 1,250 in a second.
		for seconds := 10.0; seconds <= 30; seconds += 10 {
			backlog = f.see(seconds, 1000*seconds, min(0, pending), 300, oftenIdle)
		}
		require.True(t, backlog == nil || backlog.Records == 0)
		for seconds := 40.0; seconds <= 100; seconds += 10 {
			backlog = f.see(seconds, 1000*seconds, pending, 300+0.2*(seconds-30), neverIdle)
		}
		require.InDelta(t, 1250, *backlog.Input, 1)
		require.InDelta(t, 250*70, backlog.Records, 10)
	}
}

func TestABacklogFromBeforeARestartIsNotBelieved(t *testing.T) {
	var f flow
	f.see(500, 500_000, 12, -1, oftenIdle)
	f = f.with(flowCounts{millis: 500_000, ageMillis: 2000, read: 500_000, pending: 12, lagSeconds: -1})
	require.Nil(t, f.backlog(neverIdle), "all figures are the last attempt's")
	require.Nil(t, f.see(8, 900, 12, -1, neverIdle), "only the gauge is")
	require.InDelta(t, 598_000, f.see(18, 9000, 598_000, -1, neverIdle).Records, 0)
}

func TestAllOfASourcesGaugesCount(t *testing.T) {
	var meter sourceMeter
	meter.take([]string{
		"Source__in.east.pendingRecords", "Source__in.west.pendingRecords", "Source__in.numRecordsIn", "Filter.numRecordsIn",
		"Source__in.KafkaSourceReader.topic.a.partition.0.currentOffset", "Source__in.KafkaSourceReader.topic.a.partition.1.currentOffset",
	})
	sums := flinkapi.Metrics{"Source__in.east.pendingRecords": 3, "Source__in.west.pendingRecords": 4, "Source__in.numRecordsIn": 50}
	counts := meter.countsOf(sums, &fleet.Vertex{}, make([]flinkapi.Attempt, 1))
	require.Equal(t, []any{7.0, 50.0, 2}, []any{counts.pending, counts.read, meter.partitions})
}

func TestAMoveIsNoFailure(t *testing.T) {
	failures := failuresOf([]flinkapi.Failure{
		{AtMillis: 9, Stacktrace: "java.lang.Exception: Slotwise moves the job: 1\n\tat x"}, {AtMillis: 5, Stacktrace: "java.io.IOException: no\n\tat y"},
	})
	require.Len(t, failures.Times, 1)
	require.Equal(t, "java.io.IOException: no", failures.LastCause)
}

func TestALagOfEventTimeThatGrowsIsABacklogThoughTheSourceIsOftenIdle(t *testing.T) {
	var f flow
	var backlog *fleet.Backlog
	for seconds := 10.0; seconds <= 100; seconds += 10 {
		backlog = f.see(seconds, 1000*seconds, -1, seconds/2, oftenIdle)
	}
	require.InDelta(t, 1000, *backlog.Growth, 1)
}

func TestRecordsThatAreStampedAsTheyAreReadHideNoBacklog(t *testing.T) {
	var withGauge, without flow
	withGauge.see(10, 10_000, 0, 0.01, oftenIdle)
	var backlog *fleet.Backlog
	for seconds := 20.0; seconds <= 60; seconds += 10 {
		backlog = withGauge.see(seconds, 1000*seconds, 500*(seconds-10), 0.01, neverIdle)
		require.Nil(t, without.see(seconds, 1000*seconds, -1, 0.01, neverIdle))
	}
	require.InDelta(t, 1500, *backlog.Input, 1)
}

func TestAStuckSourceHasABacklogThoughItsGaugesStandStill(t *testing.T) {
	for spent, wanted := range map[effort]float64{neverOutOfRecords: 30_000, neverIdle: 0, oftenIdle: 0} {
		var f flow
		f.see(10, 10_000, 0, 0.1, oftenIdle)
		f.see(20, 20_000, 0, 0.1, oftenIdle)
		var backlog *fleet.Backlog
		for seconds := 30.0; seconds <= 60; seconds += 10 {
			backlog = f.see(seconds, 21_000, 0, 0.1, spent)
		}
		require.InDelta(t, wanted, backlog.Records, 1)
		require.True(t, backlog.IsStill)
	}
}

func TestACatchUpThatIsOverDoesNotHideARisingInput(t *testing.T) {
	var f flow
	f.see(10, 50_000, 40_000, -1, neverIdle)
	f.see(20, 100_000, 20_000, -1, neverIdle)
	f.see(30, 150_000, 0, -1, neverIdle)
	require.InDelta(t, 1000, *f.see(40, 200_000, 10_000, -1, neverIdle).Growth, 1)
}

func TestOneLateRecordDoesNotRaiseABacklogThatFalls(t *testing.T) {
	var f flow
	// The input is 1,000 a second, and the consumer holds 5,000 records.
	f.see(10, 30_000, 100_000, 105, neverIdle)
	f.see(20, 60_000, 80_000, 85, neverIdle)
	f.leastLag, f.hasLeastLag = 0, true
	require.InDelta(t, 65_000, f.see(30, 90_000, 60_000, 80, neverIdle).Records, 10_000)
}

func TestAnInputFromBeforeARestartDoesNotSwellTheBacklog(t *testing.T) {
	var f flow
	f.see(500, 500_000, 0, 0.1, oftenIdle)
	f.see(510, 600_000, 0, 0.1, oftenIdle)
	require.InDelta(t, 60_000, f.see(18, 9000, 60_000, 60, neverOutOfRecords).Records, 0)
}

func TestAJobThatWasLevelOnlyBetweenTwoFetchesIsSeenToFallBehind(t *testing.T) {
	var f flow
	f.leastLag, f.hasLeastLag = 0, true
	for i, pending := range []float64{55_000, 35_000, 15_000, 0} {
		f.see(10*float64(i+1), 30_000*float64(i+1), pending, 64-20*float64(i), neverOutOfRecords)
	}
	backlog := f.see(50, 150_000, 20_000, 8, neverOutOfRecords)
	require.Positive(t, *backlog.Growth)
	require.GreaterOrEqual(t, backlog.Records, 20_000.0)
}
