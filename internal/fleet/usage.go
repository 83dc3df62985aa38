package fleet

import (
	"time"

	"slotwise/scoring"
	"slotwise/slots"
)

// MeasuredCPU is the usage of a TaskManager's pod, if it is a pod and has a valid reading.
func (s *Snapshot) MeasuredCPU(at Location, f Freshness) (scoring.Cores, bool) {
	node := s.nodes[at.Node]
	if at.Pod == nil || node == nil {
		return 0, false
	}
	reading := s.podReadings[at.Pod.PodName]
	if reading.Check(s.podReadingsAt, node.Capacity) != nil || reading.CheckAge(f.Now, f.MaxAge) != nil {
		return 0, false
	}
	return reading.Usage.CPU, true
}

// EstimatedCPU stands in for the usage of slots that no source measures, as under node_exporter.
// It is their share of the node's rise since Flink last had no work there, so that a neighbour's
// load is not put down to Flink, and at most slotCPU each.
func (n *Node) EstimatedCPU(slotCount int, slotCPU scoring.Cores) scoring.Cores {
	if n.Reading == nil {
		return 0
	}
	all := max(n.slotsDuring(*n.Reading), slotCount)
	if all == 0 {
		return 0
	}
	rise := max(0, n.Reading.Usage.CPU-n.backgroundCPU)
	return min(rise/scoring.Cores(all), slotCPU) * scoring.Cores(slotCount)
}

func (n *Node) slotsDuring(reading scoring.Reading) int {
	total := 0
	for _, tm := range n.TaskManagers {
		total += tm.Occupancy.During(reading)
	}
	return total
}

// TaskManagerCPU is a polled TaskManager's usage: measured, or else estimated. It also returns the
// reading that the figure comes from, which is nil if there is none.
func (s *Snapshot) TaskManagerCPU(tm *TaskManager, f Freshness) (scoring.Cores, *scoring.Reading) {
	if cpu, measured := s.MeasuredCPU(tm.Location, f); measured {
		return cpu, new(s.podReadings[tm.Pod.PodName])
	}
	node := s.nodes[tm.Node]
	if node == nil || node.CheckReading(f) != nil {
		return 0, nil
	}
	return node.EstimatedCPU(tm.Occupancy.During(*node.Reading), slots.MaxSlotCPU), node.Reading
}

// SteadySince reports whether the TaskManager's slots have been known, and their jobs at work,
// from a moment until its last poll.
func (tm *TaskManager) SteadySince(moment time.Time) bool {
	if len(tm.SlotsByJob) == 0 || tm.Occupancy[len(tm.Occupancy)-1].At.After(moment) {
		return false
	}
	for id := range tm.SlotsByJob {
		if since := tm.Cluster.Jobs[id].RunningSince; since.IsZero() || since.After(moment) {
			return false
		}
	}
	return true
}
