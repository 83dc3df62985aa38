package diagnosis

import (
	"fmt"
	"math"

	"slotwise/internal/fleet"
)

const (
	// With no backlog to go by, a job is held back if a subtask is this back-pressured, or never idle, or a source is saturated.
	obstructed, neverIdle, saturated = 0.25, 0.99, 0.9
	// A backlog grows if it gains this share of what is read, and is more than a burst leaves for a moment.
	minGrowth, burstSeconds = 0.05, 2
	// A job with more seconds of input than this to read is behind. One that needs over longestCatchUp for them is held back.
	behindSeconds, longestCatchUp = 10, 3600
	// An idle job on a quiet topic may show fewRecords for a moment, which would pass for minutes of its input.
	fewRecords = 1000
)

// symptoms sum up a job's figures.
type symptoms struct {
	mostBusySource, mostBackPressured float64
	// hasBusyTimes is set if the busy time of any subtask is known, and hasLegacySource if Flink lacks that of any.
	hasBusyTimes, hasLegacySource bool
	// mostBusyInside is over the subtasks that are no sources.
	mostBusyInside float64
	throughput     float64
	backlog        *fleet.Backlog
	// hasSourceWithoutBacklog is set if the backlog can't speak for the whole job.
	hasSourceWithoutBacklog bool
	// unmeasured names a subtask that runs and has no figures, if there is one.
	unmeasured string
}

func symptomsOf(figures fleet.JobFigures) symptoms {
	found := symptoms{throughput: fleet.Throughput(figures.Vertices), backlog: figures.Backlog}
	for _, vertex := range figures.Vertices {
		if absent := vertex.Unmeasured; absent != nil && !figures.IsBatch {
			found.unmeasured = fmt.Sprintf("Flink gives no metrics of subtask %d of %q, on the TaskManager %s", absent.Index, vertex.Name, absent.TaskManager)
		}
		if vertex.IsSource && vertex.Backlog == nil && len(vertex.Subtasks) > 0 {
			found.hasSourceWithoutBacklog = true
		}
		for _, s := range vertex.Subtasks {
			found.hasBusyTimes = found.hasBusyTimes || s.IsBusyKnown()
			found.hasLegacySource = found.hasLegacySource || s.IsLegacySource
			found.mostBackPressured = max(found.mostBackPressured, s.BackPressured)
			if vertex.IsSource {
				found.mostBusySource = max(found.mostBusySource, s.Busy)
			} else {
				found.mostBusyInside = max(found.mostBusyInside, s.Busy)
			}
		}
	}
	return found
}

func (s symptoms) mostBusy() float64 { return max(s.mostBusySource, s.mostBusyInside) }

// read is what the sources read in a second, which an operator that is chained to them may multiply or filter.
func (s symptoms) read() float64 {
	if s.backlog == nil || s.backlog.Read == nil {
		return s.throughput
	}
	return *s.backlog.Read
}

// lagSeconds goes by what is read while the input's rate is not known. It is 0 with no backlog.
func (s symptoms) lagSeconds() float64 {
	switch {
	case s.backlog == nil || s.backlog.Records == 0:
		return 0
	case s.backlog.Records < fewRecords && s.mostBusy() < suspect && s.mostBackPressured < obstructed:
		return 0
	case s.backlog.Seconds != nil:
		return *s.backlog.Seconds
	}
	return s.backlog.Records / s.read()
}

func (s symptoms) lagInWords() string {
	if s.backlog.Seconds == nil {
		return fmt.Sprintf("%.0f records", s.backlog.Records)
	}
	return fmt.Sprintf("%.0f records, or %s of input,", s.backlog.Records, inWords(*s.backlog.Seconds))
}

func (s symptoms) isBehind() bool { return s.lagSeconds() > behindSeconds }

// growth is 0 unless the backlog grows by more than it would by chance.
func (s symptoms) growth() float64 {
	if s.backlog == nil || s.backlog.Growth == nil || *s.backlog.Growth <= minGrowth*s.read() {
		return 0
	}
	return *s.backlog.Growth
}

// secondsLeft is infinite unless the backlog falls by more than it would by chance.
func (s symptoms) secondsLeft() float64 {
	if s.backlog == nil || s.backlog.Growth == nil || *s.backlog.Growth >= -minGrowth*s.read() {
		return math.Inf(1)
	}
	return s.backlog.Records / -*s.backlog.Growth
}

func (s symptoms) isGaining() bool { return s.secondsLeft() <= longestCatchUp }

// isHeldBackInside reports whether something after the sources sets the pace.
func (s symptoms) isHeldBackInside() bool {
	return s.mostBackPressured >= obstructed || s.mostBusyInside >= neverIdle
}

// isHeldBack trusts a backlog over busy times, as windows fire in bursts, and many sources poll in a blocking call.
func (s symptoms) isHeldBack() bool {
	switch {
	case s.backlog == nil:
		return s.isHeldBackInside() || s.mostBusySource >= saturated
	case s.isGaining():
		return false
	case s.isBehind(), s.growth() > 0 && s.lagSeconds() >= burstSeconds:
		return true
	}
	return (s.hasSourceWithoutBacklog || s.backlog.Growth == nil) && s.mostBackPressured >= saturated
}
