package steering

import (
	"cmp"
	"slices"
	"strings"

	"slotwise/internal/capacity"
	"slotwise/internal/record"
	"slotwise/slots"
)

const (
	// maxAvoided keeps the pod's spec small.
	maxAvoided = 200
	// alike is the ratio up to which two nodes count as equally good.
	alike = 1.1
	// autopilotPrefix starts the name of each node there.
	autopilotPrefix = "gk3-"
)

// preferred are the asked node and the next best. With few candidates there are none, as the scheduler then sees the asked one.
func (c *choice) preferred(asked string, shortlist []slots.Node, candidates int) []string {
	if asked == "" || candidates <= maxShortlisted {
		return nil
	}
	names := []string{asked}
	for _, node := range shortlist {
		if node.Name != asked && !c.IsHotOrSlow(node.Name) {
			names = append(names, node.Name)
		}
	}
	return names
}

// avoided are the nodes to stay off if the scheduler passes over the better ones, worst first.
func (c *choice) avoided(asked string) []string {
	var refused, poor []string
	for _, node := range c.Snapshot().Nodes {
		cause := c.Filter(node.Name).Cause
		switch {
		case node.Offer == nil || node.Name == asked:
		case cause == capacity.Unschedulable: // The scheduler refuses such a node by itself.
		case cause != capacity.Passed:
			refused = append(refused, node.Name)
		case asked != "" && c.room[node.Name] > 0 && c.IsHotOrSlow(node.Name):
			poor = append(poor, node.Name)
		}
	}
	slices.SortStableFunc(refused, func(a, b string) int { return cmp.Compare(c.Filter(a).Cause, c.Filter(b).Cause) })
	slices.SortStableFunc(poor, func(a, b string) int { return cmp.Compare(c.CPUShare(b), c.CPUShare(a)) })
	all := slices.Concat(refused, poor)
	return all[:min(len(all), maxAvoided)]
}

// whyNoPreferences is empty unless the pod is better left to the scheduler, which may be packing nodes to save some.
func (c *choice) whyNoPreferences(steering record.Steering, candidates []slots.Node) string {
	couldLandThere := func(name string) bool { return c.room[name] > 0 }
	switch {
	case !slices.ContainsFunc(c.nodes, couldLandThere):
		return "no node has room for the pod, and preferences could keep an autoscaler from adding one"
	case strings.HasPrefix(c.nodes[0], autopilotPrefix):
		return "GKE Autopilot may refuse a pod that prefers a node by its name"
	case c.pod.Weight == 0:
		return "any preference would outweigh the pod's own, whose weights are small or close together"
	case steering.AskedNode == "" || c.servesAMove() || slices.ContainsFunc(steering.Avoided, couldLandThere):
		return ""
	case c.areAlike(candidates):
		return "the pod would get the same CPU on each node"
	}
	return ""
}

// areAlike compares the CPU that the pod could get on each node with a reading. One that can't use more than it requests
// gets that anywhere. For any other, the nodes must also have as much left to request, since the scheduler would put a
// whole burst on the one with the most.
func (c *choice) areAlike(nodes []slots.Node) bool {
	mayBurst := c.pod.CPULimit == 0 || c.pod.CPULimit > c.pod.CPURequest
	var supplies, unrequested []float64
	for i, speed := range slots.Speeds(nodes) {
		node := nodes[i]
		if node.Usage == nil {
			continue
		}
		supply := c.pod.CPURequest
		if mayBurst {
			supply = min(node.Allocatable.CPU-node.Usage.CPU, cmp.Or(c.pod.CPULimit, node.Allocatable.CPU))
		}
		supplies = append(supplies, speed*float64(supply))
		unrequested = append(unrequested, float64(node.Allocatable.CPU-c.Snapshot().Requested(node.Name).CPU()))
	}
	areClose := func(values []float64) bool { return slices.Max(values) <= alike*slices.Min(values) }
	return len(supplies) > 0 && areClose(supplies) && (!mayBurst || areClose(unrequested))
}
