package capacity

import (
	"cmp"
	"slices"

	"slotwise/internal/fleet"
	"slotwise/internal/protocol"
	"slotwise/internal/record"
	"slotwise/scoring"
	"slotwise/slots"
)

// minProspect is more than a minute's measurements differ by chance.
const minProspect = 1.1

// Prospect is what the best placement would gain a running job. It is predicted, and not measured.
type Prospect struct {
	SpeedUp float64 `json:"predictedSpeedUp,omitempty" doc:"How many times as much the job could do. 1 is no gain. Absent if it is not known."`
	How     string  `json:"how" doc:"How it would gain, or why it would not, or why that is not known"`
}

// Prospect tries the job's own slots, then the cluster's free ones too, and then new pods in place of those on
// hot or slow nodes. It takes a larger step only if that gains clearly more.
func (v *View) Prospect(job fleet.Job, demands []record.VertexDemand, isNodeToBlame bool) Prospect {
	layout, whyNot := v.LayoutOf(job)
	if layout == nil {
		return Prospect{How: whyNot}
	}
	if !slices.ContainsFunc(layout.Nodes(), func(node string) bool { return v.Reading(node) != nil }) {
		return Prospect{How: "none of its nodes has a reading"}
	}
	plan, err := v.Reassign(layout, demands)
	switch {
	case err != nil:
		return Prospect{How: err.Error()}
	case !plan.IsMeasured || IsOfAnEarlierRun(demands, job):
		return Prospect{How: "its subtasks have not been measured since it started, which takes about a minute"}
	case plan.FlinkWorstLoad == 0:
		return Prospect{How: plan.Declined}
	case plan.FlinkWorstLoad < slots.FullLoad && isNodeToBlame:
		return Prospect{How: "its node gives less than the readings say, and has not been measured for long enough"}
	case plan.FlinkWorstLoad < slots.FullLoad:
		return Prospect{1, "each of its TaskManagers has CPU to spare"}
	}
	best := Prospect{1, "no other placement would give it more CPU"}
	consider := func(speedUp float64, how string) {
		if speedUp >= minProspect*best.SpeedUp {
			best = Prospect{speedUp, how}
		}
	}
	try := func(inputs slots.Request, how string) {
		if wider, err := slots.Assign(inputs, plan.Graph); err == nil && wider.Declined == "" {
			consider(plan.SpeedUp*plan.Graph.SpeedUp(plan.Assignment, wider), how)
		}
	}
	consider(plan.SpeedUp, "by rebalancing its subtasks over the slots that it has")
	request, err := Locate(v.Snapshot, v.Cluster, protocol.Request{TaskManagers: v.withFreeSlots(layout)})
	if err != nil {
		return best
	}
	inputs, _ := v.without(job.ID).Inputs(request)
	if freeSlotsOf(request.TaskManagers) > len(layout.Slots) {
		try(inputs, "by using free slots of its cluster")
	}
	if widened := v.withNewPods(inputs, layout); len(widened.TaskManagers) > len(inputs.TaskManagers) {
		try(widened, "by moving to new TaskManagers on other nodes")
	}
	return best
}

func freeSlotsOf(taskManagers []protocol.TaskManager) (free int) {
	for _, tm := range taskManagers {
		free += tm.FreeSlots
	}
	return free
}

// withFreeSlots is the whole cluster, as if the job had given its slots back.
func (v *View) withFreeSlots(layout *Layout) []protocol.TaskManager {
	held := map[string]int{}
	for _, slot := range layout.Slots {
		held[slot.TaskManager]++
	}
	all := PolledTaskManagers(v.Polled())
	for i, tm := range all {
		all[i].FreeSlots = min(tm.Slots, tm.FreeSlots+held[tm.ID])
	}
	return all
}

// withNewPods puts each of the job's TaskManagers that Flink can replace, and that is on a hot or slow node, on the
// idlest other node that its pod fits on.
func (v *View) withNewPods(inputs slots.Request, layout *Layout) slots.Request {
	inputs.Nodes, inputs.TaskManagers = slices.Clone(inputs.Nodes), slices.Clone(inputs.TaskManagers)
	for _, held := range layout.request.TaskManagers {
		tm := v.Polled().TaskManager(held.ID)
		if tm.Pod == nil || tm.Pod.Replaceable == nil || !v.IsHotOrSlow(tm.Node) {
			continue
		}
		idlest := v.idlestNodeFor(tm.Pod, inputs.Nodes)
		if idlest == "" {
			continue
		}
		node := v.Node(idlest)
		node.Neighbours = v.Neighbours(idlest, nil)
		inputs.Nodes = append(inputs.Nodes, node)
		inputs.TaskManagers = append(inputs.TaskManagers, slots.TaskManager{
			ID: "new/" + tm.ID, Node: idlest, Slots: tm.Slots, FreeSlots: tm.Slots, CPURequest: tm.Pod.CPURequest, CPULimit: tm.Pod.CPULimit,
		})
		old := slices.IndexFunc(inputs.TaskManagers, func(one slots.TaskManager) bool { return one.ID == tm.ID })
		inputs.TaskManagers[old].FreeSlots = 0
	}
	return inputs
}

// idlestNodeFor is empty if there is none.
func (v *View) idlestNodeFor(pod *fleet.Pod, taken []slots.Node) (idlest string) {
	var mostFree scoring.Cores
	for _, node := range v.Snapshot.Nodes {
		reading := v.Reading(node.Name)
		if reading == nil || node.Offer == nil || v.IsHotOrSlow(node.Name) || v.Filter(node.Name).Cause != Passed {
			continue
		}
		free := (node.Allocatable.CPU - reading.Usage.CPU) * scoring.Cores(cmp.Or(v.learnedSpeed(node.Name), 1))
		if free <= mostFree || slices.ContainsFunc(taken, func(other slots.Node) bool { return other.Name == node.Name }) {
			continue
		}
		if room, _ := pod.Replaceable.Room(node.Offer, v.Snapshot.Requested(node.Name)); room > 0 {
			idlest, mostFree = node.Name, free
		}
	}
	return idlest
}
