package subtasks_test

import (
	"slotwise/scoring"
	"slotwise/slots"
)

const gibibyte = 1 << 30

// node has 4 cores and 8 GiB, with the same share of both in use.
func node(name string, usedCores float64) slots.Node {
	return slots.Node{
		Name:        name,
		Allocatable: scoring.Resources{CPU: 4, Memory: 8 * gibibyte},
		Usage:       &scoring.Resources{CPU: scoring.Cores(usedCores), Memory: scoring.Bytes(usedCores * 2 * gibibyte)},
	}
}

// requestOn puts one empty TaskManager on each node, and names it after the node.
func requestOn(slotsEach int, nodes ...slots.Node) slots.Request {
	request := slots.Request{Nodes: nodes, Options: slots.DefaultOptions()}
	for _, n := range nodes {
		request.TaskManagers = append(request.TaskManagers, slots.TaskManager{ID: n.Name, Node: n.Name, Slots: slotsEach, FreeSlots: slotsEach})
	}
	return request
}
