package moves

import (
	"cmp"
	"slices"

	"slotwise/internal/capacity"
	"slotwise/internal/protocol"
)

// scaleDownOrder returns nil unless Slotwise places the cluster's slots.
func (v *view) scaleDownOrder() *protocol.ScaleDownOrder {
	if v.Polled() == nil || v.standsAside() != "" {
		return nil
	}
	taskManagers := map[string][]string{}
	var nodes []string
	for _, tm := range v.Polled().TaskManagers {
		if taskManagers[tm.Place()] == nil {
			nodes = append(nodes, tm.Place())
		}
		taskManagers[tm.Place()] = append(taskManagers[tm.Place()], tm.ID)
	}
	slices.SortFunc(nodes, v.worstFirst(nodes))
	order := &protocol.ScaleDownOrder{WorstFirst: []string{}, Leave: []string{}}
	for _, node := range nodes {
		order.WorstFirst = append(order.WorstFirst, taskManagers[node]...)
		// A node that the cluster keeps busy by itself is as good as any.
		isHotFromOthers := v.IsHot(node) && v.othersShare(node) > v.CPUShare(node)/2
		if v.isClosed(node) || v.IsSlow(node) || isHotFromOthers {
			order.Leave = append(order.Leave, taskManagers[node]...)
		}
	}
	return order
}

func (v *view) isClosed(node string) bool { return v.Filter(node).Cause != capacity.Passed }

// worstFirst compares some nodes by [view.roomOn].
func (v *view) worstFirst(nodes []string) func(a, b string) int {
	room := v.roomOn(nodes)
	return func(a, b string) int { return cmp.Or(cmp.Compare(room[a], room[b]), cmp.Compare(a, b)) }
}

// roomOn is the share of its CPU that other work leaves the cluster on each node, times its speed.
// It is below 0 for one that may take no work.
func (v *view) roomOn(nodes []string) map[string]float64 {
	const closed = -1
	room := v.SpeedsOf(nodes)
	for node := range room {
		room[node] *= max(0, 1-v.othersShare(node))
		if v.isClosed(node) {
			room[node] = closed
		}
	}
	return room
}

// othersShare is the share of a node's CPU that is used, apart from the cluster's own TaskManagers.
func (v *view) othersShare(name string) float64 {
	share := v.CPUShare(name)
	if share == 0 {
		return 0
	}
	node := v.Snapshot.Node(name)
	for _, tm := range node.TaskManagers {
		if tm.Cluster.Name == v.Cluster {
			share -= float64(v.MeasuredCPU(tm) / node.Allocatable.CPU)
		}
	}
	return max(0, share)
}
