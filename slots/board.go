package slots

import (
	"cmp"
	"slices"
)

// board is a plan in progress: a private, sorted copy of the request that a policy picks from.
type board struct {
	options Options
	// candidates are the nodes that host a TaskManager, by name.
	candidates []*candidate
	// picks holds one TaskManager id for each slot picked so far.
	picks []string
}

type candidate struct {
	Node
	assessment Assessment
	// workers are by id.
	workers   []*worker
	freeSlots int
	picked    int
	credit    NodeCredit
}

// worker is a TaskManager whose FreeSlots count down as it is picked.
type worker struct {
	TaskManager
	host *candidate
}

// UnmappedNode names the unknown node behind a host or a TaskManager id that maps to no node.
func UnmappedNode(hostOrID string) string { return "unmapped:" + hostOrID }

func newBoard(request Request) *board {
	b := &board{options: request.Options}
	known := make(map[string]*Node, len(request.Nodes))
	for i := range request.Nodes {
		known[request.Nodes[i].Name] = &request.Nodes[i]
	}
	byName := make(map[string]*candidate, len(request.Nodes))
	for _, tm := range request.TaskManagers {
		name := tm.Node
		if name == "" {
			name = UnmappedNode(tm.ID)
		}
		host := byName[name]
		if host == nil {
			host = &candidate{Node: Node{Name: name}}
			if node := known[name]; node != nil {
				host.Node = *node
			}
			byName[name] = host
			b.candidates = append(b.candidates, host)
		}
		if tm.Blocked {
			tm.FreeSlots = 0
		}
		host.workers = append(host.workers, &worker{TaskManager: tm, host: host})
		host.freeSlots += tm.FreeSlots
	}

	slices.SortFunc(b.candidates, func(x, y *candidate) int { return cmp.Compare(x.Name, y.Name) })
	nodes := make([]Node, len(b.candidates))
	for i, c := range b.candidates {
		slices.SortFunc(c.workers, func(x, y *worker) int { return cmp.Compare(x.ID, y.ID) })
		nodes[i] = c.Node
	}
	for i, assessment := range Assess(nodes, b.options) {
		b.candidates[i].assessment = assessment
	}
	return b
}

// tier returns the candidates of one tier that have a free slot, and how many slots that is.
func (b *board) tier(number int) (members []*candidate, freeSlots int) {
	for _, c := range b.candidates {
		if c.assessment.State.tier() == number && c.freeSlots > 0 {
			members = append(members, c)
			freeSlots += c.freeSlots
		}
	}
	return members, freeSlots
}

func (b *board) pick(w *worker) {
	w.FreeSlots--
	w.host.freeSlots--
	w.host.picked++
	b.picks = append(b.picks, w.ID)
}

// leastOccupied is the TaskManager with the lowest share of its slots in use, then the lowest id.
// Taking the first with a free slot, as the FSACE paper does, overloads one container.
func (c *candidate) leastOccupied() *worker {
	var best *worker
	for _, w := range c.workers {
		if w.FreeSlots > 0 && (best == nil || w.FreeSlots*best.Slots > best.FreeSlots*w.Slots) {
			best = w
		}
	}
	return best
}
