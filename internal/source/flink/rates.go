package flink

import (
	"cmp"
	"math"
	"slices"

	"slotwise/flinkapi"
	"slotwise/internal/fleet"
)

const (
	// usualMillis is about how far back a subtask's usual rate of records looks.
	usualMillis = 60_000
	// A source's steady rate spans steadyMillis, and leaves out settlingMillis, in which it fills its buffers and its code is compiled.
	steadyMillis, settlingMillis = 40_000, 20_000
	// frozenMillis is how long counters may stay the same. Flink starts no fetch while the last one hangs.
	frozenMillis = 75_000
)

type attemptID struct {
	vertex          string
	subtask, number int
	beganMillis     int64
}

// attemptMeter turns the counters of one attempt into rates.
type attemptMeter struct {
	history history[counts]
	// settled has a source's records.
	settled history[float64]
	// fetchSeenAt is the attempt's duration when its clock last moved.
	fetchSeenAt int64
	isLegacy    bool
	bestEffort  float64
	// usualRate is as of usualAt, on the history's clock.
	usualRate, usualAt float64
	lastChange         recordCount
}

type counts struct{ records, busyMillis, backPressuredMillis float64 }

// after returns no subtask until the counters span a window, nor while they are frozen.
func (m attemptMeter) after(attempt flinkapi.Attempt, isSource bool) (attemptMeter, *fleet.Subtask) {
	m = m.count(attempt, isSource)
	first, last, window := m.history.span()
	if window == 0 || (!m.isLegacy && attempt.DurationMillis-m.fetchSeenAt > frozenMillis) {
		return m, nil
	}
	share := func(millis float64) float64 { return asShare(millis / window) }
	now := m.history[len(m.history)-1].millis
	subtask := fleet.Subtask{
		Index: attempt.Index, TaskManager: attempt.TaskManagerID, AgeSeconds: now / 1000, IsLegacySource: m.isLegacy,
		Busy:             share(last.busyMillis - first.busyMillis),
		BackPressured:    share(last.backPressuredMillis - first.backPressuredMillis),
		RecordsPerSecond: max(0, last.records-first.records) * 1000 / window,
	}
	if isSource && now >= settlingMillis {
		m.settled = slices.Clone(m.settled).with(now, last.records, steadyMillis)
		if before, after, millis := m.settled.span(); millis >= steadyMillis {
			subtask.SteadyRecordsPerSecond = (after - before) * 1000 / millis
		}
	}
	if m.usualAt == 0 || now < m.usualAt {
		m.usualRate = max(0, last.records) * 1000 / now
	} else {
		m.usualRate += (subtask.RecordsPerSecond - m.usualRate) * (1 - math.Exp((m.usualAt-now)/usualMillis))
	}
	m.usualAt = now
	subtask.UsualRecordsPerSecond = m.usualRate
	if !m.isLegacy {
		m.bestEffort = min(subtask.Effort(), cmp.Or(m.bestEffort, math.Inf(1)))
		subtask.BestEffort = m.bestEffort
	}
	return m, &subtask
}

// count goes by the attempt's own clock, which is the sum of its busy, idle and back-pressured time.
func (m attemptMeter) count(attempt flinkapi.Attempt, isSource bool) attemptMeter {
	counters := attempt.Counters
	counted := counts{
		records:             float64(cmp.Or(counters.ReadRecords, counters.WrittenRecords)),
		backPressuredMillis: float64(counters.BackPressuredMillis),
	}
	m.history = slices.Clone(m.history)
	switch {
	case counters.Millis() > 0:
		if m.isLegacy {
			m = attemptMeter{lastChange: m.lastChange} // It was only starting.
		}
		if len(m.history) == 0 || m.history[len(m.history)-1].millis != counters.Millis() {
			m.fetchSeenAt = attempt.DurationMillis
		}
		counted.busyMillis = float64(counters.BusyMillis)
		m.history = m.history.with(counters.Millis(), counted, minWindowMillis)
	case !isSource || !math.IsNaN(float64(counters.BusyMillis)) || math.IsNaN(counted.backPressuredMillis):
	case !m.isLegacy:
		// These first counters may be from a fetch long ago, so they are not kept.
		m = attemptMeter{isLegacy: true, lastChange: m.lastChange}
	case attempt.DurationMillis > 0:
		m.history = m.history.withSeen(float64(attempt.DurationMillis), counted)
	}
	return m
}
