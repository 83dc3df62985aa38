package diagnosis

import (
	"slotwise/internal/fleet"
)

const (
	// skewFactor is how many times its siblings' records make a subtask's data skewed.
	skewFactor = 2
	// A subtask that is less busy than this holds nothing back.
	suspect = 0.5
)

// causes are in the order of the second table in docs/diagnosis.md. The first that fits any suspect wins.
var causes = []struct {
	fits    func(accused) bool
	explain func(accused) Diagnosis
}{
	{func(a accused) bool { return a.host.isShortOfMemory() }, accused.shortOfMemory},
	{accused.isSkewed, accused.skew},
	{accused.isSlowWithNoReading, accused.lacksAReading},
	{accused.hasCostlyKeys, accused.costlyKeys},
	{accused.isOnSlowNode, accused.slowNode},
	{accused.isThrottled, accused.throttled},
	{func(a accused) bool { return a.host.IsHot && a.Slowdown >= SlowFactor }, accused.hotNode},
	{accused.waitsForCPU, accused.unexplainedWait},
	{func(a accused) bool { return a.host.FullSidecar != "" }, accused.throttledSidecar},
}

// findCause takes the first suspect with a cause of its own. Failing that, the busiest one is slow by its nature.
func (w *Workload) findCause(job fleet.Job, found symptoms) Diagnosis {
	suspects := w.suspectsOf(job, found)
	busiest := suspects[0]
	for _, a := range suspects {
		for _, cause := range causes {
			if a.Busy >= suspect && cause.fits(a) {
				return cause.explain(a)
			}
		}
	}
	switch {
	case busiest.Busy >= suspect && busiest.isBlocked():
		return busiest.waiting()
	case busiest.Busy >= suspect:
		return busiest.slowOperator()
	case found.unmeasured != "":
		return Diagnosis{Verdict: Unknown, Summary: "the job is held back, but " + found.unmeasured}
	}
	// Subtasks that share a limit take turns, so that none of them is very busy.
	for _, a := range suspects {
		if a.host.isAtLimit() {
			return a.throttled()
		}
	}
	return busiest.nothingIsBusy()
}

// isSkewed wants more records lately and usually, as a subtask that works off its buffers reads many for a
// moment. If its time for a record is even further from its siblings' than its records are, that is the larger cause.
func (a accused) isSkewed() bool {
	factor := max(skewFactor, a.Slowdown)
	return len(a.vertex.Subtasks) > 1 && a.RecordsPerSecond > 0 && a.Busy >= SlowFactor*a.SiblingBusy &&
		a.RecordsPerSecond >= factor*a.SiblingRecordsPerSecond && a.UsualRecordsPerSecond >= skewFactor*a.siblingUsualRecords
}

func (a accused) isSlower() bool { return a.speed > 0 && a.speed <= 1/SlowFactor }

func (a accused) isSlowWithNoReading() bool {
	return a.isSlower() && a.NodeCPU == 0 && !a.host.isAtLimit()
}

func (a accused) hasCostlyKeys() bool {
	return a.isSlower() && a.speedByOthers*EqualSpeeds*EqualSpeeds >= 1
}

// isOnSlowNode needs the probe to tell a slow node from a limit.
func (a accused) isOnSlowNode() bool {
	return a.isSlower() && !a.host.IsHot && (a.Thread != nil || !a.host.isAtLimit())
}

// isThrottled holds whichever thread or process uses the container's CPU, unless the subtask has a whole core itself.
func (a accused) isThrottled() bool {
	return a.host.isAtLimit() && (a.Thread == nil || a.waitsForCPU() || a.isBlocked())
}

func (a accused) waitsForCPU() bool {
	return a.Thread != nil && a.Thread.Waiting >= a.Busy*(1-1/SlowFactor)
}

// isBlocked, without the probe, goes by how little CPU the whole TaskManager uses for its busy time.
func (a accused) isBlocked() bool {
	if a.Thread != nil {
		return a.Thread.Runnable() < a.Busy/2
	}
	return a.host.Usage != nil && !a.host.IsHot && a.host.usage() < a.host.busy.sum/3
}
