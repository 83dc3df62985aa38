package placement

import (
	"slices"

	"slotwise/internal/decision"
	"slotwise/internal/moves"
	"slotwise/slots"
)

const beingLeft = "a job is being moved off it"

// followMove keeps a cluster's slots off the node that one of its jobs is leaving, and sends that
// job's spare slots to the destination that was weighed.
func followMove(inputs *slots.Request, move *moves.Move) {
	if move == nil {
		return
	}
	for i := range inputs.Nodes {
		if inputs.Nodes[i].Name == move.From {
			inputs.Nodes[i].Unavailable = beingLeft
		}
	}
	if move.State != moves.Preparing || len(inputs.Jobs) != 1 || inputs.Jobs[0].ID != move.Job {
		return
	}
	planned := map[string]int{}
	for _, destination := range move.To {
		planned[destination.TaskManager] += destination.Slots
	}
	narrow(inputs, planned)
}

// followBackups sends a job's new slots where its backups are to run. Flink does not say which
// slots are for backups, so a request for more than those is planned as usual.
func followBackups(inputs *slots.Request, open []decision.Straggler) {
	planned := map[string]int{}
	for _, straggler := range open {
		if len(inputs.Jobs) == 1 && inputs.Jobs[0].ID == straggler.Job && straggler.GotTaskManager == "" && !straggler.Target.IsIdleSlot {
			planned[straggler.Target.TaskManager]++
		}
	}
	if len(planned) > 0 {
		narrow(inputs, planned)
	}
}

// narrow hides all but the planned slots from a request of one job, if those are enough for it.
func narrow(inputs *slots.Request, planned map[string]int) {
	narrowed, room := slices.Clone(inputs.TaskManagers), 0
	for i := range narrowed {
		tm := &narrowed[i]
		hidden := max(0, tm.FreeSlots-planned[tm.ID])
		if tm.Slots, tm.FreeSlots = tm.Slots-hidden, tm.FreeSlots-hidden; !tm.Blocked {
			room += tm.FreeSlots
		}
	}
	if room >= inputs.Jobs[0].Slots {
		inputs.TaskManagers = narrowed
	}
}

// forReplacement narrows the nodes for a new pod to those that a move has chosen, if any can take it.
func forReplacement(nodes []slots.Node, move *moves.Move) []slots.Node {
	if move == nil {
		return nodes
	}
	nodes = slices.DeleteFunc(nodes, func(node slots.Node) bool { return node.Name == move.From })
	chosen := slices.DeleteFunc(slices.Clone(nodes), func(node slots.Node) bool { return !move.GoesTo(node.Name) })
	if move.NeedsNewTaskManagers() && len(chosen) > 0 {
		return chosen
	}
	return nodes
}
