package flink

import (
	"cmp"
	"math"
	"slices"

	"slotwise/internal/fleet"
)

const (
	// Kafka's consumer learns a partition's end only when it has worked off what it fetched, so rates need a long span.
	flowSpanMillis = 60_000
	// longestBuffer is the most seconds of input that a consumer is taken to hold, which pendingRecords misses.
	longestBuffer = 30
	// A source with less than this many seconds to read is level with its input.
	levelSeconds = 1
	// slowestPace is the least share of the clock's pace that tells a change of event time from none.
	slowestPace = 0.05
	// A lag that rises at so many fetches in a row is no chance of late records.
	steadyRises = 5
)

// flowCounts are sums over a source's subtasks, at one of Flink's fetches.
type flowCounts struct {
	// millis is the time of the fetch, by the subtasks' own clocks. ageMillis is their age at the call, which is later.
	millis, ageMillis float64
	read              float64
	// pending and lagSeconds, which is that of event time, are negative if they are not given.
	pending, lagSeconds float64
}

// flow turns a source's counts into its backlog and the rate of its input.
type flow struct {
	// fetches are oldest first.
	fetches []flowCounts
	// leastLag is the lag of event time with nothing left to read, which is how late records arrive.
	leastLag    float64
	hasLeastLag bool
	// rises counts the latest fetches in a row at which that lag rose, and no faster than time passes.
	rises int
	// levelMillis is the time of the last fetch at which the source was level with its input.
	levelMillis float64
	// lingering is pendingRecords from before a restart, which Flink shows until the new consumer has its own.
	lingering float64
	// lastInput is from the last time that the source read something.
	lastInput float64
	// easyInput is from the last time that it was also idle now and then, and stillMillis is how long it has read nothing.
	easyInput, stillMillis float64
}

func (f flow) with(counts flowCounts) flow {
	const clockSlackMillis = 5000
	isOfAnEarlierAttempt := counts.millis > counts.ageMillis+clockSlackMillis
	if len(f.fetches) > 0 {
		last := f.fetches[len(f.fetches)-1]
		if counts.millis == last.millis && !isOfAnEarlierAttempt {
			return f
		}
		if isOfAnEarlierAttempt || counts.millis < last.millis || counts.read < last.read {
			f.fetches, f.lingering, f.levelMillis = nil, last.pending, 0
		}
		f.stillMillis += counts.millis - last.millis
		if counts.read != last.read {
			f.stillMillis = 0
		}
		f.rises++
		if rise := 1000 * (counts.lagSeconds - last.lagSeconds) / (counts.millis - last.millis); rise < slowestPace || rise > 1 {
			f.rises = 0
		}
	}
	if isOfAnEarlierAttempt {
		return f
	}
	if counts.pending == f.lingering && f.lingering > 0 {
		counts.pending = -1
	}
	f.fetches = append(slices.Clip(f.fetches), counts)
	f.levelMillis = max(f.levelMillis, f.turnedAt())
	for len(f.fetches) > 2 && f.mayBeginAt(f.fetches[1], counts) {
		f.fetches = f.fetches[1:]
	}
	return f
}

// turnedAt is the fetch at which a catch-up was all but over, if the backlog has clearly risen since. The job may
// have been level only between two fetches. It is 0 if there is none.
func (f *flow) turnedAt() (millis float64) {
	const clearRiseSeconds = 2
	sizeOf := func(counts flowCounts) float64 { return max(counts.pending, f.lagOf(counts)*f.lastInput) }
	lowest := slices.MinFunc(f.fetches, func(a, b flowCounts) int { return cmp.Compare(sizeOf(a), sizeOf(b)) })
	wasFetchedWhole := lowest.pending >= 0 && lowest.pending <= levelSeconds*f.lastInput
	if wasFetchedWhole && sizeOf(f.fetches[len(f.fetches)-1]) > sizeOf(lowest)+clearRiseSeconds*f.lastInput {
		return lowest.millis
	}
	return 0
}

// mayBeginAt lets the rates begin where the job was last level, so that they soon show an input that has risen.
func (f *flow) mayBeginAt(first, last flowCounts) bool {
	span := last.millis - first.millis
	return span >= flowSpanMillis || (first.millis <= f.levelMillis && span >= minWindowMillis)
}

// effort is how a source has spent its time lately.
type effort int

const (
	oftenIdle effort = iota
	// neverIdle may also be a source that waits for input in a blocking call.
	neverIdle
	// neverOutOfRecords is one that would have been idle with no input.
	neverOutOfRecords
)

