package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"slotwise/internal/record"
	"slotwise/scoring"
	"slotwise/slots"
	"slotwise/slots/subtasks"
)

// departure weighs ways to leave nodes for one kind of destination.
type departure struct {
	Case
	kind Kind
}

// leaveFor stays with a proposal's destination unless another is clearly better. Otherwise the plan
// would change with each reading, and an operator could never approve it in time.
func (c Case) leaveFor(kind Kind) Option {
	best := departure{c, kind}.best()
	if len(c.Proposed) == 0 || len(c.Drained) > 0 || slices.Equal(best.To, c.Proposed) {
		return best
	}
	c.Refusals = maps.Clone(c.Refusals)
	for _, node := range slices.Concat(c.Cluster.Nodes, c.NewPods.Nodes) {
		if !(record.MovePlan{To: c.Proposed}).GoesTo(node.Name) {
			c.Refusals[node.Name] = "was not proposed"
		}
	}
	if kept := (departure{c, kind}).best(); !kept.WhyNot.Exists() && clearGain*kept.SpeedUp >= best.SpeedUp {
		return kept
	}
	return best
}

// best leaves each drained node for whose slots there is room, and then as many hot nodes as make the job faster.
// Only the nodes that it settles on are worth a search.
func (d departure) best() Option {
	best, hot := d.leave(slices.Concat(d.Drained, d.Hot)[:1], false), d.Hot
	if len(d.Drained) == 0 {
		hot = hot[1:]
	}
	for _, node := range d.Drained[min(1, len(d.Drained)):] {
		from := []string{node}
		if best.To != nil {
			from = slices.Concat(best.From, from)
		}
		if wider := d.leave(from, false); wider.To != nil {
			best = wider
		}
	}
	best = d.withHotNodes(best, hot)
	if best.To != nil && !d.WhyNoAssignments.Exists() {
		best = d.leave(best.From, true)
	}
	if len(d.Drained) > 0 {
		best.SpeedUp = 0
	} else if best.To != nil {
		best.WhyNot = tooLittle(best, d.obstacles(best.From))
	}
	return best
}

// withHotNodes goes on past a node that gains nothing, as two that are equally hot gain only together.
func (d departure) withHotNodes(best Option, hot []string) Option {
	// Each try takes as long as the job is large, so a job on very many hot nodes leaves the worst first.
	const maxTries = 32
	from := best.From
	for _, node := range hot[:min(len(hot), maxTries)] {
		from = slices.Concat(from, []string{node})
		wider := d.leave(from, false)
		if wider.To == nil {
			break
		}
		if wider.SpeedUp >= MinSpeedUp*best.SpeedUp {
			best = wider
		}
	}
	return best
}

// leave gives no destination if there is no room.
func (d departure) leave(from []string, searches bool) Option {
	request, held := d.offering(func(string) bool { return d.kind == FreeSlots }), d.held()
	relocation, slotCount := subtasks.Relocation{Search: searches}, 0
	for _, tm := range request.TaskManagers {
		if slices.Contains(from, tm.Node) {
			relocation.Leave = append(relocation.Leave, tm.ID)
			slotCount += held[tm.ID]
		}
	}
	if d.kind == NewTaskManagers {
		request = d.withNewPods(request, from, slotCount)
	}
	assignment, err := subtasks.Relocate(request, d.Graph, d.Current, relocation)
	if err != nil {
		assignment.Declined = err.Error()
	}
	option := d.optionOf(d.kind, assignment, request)
	option.From = from
	if assignment.Declined != "" {
		option.WhyNot = record.NoRoom.As(assignment.Declined + d.obstacles(from))
	}
	for _, placed := range option.Placement {
		placed.Slots -= held[placed.TaskManager]
		if d.kind == NewTaskManagers {
			placed.TaskManager = ""
		}
		if placed.Slots > 0 {
			option.To = append(option.To, placed.Destination)
		}
	}
	return option
}

