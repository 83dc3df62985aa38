package flink

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"slotwise/flinkapi"
	"slotwise/internal/fleet"
)

// see takes the busy time as Flink would write it.
func (m *attemptMeter) see(t *testing.T, seconds int, busy string, idle, records int) (subtask *fleet.Subtask) {
	var attempt flinkapi.Attempt
	const reply = `{"duration":%d,"metrics":{"accumulated-busy-time":%s,"accumulated-idle-time":%d,"write-records":%d}}`
	require.NoError(t, json.Unmarshal(fmt.Appendf(nil, reply, 1000*seconds, busy, idle, records), &attempt))
	*m, subtask = m.after(attempt, true)
	return subtask
}

func TestCountersBecomeRatesOverTheLastWindow(t *testing.T) {
	var meter attemptMeter
	rates := func(s *fleet.Subtask) []float64 { return []float64{s.Busy, s.RecordsPerSecond, s.BestEffort} }
	require.Nil(t, meter.see(t, 1, `"NaN"`, 500, 0), "it is still starting")
	require.Nil(t, meter.see(t, 1, "1e308", 500, 0), "a time that no counter reaches")
	require.Nil(t, meter.see(t, 2, "1000", 1000, 100))
	require.Equal(t, []float64{0.2, 100, 0.002}, rates(meter.see(t, 12, "3000", 9000, 1100)))
	require.Equal(t, []float64{1, 50, 0.002}, rates(meter.see(t, 22, "13000", 9000, 1600)))
	require.Nil(t, meter.see(t, 23, "100", 100, 5), "the counters began anew")
}

func TestABurstHardlyMovesTheUsualRate(t *testing.T) {
	var meter attemptMeter
	meter.see(t, 100, "100000", 0, 4000)
	require.InDelta(t, 40, meter.see(t, 110, "110000", 0, 4400).UsualRecordsPerSecond, 1e-9)
	burst := meter.see(t, 120, "120000", 0, 4400+4700)
	require.InDelta(t, 470, burst.RecordsPerSecond, 1e-9)
	require.Less(t, burst.UsualRecordsPerSecond, 110.0)
}

func TestALegacySourceHasARateThoughItHasNoClock(t *testing.T) {
	var meter attemptMeter
	require.Nil(t, meter.see(t, 995, `"NaN"`, 0, 7), "a fetch from long ago")
	var subtask *fleet.Subtask
	for seconds := 1000; seconds <= 1025; seconds += 5 {
		fetchedAt := seconds / 10 * 10
		subtask = meter.see(t, seconds, `"NaN"`, 0, 200*fetchedAt)
	}
	require.InDelta(t, 200, subtask.RecordsPerSecond, 1e-9)
	require.False(t, subtask.IsBusyKnown())
}

func TestFrozenCountersDoNotPassAsFresh(t *testing.T) {
	var meter attemptMeter
	meter.see(t, 10, "10000", 0, 100)
	require.NotNil(t, meter.see(t, 20, "20000", 0, 200))
	require.NotNil(t, meter.see(t, 50, "20000", 0, 200))
	require.Nil(t, meter.see(t, 100, "20000", 0, 200))
}

func TestASteadyRateLeavesOutTheStart(t *testing.T) {
	var meter attemptMeter
	var steady []float64
	meter.see(t, 10, "10000", 0, 10)
	for seconds := 20; seconds <= 60; seconds += 10 {
		steady = append(steady, meter.see(t, seconds, fmt.Sprint(1000*seconds), 0, 100*(seconds-15)).SteadyRecordsPerSecond)
	}
	require.Equal(t, []float64{0, 0, 0, 0, 100}, steady)
}
