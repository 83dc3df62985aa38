package plan

import (
	"cmp"
	"slices"

	"slotwise/internal/capacity"
	"slotwise/slots"
)

// Refusal says why a node may take none of a job's slots, or returns "". A drain accepts a node with no reading, as the job has to go somewhere.
func Refusal(v *capacity.View, node string, isDrain bool) string {
	switch assessment := v.Assess(node, false); {
	case assessment.State == slots.Unavailable:
		return "is " + assessment.Reason
	case assessment.State == slots.Gated, assessment.State == slots.Unknown && !isDrain:
		return "has " + assessment.Reason
	}
	return ""
}

// WorstFirst sorts nodes in place by [RoomOn].
func WorstFirst(v *capacity.View, nodes []string) {
	room := RoomOn(v, nodes)
	slices.SortFunc(nodes, func(a, b string) int { return cmp.Or(cmp.Compare(room[a], room[b]), cmp.Compare(a, b)) })
}

// RoomOn is the cores that other work leaves the cluster on each node, times its speed. It is below 0 for one that may take no work.
func RoomOn(v *capacity.View, nodes []string) map[string]float64 {
	const closed = -1
	room := v.SpeedsOf(nodes)
	for name := range room {
		room[name] *= float64(v.Node(name).Allocatable.CPU) * max(0, 1-OthersShare(v, name))
		if v.Filter(name).Cause != capacity.Passed {
			room[name] = closed
		}
	}
	return room
}

// OthersShare is the share of a node's CPU that is used, apart from the cluster's own TaskManagers.
func OthersShare(v *capacity.View, name string) float64 {
	share := v.CPUShare(name)
	if share == 0 {
		return 0
	}
	node := v.Snapshot().Node(name)
	for _, tm := range node.TaskManagers {
		if tm.Cluster.Name == v.Cluster() {
			share -= float64(v.MeasuredCPU(tm) / node.Allocatable.CPU)
		}
	}
	return max(0, share)
}
