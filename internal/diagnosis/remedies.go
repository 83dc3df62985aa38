package diagnosis

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
)

const (
	// A remedy leaves a job this much more than its input needs, to work off its backlog.
	margin = 1.2
	// unknownNeed is for a job whose input is not known.
	unknownNeed = 2
	// mostly is the share of its periods, or of its limit, from which a container counts as using all of it.
	mostly = 0.7
)

// The keys of Flink that remedies change.
const (
	cpuKey, limitFactorKey = "kubernetes.taskmanager.cpu.amount", "kubernetes.taskmanager.cpu.limit-factor"
	overridesKey           = "pipeline.jobvertex-parallelism-overrides"
)

type remedy struct {
	text string
	set  map[string]string
}

func advise(format string, arguments ...any) remedy {
	return remedy{text: fmt.Sprintf(format, arguments...)}
}

// need is how many times as much the job must be able to do. It goes by the input, so a large backlog does not raise it.
func (s symptoms) need() float64 {
	const most = 1000
	if s.backlog == nil || s.backlog.Growth == nil || s.read() == 0 {
		return unknownNeed
	}
	return margin * min(most, 1+s.growth()/s.read())
}

var askTheDoctor = advise("Run slotwise doctor to see why that node has no reading.")

func moveAway(gain float64) remedy {
	return advise("Move work off that node. The subtask would be up to %.1f times as fast.", gain)
}

// hasOtherProcesses is true of a container that is throttled nearly always, while its JVM uses far less than the limit.
func (h *host) hasOtherProcesses() bool {
	return h.Throttled >= mostly && h.usage() < mostly*float64(h.Limit)
}

func (a accused) raiseLimit() remedy {
	limit := float64(a.CPULimit)
	wanted := a.job.need() * limit
	// With this much, each subtask has a core whenever it wants one. A child process may want any amount.
	if usable := a.host.busy.sum + max(0, a.host.usage()-a.host.onCPU); a.Thread != nil && !a.isBlocked() {
		wanted = min(wanted, max(usable, margin*limit))
	}
	wanted = roundedUp(wanted)
	if node := float64(a.host.NodeCores); node > 0 && wanted > node {
		more := a.raiseParallelism(wanted / limit)
		return advise("It needs about %s cores, and its node has %.3g. Give the job more TaskManagers, with fewer slots each "+
			"(taskmanager.numberOfTaskSlots), or with more subtasks. %s", figure(wanted), node, more.text)
	}
	text := fmt.Sprintf("Raise the TaskManagers' CPU limit to %s cores: set ", figure(wanted))
	const elsewhere = ". Another node would not help."
	if request := float64(a.host.Request); request > 0 && request < limit {
		factor := figure(roundedUp(wanted / request))
		return remedy{text + limitFactorKey + " to " + factor + elsewhere, map[string]string{limitFactorKey: factor}}
	}
	text += cpuKey + ", which is spec.taskManager.resource.cpu in a FlinkDeployment"
	return remedy{text + elsewhere, map[string]string{cpuKey: figure(wanted)}}
}

// roundedUp keeps two digits.
func roundedUp(value float64) float64 {
	const roundingError = 1e-9
	step := math.Pow(10, math.Floor(math.Log10(value))-1)
	return step * math.Ceil(value/step-roundingError)
}

func figure(value float64) string {
	return strconv.FormatFloat(math.Round(1000*value)/1000, 'f', -1, 64)
}

const afterTheSource = "Put a rebalance after the source, so that the operators that are chained to it can have more subtasks."

// raiseParallelism wants each subtask to have a factor less work. Key groups and partitions are shared out whole.
func (a accused) raiseParallelism(factor float64) remedy {
	now, most := a.vertex.Parallelism, cmp.Or(a.vertex.MaxParallelism, math.MaxInt32)
	wanted := max(now+1, int(math.Ceil(factor*float64(now))))
	parts := a.vertex.Partitions
	if a.vertex.IsKeyed {
		parts = a.vertex.MaxParallelism
	}
	if parts > 0 {
		held := ceilingOf(parts, now)
		wanted = ceilingOf(parts, max(1, min(held-1, int(float64(held)/factor))))
	}
	switch {
	case a.vertex.Partitions > 0 && now >= a.vertex.Partitions:
		return advise("It has no more partitions than subtasks. %s Or add partitions.", afterTheSource)
	case a.vertex.IsSource && now >= most:
		return advise("This source can't have more subtasks. %s", afterTheSource)
	case now >= most:
		return advise("It is at its maximum parallelism of %d. Make it cheaper, or raise pipeline.max-parallelism, which discards its keyed state.", most)
	}
	wanted = min(wanted, most)
	override := fmt.Sprint(a.vertex.ID, ":", wanted)
	text := fmt.Sprintf("Raise its parallelism from %d to %d, or make it cheaper. Set %s to %s, or raise the whole job's, "+
		"which is spec.job.parallelism in a FlinkDeployment.", now, wanted, overridesKey, override)
	return remedy{text, map[string]string{overridesKey: override}}
}

func ceilingOf(dividend, divisor int) int { return (dividend + divisor - 1) / divisor }

// spread is for a subtask that would be this busy with an even share.
func (a accused) spread(busy float64) remedy {
	even := fmt.Sprintf("With an even share it would be busy %.0f%% of the time.", 100*busy)
	switch partitions := a.vertex.Partitions; {
	case partitions > 0 && partitions < a.vertex.Parallelism:
		return advise("Only %d of the source's %d subtasks can have a partition. %s Or add partitions. %s", partitions, a.vertex.Parallelism, afterTheSource, even)
	case a.vertex.IsSource && partitions == 0 && a.SiblingRecordsPerSecond == 0:
		return advise("A source that reads one log, as of a database, can't be spread. %s", afterTheSource)
	}
	return advise("Spread the keys or the partitions better. %s", even)
}
