package capacity

import (
	"slices"

	"slotwise/internal/fleet"
	"slotwise/scoring"
)

// minListedShare is the share of its node's CPU from which a neighbour is listed by itself. The
// smaller ones are added up, which keeps a decision's record small.
const minListedShare = 0.02

// Neighbours describes a node's pods, other than the given ones, to the CPU model. It returns nil if
// Kubernetes does not know the node, or if one of the given pods is nil. A TaskManager that is not a
// pod does not compete by a pod's weight.
func (v *View) Neighbours(name string, own []*fleet.Pod) *scoring.Neighbours {
	node := v.snapshot.Node(name)
	if node == nil || node.Offer == nil || slices.Contains(own, nil) {
		return nil
	}
	neighbours := &scoring.Neighbours{Request: v.snapshot.Requested(name).CPU()}
	for _, pod := range own {
		neighbours.Request = max(0, neighbours.Request-pod.Requests.CPU())
	}
	if v.Reading(name) != nil {
		neighbours.Pods, neighbours.AreMeasured = v.measurePods(node, own)
	}
	return neighbours
}

// measurePods fails unless each running pod has a reading, since the usage of one that has none
// would pass for work outside any pod.
func (v *View) measurePods(node *fleet.Node, own []*fleet.Pod) (pods []scoring.Claim, areMeasured bool) {
	var small scoring.Claim
	for _, pod := range v.snapshot.PodsOn(node.Name) {
		isOwn := slices.ContainsFunc(own, func(other *fleet.Pod) bool { return other.PodName == pod.PodName })
		if isOwn || !pod.Running {
			continue
		}
		reading := v.snapshot.PodReading(fleet.Location{Node: node.Name, Pod: pod}, v.Freshness())
		if reading == nil {
			return nil, false
		}
		usage, request := reading.Usage.CPU, pod.Requests.CPU()
		if usage >= minListedShare*node.Allocatable.CPU {
			pods = append(pods, scoring.Claim{Demand: usage, Request: request})
		} else {
			// The part of its request that a pod does not use must not lend weight to the others.
			small.Demand += usage
			small.Request += min(usage, request)
		}
	}
	if small.Demand > 0 {
		pods = append(pods, small)
	}
	return pods, true
}
