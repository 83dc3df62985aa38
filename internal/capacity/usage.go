package capacity

import (
	"math"
	"time"

	"slotwise/internal/fleet"
	"slotwise/scoring"
)

// TaskManagerCPU is the CPU that a TaskManager uses, with the reading that the figure belongs to.
// The reading is nil if the usage is not known. It takes the first of these that it has:
//
//  1. the reading of the TaskManager's pod;
//  2. the JVM's own figure, if its work has been the same since the node's reading began;
//  3. an estimate from the node's reading.
func (v *View) TaskManagerCPU(tm *fleet.TaskManager) (scoring.Cores, *scoring.Reading) {
	if reading := v.snapshot.PodReading(tm.Location, v.Freshness()); reading != nil {
		return reading.Usage.CPU, reading
	}
	reading := v.Reading(tm.Node)
	// Only polls show when slots were given back, and an estimate is no good without that.
	if reading == nil || tm.Cluster == nil {
		return 0, nil
	}
	if cpu, isKnown := v.jvmCPU(tm); isKnown && isSteadySince(tm, reading.Start()) {
		return cpu, reading
	}
	if cpu, isKnown := v.estimateCPU(tm, *reading); isKnown {
		return cpu, reading
	}
	return 0, nil
}

// MeasuredCPU is 0 unless the TaskManager's pod or its JVM has a figure. An estimate could take a neighbour's CPU for its own.
func (v *View) MeasuredCPU(tm *fleet.TaskManager) scoring.Cores {
	if reading := v.snapshot.PodReading(tm.Location, v.Freshness()); reading != nil {
		return reading.Usage.CPU
	}
	cpu, _ := v.jvmCPU(tm)
	return cpu
}

// jvmCPU is the newest figure that the TaskManager has given for any of its jobs.
func (v *View) jvmCPU(tm *fleet.TaskManager) (cpu scoring.Cores, isKnown bool) {
	newest := v.now.Add(-v.settings.MaxReadingAge())
	for id := range tm.SlotsByJob {
		figures := tm.Cluster.Jobs[id].Figures
		if figure, isGiven := figures.JVMCPU[tm.ID]; isGiven && figures.At.After(newest) {
			cpu, isKnown = figure, true
			newest = figures.At
			// Without the probe it is a share of the quota, times the cores that the JVM sees, which are the quota rounded up.
			if _, isProbed := figures.Containers[tm.ID]; !isProbed && tm.Pod != nil && tm.Pod.CPULimit > 0 {
				cpu *= tm.Pod.CPULimit / scoring.Cores(math.Ceil(float64(tm.Pod.CPULimit)))
			}
		}
	}
	return cpu, isKnown
}

// estimateCPU shares out what the node's usage has risen by since Flink last had no work there. A
// neighbour that started later is part of that rise, so a slot is charged at most the setting slotCpu.
// If the node has not been seen without Flink's work, nothing tells that work from a neighbour's.
func (v *View) estimateCPU(tm *fleet.TaskManager, reading scoring.Reading) (cpu scoring.Cores, isKnown bool) {
	own := tm.Occupancy.During(reading)
	node := v.snapshot.Node(tm.Node)
	if own == 0 || node.CPUWithoutFlink == nil {
		return 0, own == 0
	}
	rise := max(0, reading.Usage.CPU-*node.CPUWithoutFlink)
	slotCPU := rise / scoring.Cores(max(own, node.SlotsDuring(reading, tm.Cluster.Namespace)))
	return min(min(slotCPU, v.settings.SlotCPU)*scoring.Cores(own), v.mostCPUOf(tm, reading)), true
}

// mostCPUOf is infinite unless all jobs of the TaskManager are nearly idle. Their CPU is not read, and their busy time bounds it.
func (v *View) mostCPUOf(tm *fleet.TaskManager, reading scoring.Reading) (most scoring.Cores) {
	// The JVM's other threads may use as much again.
	const cpuOfBusyTime = 2
	unbounded := scoring.Cores(math.Inf(1))
	if !isSteadySince(tm, reading.Start()) {
		return unbounded
	}
	for id := range tm.SlotsByJob {
		figures := tm.Cluster.Jobs[id].Figures
		busy, isCounted := figures.BusyOn(tm.ID)
		if !isCounted || figures.JVMCPU != nil || v.now.Sub(figures.At) > v.settings.MaxReadingAge() {
			return unbounded
		}
		most += scoring.Cores(cpuOfBusyTime * busy)
	}
	return most
}

// SplitByJob divides a TaskManager's usage among its jobs, in proportion to what their slots are
// expected to use. The result is by job id.
func (v *View) SplitByJob(tm *fleet.TaskManager, usage scoring.Cores) map[string]scoring.Cores {
	parts := make(map[string]scoring.Cores, len(tm.SlotsByJob))
	var expected scoring.Cores
	for id, count := range tm.SlotsByJob {
		parts[id] = v.expectedSlotCPU(tm, id) * scoring.Cores(count)
		expected += parts[id]
	}
	for id := range parts {
		parts[id] *= usage / expected
	}
	return parts
}

// expectedSlotCPU goes by what was learned of the job, even if the settings keep that out of orderings.
func (v *View) expectedSlotCPU(tm *fleet.TaskManager, jobID string) scoring.Cores {
	learning := v.settings
	learning.LearnSlotCPU = true
	name := tm.Cluster.Jobs[jobID].Name
	return learning.OptionsFor(name, v.History(name).SlotCPU).SlotCPU
}

// isSteadySince reports whether the TaskManager's slots have been known, and their jobs at work,
// from a moment until its last poll.
func isSteadySince(tm *fleet.TaskManager, moment time.Time) bool {
	if len(tm.SlotsByJob) == 0 || tm.Occupancy[len(tm.Occupancy)-1].At.After(moment) {
		return false
	}
	for id := range tm.SlotsByJob {
		since := tm.Cluster.Jobs[id].RunningSince
		if since.IsZero() || since.After(moment) {
			return false
		}
	}
	return true
}
