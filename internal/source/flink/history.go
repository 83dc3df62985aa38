package flink

import "slices"

// Flink's own rates are means of a minute. Differences of its counters show a change sooner.
const minWindowMillis = 10_000

// history holds samples of counters, oldest first.
type history[Counters comparable] []sample[Counters]

type sample[Counters comparable] struct {
	millis   float64
	counters Counters
}

// with takes counters and the time at which Flink fetched them. It keeps the newest sample that is a window old.
func (h history[Counters]) with(millis float64, counters Counters, windowMillis float64) history[Counters] {
	// Samples that are ahead of the newest belong to the previous attempt.
	h = slices.DeleteFunc(h, func(s sample[Counters]) bool { return s.millis >= millis })
	h = append(h, sample[Counters]{millis, counters})
	for len(h) > 1 && millis-h[1].millis >= windowMillis {
		h = slices.Delete(h, 0, 1)
	}
	return h
}

// withSeen takes counters whose fetch has no time. They are dated when a poll first sees them, which
// is off by up to a poll, so the window is longer.
func (h history[Counters]) withSeen(nowMillis float64, counters Counters) history[Counters] {
	// After stillMillis, Flink must have fetched again, and found no change.
	const stillMillis, windowMillis = 20_000, 40_000
	if last := len(h) - 1; last >= 0 && h[last].counters == counters && nowMillis-h[last].millis < stillMillis {
		return h
	}
	return h.with(nowMillis, counters, windowMillis)
}

// span has the ends of the window. Its length is 0 until the window is long enough.
func (h history[Counters]) span() (first, last Counters, millis float64) {
	if len(h) == 0 || h[len(h)-1].millis-h[0].millis < minWindowMillis {
		return first, last, 0
	}
	return h[0].counters, h[len(h)-1].counters, h[len(h)-1].millis - h[0].millis
}
