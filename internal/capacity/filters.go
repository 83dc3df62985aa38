package capacity

import (
	"slotwise/slots"
)

// Cause names the filter that refused a node.
type Cause int

// The causes, in the order of their filters.
const (
	Passed Cause = iota
	BeingVacated
	Quarantined
	Unschedulable
	BeingRemoved
)

// Refusal says why a node may take no new work. It is empty for a node that may.
type Refusal struct {
	Cause Cause
	// Reason completes the sentence "The node is ...".
	Reason string
}

// filters decide whether a node may take new work, be it a slot, a pod, a moved job or a backup.
// Each returns its reason, or "" to let the node pass.
var filters = []struct {
	cause  Cause
	refuse func(v *View, name string) string
}{
	{BeingVacated, beingVacated},
	{Quarantined, quarantined},
	{Unschedulable, unschedulable},
	{BeingRemoved, beingRemoved},
}

// Filter returns the first refusal of a node.
func (v *View) Filter(name string) Refusal {
	for _, filter := range filters {
		if reason := filter.refuse(v, name); reason != "" {
			return Refusal{Cause: filter.cause, Reason: reason}
		}
	}
	return Refusal{}
}

func beingVacated(v *View, name string) string {
	if v.state.Move != nil && v.state.Move.Leaves(name) {
		return "being vacated by a move"
	}
	return ""
}

func quarantined(v *View, name string) string {
	if quarantine := v.known.Quarantines.Of(name, v.now); quarantine != nil {
		return "quarantined: " + quarantine.Reason
	}
	return ""
}

func unschedulable(v *View, name string) string {
	if node := v.snapshot.Node(name); node != nil {
		return v.snapshot.Latest(node).Unavailable
	}
	return ""
}

// beingRemoved matters because an autoscaler taints such a node without cordoning it, and it looks idle.
func beingRemoved(v *View, name string) string {
	if node := v.snapshot.Node(name); node != nil && node.Offer != nil && v.snapshot.Latest(node).Offer.IsBeingRemoved() {
		return "about to be removed by the autoscaler"
	}
	return ""
}

// Assess gives a node the state that a plan would: the filters, then whether it has a reading, then
// the gate. It serves the levers that weigh CPU themselves, so CPU gates only if they withhold.
func (v *View) Assess(name string, withhold bool) slots.Assessment {
	options := v.settings.Options()
	options.Policy = slots.Headroom
	options.Withhold = withhold
	return slots.Assess([]slots.Node{v.Node(name)}, options)[0]
}
