package web

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"slotwise/internal/record"
	"slotwise/internal/status"
	"slotwise/slots"
)

type nodeList struct {
	window
	Headings []heading
	Nodes    []status.NodeStatus
	All      int
	Delta    float64
	// HasSources tells a service that has lost its nodes from one that was never given any.
	HasSources bool
}

func nodeColumns() []column[status.NodeStatus] {
	type node = status.NodeStatus
	return []column[node]{
		by("name", "Node", false, func(n node) string { return n.Name }),
		by("tier", "Tier", false, func(n node) string { return strconv.Itoa(n.State.Tier()) + string(n.State) }),
		by("load", "CPU load", true, node.Load),
		by("memory", "Memory", true, node.MemoryLoad),
		by("c", "C", true, func(n node) float64 { return n.C }),
		by("m", "M", true, func(n node) float64 { return n.M }),
		by("p", "P", true, func(n node) float64 { return n.P }),
		by("age", "Reading", true, func(n node) int64 { return -n.ReadAt.Unix() }),
	}
}

// matcherOf takes a word for a state as that state alone, so that "hot" does not find the node snapshot-1.
func matcherOf(wanted string) func(status.NodeStatus) bool {
	switch wanted {
	case "hot":
		return func(n status.NodeStatus) bool { return n.Hot }
	case "slow":
		return func(n status.NodeStatus) bool { return n.Slow }
	case "quarantined", "quarantine":
		return func(n status.NodeStatus) bool { return n.Quarantine != nil }
	case "draining", "drain":
		return func(n status.NodeStatus) bool { return n.Quarantine != nil && n.Quarantine.Drain }
	case string(slots.Open), string(slots.Unknown), string(slots.Gated), string(slots.Unavailable):
		return func(n status.NodeStatus) bool { return string(n.State) == wanted }
	}
	return func(n status.NodeStatus) bool { return strings.Contains(strings.ToLower(n.Name), wanted) }
}

func (p *Pages) nodes(_ context.Context, q query) (any, error) {
	nodes, nodesErr := p.Service.NodesAndLeavers()
	view, err := p.Service.Of(p.Service.Snapshot(), record.Fleet)
	if err := cmp.Or(nodesErr, err); err != nil {
		return nil, err
	}
	list := nodeList{All: len(nodes), Delta: view.Settings().Delta, HasSources: len(p.Service.Snapshot().Sources) > 0}
	matches := matcherOf(q.search())
	nodes = slices.DeleteFunc(nodes, func(n status.NodeStatus) bool { return !matches(n) })
	list.Headings = sortRows(nodes, cmp.Or(q.Get("sort"), "-load"), nodeColumns())
	list.window, err = q.window(len(nodes))
	list.Nodes = nodes[list.From:list.To]
	return list, err
}
