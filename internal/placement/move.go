package placement

import (
	"slices"

	"slotwise/internal/moves"
	"slotwise/slots"
)

const beingLeft = "a job is being moved off it"

// followMove keeps a cluster's slots off the node that one of its jobs is leaving, and sends that
// job's spare slots to the destination that was weighed.
func (s *situation) followMove(inputs *slots.Request, move *moves.Move) {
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
	narrowed, room := slices.Clone(inputs.TaskManagers), 0
	for i := range narrowed {
		tm := &narrowed[i]
		withheld := max(0, tm.FreeSlots-planned[tm.ID])
		if tm.Slots, tm.FreeSlots = tm.Slots-withheld, tm.FreeSlots-withheld; !tm.Blocked {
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