// backlog is nil if nothing is known.
func (f *flow) backlog(spent effort) *fleet.Backlog {
	if len(f.fetches) == 0 {
		return nil
	}
	last := f.fetches[len(f.fetches)-1]
	isStill := len(f.fetches) > 1 && f.stillMillis > 0
	// A source that is often idle has nothing buffered, however late its records are.
	isLagOurs := spent != oftenIdle || (last.pending < 0 && f.rises >= steadyRises)
	if last.lagSeconds >= 0 && !isLagOurs && f.rises == 0 && last.pending <= levelSeconds*f.lastInput {
		f.leastLag, f.hasLeastLag = last.lagSeconds, true
	}
	read, input, isKnown := f.rates(isLagOurs)
	if read > 0 {
		f.lastInput = input
	}
	if spent == oftenIdle {
		f.easyInput = input
	}
	backlog := &fleet.Backlog{Records: max(0, last.pending)}
	// The gauges of a source that is stuck stand still with it, so its input is taken to have gone on as it was.
	if isStill && spent == neverOutOfRecords {
		f.lastInput = max(f.lastInput, f.easyInput)
		input = f.lastInput
		backlog.Records += input * f.stillMillis / 1000
	}
	// After a restart the last known input may be far off, and the gauge alone is nearer.
	if isLagOurs && (isKnown || last.pending < 0) {
		backlog.Records = max(backlog.Records, f.recordsByEventTime(last, isStill))
	}
	if isKnown && input < read && last.pending >= 0 {
		backlog.Records = min(backlog.Records, last.pending+f.leastBuffered())
	}
	isLevel := backlog.Records <= levelSeconds*f.lastInput
	if isKnown && isLevel {
		f.levelMillis = last.millis
	}
	// Some sources stamp a record as they read it, so event time alone can show a backlog, but not that there is none.
	if last.pending < 0 && isLevel {
		return nil
	}
	if f.lastInput > 0 {
		backlog.Seconds = new(backlog.Records / f.lastInput)
	}
	if isKnown {
		backlog.Read, backlog.Input, backlog.Growth, backlog.IsStill = &read, &input, new(input-read), isStill
	}
	return backlog
}

// recordsByEventTime exceeds pendingRecords by no more than a consumer can hold, unless that gauge stands still with the source.
func (f *flow) recordsByEventTime(last flowCounts, isStill bool) float64 {
	records, most := f.lagOf(last)*f.lastInput, last.pending+longestBuffer*f.lastInput
	switch {
	case last.pending < 0 || isStill || records <= most:
		return records
	case f.hasLeastLag:
		return most
	}
	return 0 // Its records may just arrive that late.
}

// leastBuffered is for a catch-up, in which a consumer's buffers are always full. The lag of event time is that of one
// record, which may be from the partition that is furthest behind.
func (f *flow) leastBuffered() float64 {
	least := math.Inf(1)
	for _, counts := range f.fetches {
		if counts.pending >= 0 && counts.lagSeconds >= 0 && counts.millis > f.levelMillis {
			least = min(least, max(0, f.lagOf(counts)*f.lastInput-counts.pending))
		}
	}
	return least
}

// lagOf is the part of the lag of event time that the job has caused.
func (f *flow) lagOf(counts flowCounts) float64 { return max(0, counts.lagSeconds-f.leastLag) }

// rates are in records a second.
func (f *flow) rates(isLagOurs bool) (read, input float64, isKnown bool) {
	last := f.fetches[len(f.fetches)-1]
	// A gauge's first figure is no growth.
	fetches := slices.DeleteFunc(slices.Clone(f.fetches), func(c flowCounts) bool {
		return (c.pending < 0) != (last.pending < 0) || (c.lagSeconds < 0) != (last.lagSeconds < 0)
	})
	if last.millis-fetches[0].millis < minWindowMillis {
		return 0, 0, false
	}
	read = slope(fetches, func(c flowCounts) float64 { return c.read })
	byPending := max(0, read+slope(fetches, func(c flowCounts) float64 { return c.pending }))
	// Event time passes at this pace at the source's position, and tells the input's rate when those records arrived.
	pace := 1 - slope(fetches, f.lagOf)
	isArrivalTime := last.pending < 0 ||
		(f.hasLeastLag && f.lagOf(last) < 2*longestBuffer && f.lagOf(last)*f.lastInput >= last.pending/2)
	switch {
	case !isLagOurs || last.lagSeconds < 0 || !isArrivalTime:
		return read, byPending, true
	case pace < slowestPace:
		return read, max(byPending, f.lastInput), true
	}
	return read, read / pace, true
}

// slope is by least squares, and by the second.
func slope(fetches []flowCounts, valueOf func(flowCounts) float64) float64 {
	var meanSeconds, covariance, variance float64
	for _, c := range fetches {
		meanSeconds += c.millis / 1000 / float64(len(fetches))
	}
	for _, c := range fetches {
		offset := c.millis/1000 - meanSeconds
		covariance += offset * (valueOf(c) - valueOf(fetches[0]))
		variance += offset * offset
	}
	return covariance / variance
}
