package moves

import (
	"cmp"
	"maps"
	"slices"

	"slotwise/internal/fleet"
	"slotwise/internal/fleet/podfit"
	"slotwise/internal/record"
	"slotwise/scoring"
	"slotwise/slots"
)

// caseOf describes the nodes as the move's job sees them. It leaves open which of them to leave.
func (v *view) caseOf(move record.Move, approved []record.Move) Case {
	cpu, held := v.usageOn(move.From, move.Job)
	c := Case{HotThreshold: v.Settings.HotThreshold, SlotCPU: cpu / scoring.Cores(held)}
	nodes := map[string]*Node{}
	nodeNamed := func(name string) *Node {
		if nodes[name] == nil {
			nodes[name] = v.nodeFor(move, name, approved)
		}
		return nodes[name]
	}
	var replacement *podfit.Needs
	ownPods := map[string][]*fleet.Pod{}
	for _, tm := range v.Polled().TaskManagers {
		whole, own := v.cpuOf(tm, move.Job)
		described := TaskManager{ID: tm.ID, Held: tm.SlotsByJob[move.Job], Free: tm.Slots - tm.Occupancy.Latest()}
		if pod := tm.Pod; pod != nil {
			described.Request = max(0, pod.CPURequest-(whole-own))
			described.Limit = max(pod.CPULimit/100, pod.CPULimit-(whole-own))
			if pod.Replaceable != nil {
				replacement = pod.Replaceable
				c.NewPod = TaskManager{Free: tm.Slots, Request: pod.CPURequest, Limit: pod.CPULimit}
			}
		}
		node := nodeNamed(tm.Place())
		node.TaskManagers = append(node.TaskManagers, described)
		ownPods[node.Name] = append(ownPods[node.Name], tm.Pod)
		node.CPU.Others = max(0, node.CPU.Others-own)
	}
	for _, known := range v.Snapshot.Nodes {
		if replacement != nil && known.Offer != nil {
			node := nodeNamed(known.Name)
			node.PodRoom, node.WhyNoPod = replacement.Room(known.Offer, v.Snapshot.Requested(known.Name))
		}
	}
	names := slices.Sorted(maps.Keys(nodes))
	speeds := v.SpeedsOf(names)
	for _, name := range names {
		nodes[name].Speed = speeds[name]
		nodes[name].CPU.Neighbours = v.Neighbours(name, ownPods[name])
		c.Nodes = append(c.Nodes, *nodes[name])
	}
	return c
}

// nodeFor takes a node with no reading to be full.
func (v *view) nodeFor(move record.Move, name string, approved []record.Move) *Node {
	planned := v.Node(name)
	usage := cmp.Or(planned.Usage, &planned.Allocatable)
	node := &Node{Name: name, CPU: scoring.NodeCPU{Allocatable: planned.Allocatable.CPU, Others: usage.CPU}, Refusal: v.refusal(name, move)}
	if !move.Drain && v.limits().LeftLately(move, name, approved, v.Now) {
		node.Refusal = "is a node that the job left lately"
	}
	return node
}

// refusal says why a node may take none of a move's slots, or returns "". A drain accepts a node
// with no reading, as the job has to go somewhere.
func (v *view) refusal(name string, move record.Move) string {
	assessment := v.Assess(name, false)
	switch {
	case move.Leaves(name):
		return "is the node to leave"
	case assessment.State == slots.Unavailable:
		return "is " + assessment.Reason
	case assessment.State == slots.Gated, assessment.State == slots.Unknown && !move.Drain:
		return "has " + assessment.Reason
	}
	return ""
}

// usageOn is the CPU and the slots that a job has on a node.
func (v *view) usageOn(node, jobID string) (cpu scoring.Cores, held int) {
	for _, tm := range v.Polled().TaskManagers {
		if tm.Place() == node {
			_, own := v.cpuOf(tm, jobID)
			cpu += own
			held += tm.SlotsByJob[jobID]
		}
	}
	return cpu, held
}

// cpuOf is a TaskManager's usage, and one job's part of it.
func (v *view) cpuOf(tm fleet.TaskManager, jobID string) (whole, own scoring.Cores) {
	whole, _ = v.TaskManagerCPU(&tm)
	return whole, v.SplitByJob(&tm, whole)[jobID]
}