// withNewPods adds TaskManagers with just so many free slots. Flink fills one before it starts the next.
func (d departure) withNewPods(request slots.Request, from []string, slotCount int) slots.Request {
	request.Nodes = slices.Clone(request.Nodes)
	for i, name := range d.nodesOfNewPods(from, slotCount) {
		pod := d.NewPods.Pod
		pod.ID, pod.Node, pod.FreeSlots = fmt.Sprint("new TaskManager ", i+1), name, min(pod.Slots, slotCount-i*pod.Slots)
		request.TaskManagers = append(request.TaskManagers, pod)
		isNamed := func(node slots.Node) bool { return node.Name == name }
		if !slices.ContainsFunc(request.Nodes, isNamed) {
			request.Nodes = append(request.Nodes, d.NewPods.Nodes[slices.IndexFunc(d.NewPods.Nodes, isNamed)])
		}
	}
	return request
}

// nodesOfNewPods asks as steering does: each pod is one slot, of a TaskManager that stands for its node. The
// pod's limit is the same on every node, and so is left out.
func (d departure) nodesOfNewPods(from []string, slotCount int) []string {
	var cpu scoring.Cores
	for _, vertex := range d.Graph.Vertices {
		for _, demand := range vertex.CPU {
			cpu += demand
		}
	}
	pod := d.NewPods.Pod
	request := slots.Request{Options: slots.DefaultOptions(), Nodes: d.NewPods.Nodes, Jobs: []slots.Job{{ID: "pods", Slots: (slotCount + pod.Slots - 1) / pod.Slots}}}
	request.Options.Policy = slots.Headroom
	request.Options.SlotCPU = min(cpu*scoring.Cores(pod.Slots)/scoring.Cores(len(d.Current)), slots.MaxSlotCPU)
	for _, node := range d.NewPods.Nodes {
		if room := min(d.NewPods.Room[node.Name], slots.MaxSlots); d.Refusals[node.Name] == "" && !slices.Contains(from, node.Name) {
			request.TaskManagers = append(request.TaskManagers, slots.TaskManager{ID: node.Name, Node: node.Name, Slots: room, FreeSlots: room, CPURequest: pod.CPURequest})
		}
	}
	ordering, err := slots.Plan(request)
	if err != nil {
		return nil
	}
	return ordering.Jobs[0].Order
}

// obstacles names the idlest of the nodes that could take nothing, and why.
func (c Case) obstacles(from []string) string {
	const maxNamed = 3
	isPassedOver, held := map[string]bool{}, c.held()
	for _, node := range from {
		isPassedOver[node] = true
	}
	for _, tm := range c.Cluster.TaskManagers {
		if tm.FreeSlots > held[tm.ID] && c.Refusals[tm.Node] == "" {
			isPassedOver[tm.Node] = true
		}
	}
	var clauses []string
	for _, node := range idlestFirst(slices.Concat(c.Cluster.Nodes, c.NewPods.Nodes)) {
		hasRoom := c.NewPods.Room[node.Name] > 0 && c.Refusals[node.Name] == ""
		if !isPassedOver[node.Name] && !hasRoom && len(clauses) < maxNamed {
			clauses = append(clauses, "; "+node.Name+" "+cmp.Or(c.Refusals[node.Name], c.NewPods.WhyNone[node.Name], "has no free slot"))
		}
		isPassedOver[node.Name] = true
	}
	return strings.Join(clauses, "")
}

// idlestFirst goes by the free cores, times their speed. It sorts in place.
func idlestFirst(nodes []slots.Node) []slots.Node {
	free := func(node slots.Node) float64 {
		usage := cmp.Or(node.Usage, &node.Allocatable)
		return float64(node.Allocatable.CPU-usage.CPU) * cmp.Or(node.Speed, 1)
	}
	slices.SortStableFunc(nodes, func(a, b slots.Node) int { return cmp.Compare(free(b), free(a)) })
	return nodes
}
