package diagnosis

import (
	"fmt"
	"math"

	"slotwise/internal/fleet"
)

const (
	// skewFactor is how many times its siblings' records make a subtask's data skewed.
	skewFactor = 2
	// A remedy leaves a job this much more than it needs, to work off its backlog.
	margin = 1.25
)

// findCause takes the first suspect with a cause of its own. Failing that, the busiest one is slow by its nature.
func (w *Workload) findCause(job fleet.Job, found symptoms) Diagnosis {
	suspects := w.suspectsOf(job, found)
	busiest := suspects[0]
	if busiest.Busy < suspect {
		return busiest.nothingIsBusy()
	}
	for _, a := range suspects {
		if diagnosis, isFound := a.ownCause(); isFound {
			return diagnosis
		}
	}
	if busiest.isBlocked() {
		return busiest.waiting()
	}
	return busiest.slowOperator()
}

func (a accused) ownCause() (_ Diagnosis, isFound bool) {
	isSlower := a.speed > 0 && a.speed <= 1/SlowFactor
	// Without the probe, a pod at its limit is taken to wait.
	mayWait := a.Thread == nil || a.waitsForCPU()
	switch {
	case a.isSkewed():
		return a.skew(), true
	case isSlower && a.speedByOthers*EqualSpeeds*EqualSpeeds >= 1:
		return a.costlyKeys(), true
	case isSlower && !a.host.IsHot && (a.Thread != nil || !a.host.isAtLimit()):
		return a.slowNode(), true
	case mayWait && a.host.isAtLimit():
		return a.throttled(), true
	case a.host.IsHot && a.Slowdown >= SlowFactor:
		return a.hotNode(), true
	case a.waitsForCPU():
		return a.unexplainedWait(), true
	}
	return Diagnosis{}, false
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

// isSkewed wants more records lately and usually, as a subtask that works off its buffers reads many for a
// moment. If its time for a record is even further from its siblings' than its records are, that is the larger cause.
func (a accused) isSkewed() bool {
	factor := max(skewFactor, a.Slowdown)
	return len(a.vertex.Subtasks) > 1 && a.RecordsPerSecond > 0 && a.Busy >= SlowFactor*a.SiblingBusy &&
		a.RecordsPerSecond >= factor*a.SiblingRecordsPerSecond && a.UsualRecordsPerSecond >= skewFactor*a.siblingUsualRecords
}

// because completes a diagnosis. The finding is a sentence whose subject is the subtask.
func (a accused) because(verdict Verdict, finding, remedy string) Diagnosis {
	diagnosis := Diagnosis{Verdict: verdict, Remedy: remedy, Evidence: &a.Evidence, Inferred: a.Thread == nil}
	diagnosis.Summary = fmt.Sprintf("subtask %d of %q %s", a.Index, a.Vertex, finding)
	if diagnosis.Inferred {
		diagnosis.Summary += " (inferred without the probe)"
	}
	return diagnosis
}

// shortfall is how many times its throughput the job needs, or 0 if no backlog shows that.
func (a accused) shortfall() float64 {
	if a.job.throughput == 0 || a.job.growth() == 0 {
		return 0
	}
	return 1 + a.job.growth()/a.job.throughput
}

func (a accused) skew() Diagnosis {
	var all float64
	for _, s := range a.vertex.Subtasks {
		all += s.RecordsPerSecond
	}
	share, even := a.RecordsPerSecond/all, 1/float64(len(a.vertex.Subtasks))
	return a.because(Skew,
		fmt.Sprintf("gets %.0f%% of its vertex's records, where an even share is %.0f%%", 100*share, 100*even),
		fmt.Sprintf("Spread the keys or the partitions better. With an even share it would be busy %.0f%% of the time.", 100*a.Busy*even/share))
}

func (a accused) costlyKeys() Diagnosis {
	return a.because(Skew,
		fmt.Sprintf("takes %.1f times as long for a record as its siblings, though the rest of its node is not slow", 1/a.speed),
		fmt.Sprintf("Find its costly keys. At its siblings' cost it would be busy %.0f%% of the time.", 100*a.Busy*a.speed))
}

func (a accused) slowNode() Diagnosis {
	load := "which has no valid reading"
	if a.NodeCPU > 0 {
		load = fmt.Sprintf("whose CPU is at only %.0f%%", 100*a.NodeCPU)
	}
	return a.because(SlowNode,
		fmt.Sprintf("takes %.1f times as long for a record on node %s, %s", 1/a.speed, a.Node, load), a.moveAway(1/a.speed))
}

func (a accused) unexplainedWait() Diagnosis {
	return a.because(SlowNode,
		fmt.Sprintf("waits for a core %.0f%% of the time, though neither a limit nor its node's reading accounts for that", 100*a.Thread.Waiting),
		a.moveAway(a.Slowdown))
}

func (a accused) hotNode() Diagnosis {
	return a.because(HotNode,
		fmt.Sprintf("takes %.1f times as long for a record on node %s, whose CPU is at %.0f%%", a.Slowdown, a.Node, 100*a.NodeCPU),
		a.moveAway(a.Slowdown))
}

func (a accused) moveAway(gain float64) string {
	return fmt.Sprintf("Move work off that node. The subtask would be up to %.1f times as fast.", gain)
}

func (a accused) throttled() Diagnosis {
	limit := float64(a.CPULimit)
	finding := fmt.Sprintf("is in a TaskManager that uses %.2f cores of its limit of %.2f", a.host.usage(), limit)
	// With this much, each subtask has a core whenever it wants one.
	wanted := a.host.busy.sum
	if a.Thread != nil {
		finding = fmt.Sprintf("waits for a core %.0f%% of the time, and %s", 100*a.Thread.Waiting, finding)
		wanted = a.host.runnable.sum + max(0, a.host.usage()-a.host.onCPU)
	}
	if shortfall := a.shortfall(); shortfall > 0 {
		wanted = min(wanted, margin*shortfall*limit)
	}
	wanted = math.Ceil(10*max(wanted, margin*limit)) / 10
	return a.because(Throttled, finding, fmt.Sprintf("Raise the TaskManagers' CPU limit to %.1f cores. Another node would not help.", wanted))
}

func (a accused) slowOperator() Diagnosis {
	finding := fmt.Sprintf("is busy %.0f%% of the time, and neither its data nor its node accounts for that", 100*a.Busy)
	if a.Thread != nil {
		finding = fmt.Sprintf("computes %.0f%% of the time, and neither its data nor its node accounts for that", 100*a.Thread.OnCPU)
	}
	now := len(a.vertex.Subtasks)
	effect := "to take twice the records"
	wanted := 2 * now
	if shortfall := a.shortfall(); shortfall > 0 {
		effect = "to work off the backlog"
		wanted = max(now+1, int(math.Ceil(min(margin*shortfall*a.Busy, 1000)*float64(now))))
	}
	return a.because(SlowOperator, finding, fmt.Sprintf("Raise its parallelism from %d to %d %s, or make it cheaper.", now, wanted, effect))
}

func (a accused) waiting() Diagnosis {
	blocked := a.Busy - min(a.Busy, a.host.usage()*a.Busy/a.host.busy.sum)
	if a.Thread != nil {
		blocked = a.Busy - a.Thread.Runnable()
	}
	remedy := "More CPU would not help. Look at what it calls outside Flink"
	if a.RecordsPerSecond > 0 {
		remedy += fmt.Sprintf(", which takes %.3g ms for each record", 1000*blocked/a.RecordsPerSecond)
	}
	return a.because(Waiting, fmt.Sprintf("is blocked %.0f%% of the time, and needs no core meanwhile", 100*blocked), remedy+".")
}

func (a accused) nothingIsBusy() Diagnosis {
	busiest := fmt.Sprintf("no subtask is known to be busy for more than %.0f%% of the time", 100*a.Busy)
	if growth := a.job.growth(); growth > 0 {
		remedy := "Look at the source's own limits, such as its partitions and quotas."
		if a.job.throughput > 0 {
			remedy += fmt.Sprintf(" It reads %.0f records a second, and needs %.0f.", a.job.throughput, a.job.throughput+growth)
		}
		return Diagnosis{
			Verdict: FallingBehind, Evidence: &a.Evidence,
			Summary: fmt.Sprintf("the backlog grows by %.0f records a second, though %s", growth, busiest),
			Remedy:  remedy,
		}
	}
	return Diagnosis{
		Verdict: Waiting, Evidence: &a.Evidence,
		Summary: fmt.Sprintf("a subtask is back-pressured %.0f%% of the time, though %s", 100*a.MostBackPressured, busiest),
		Remedy:  "More CPU would not help. Look at the network, at asynchronous calls and at the alignment of checkpoints.",
	}
}
