package plan

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"slotwise/internal/record"
	"slotwise/scoring"
	"slotwise/slots"
	"slotwise/slots/subtasks"
)

// Case is a job with all that its options depend on. It has no clock and no I/O behind it, so the simulator plans as the service does.
type Case struct {
	Graph   subtasks.Graph
	Current []subtasks.Slot
	// Cluster has all TaskManagers, as if the job had given its slots back.
	Cluster slots.Request
	// Refusals say, by node, why it may take no further slot of the job.
	Refusals map[string]string
	// Drained are left whatever the gain. Hot are left as far as that pays, and the first of them holds the job back.
	Drained, Hot []string
	// Slowdown is how many times as fast the subtask there runs when it has its CPU. No option gains more. It is 0 if Hot is empty.
	Slowdown float64
	// Usage is what the job's TaskManagers use now, or 0 if that is not known.
	Usage scoring.Cores
	// IsHot is by node, for all that are hot.
	IsHot map[string]bool
	// NewPods is empty unless Flink can start TaskManagers.
	NewPods NewPods
	// WhyNoAssignments is set if Flink decides which subtask runs in which slot. WhyNoRebalance is any other reason against one.
	WhyNoAssignments, WhyNoRebalance record.Reason
	// Proposed is where a move that waits for approval goes.
	Proposed []record.Destination
}

// NewPods are the TaskManagers that Flink could start.
type NewPods struct {
	// Pod describes one. It has no id and no node.
	Pod slots.TaskManager
	// Nodes are the idlest ones, and Room is how many pods fit on each. WhyNone says why none does.
	Nodes   []slots.Node
	Room    map[string]int
	WhyNone map[string]string
}

// Plan finds the options. The only error is a [*slots.FieldError].
func (c Case) Plan() (*Plan, error) {
	p := &Plan{Graph: c.Graph, Current: c.Current, Drained: c.Drained, Options: []Option{}}
	present, err := c.presentLoads(c.ownNodes())
	if err == nil && present.Declined == "" && len(c.Hot) > 0 {
		c.believeTheDiagnosis(present)
		present, err = c.presentLoads(c.ownNodes())
	}
	if err != nil || present.Declined != "" {
		p.Unknown = present.Declined
		return p, err
	}
	p.Now = placementOf(present, c.Cluster)
	if len(c.Drained) == 0 {
		p.Options = append(p.Options, c.rebalance(p))
	}
	if len(c.Drained)+len(c.Hot) > 0 {
		p.Options = append(p.Options, c.leaveFor(FreeSlots))
	}
	if len(c.Drained)+len(c.Hot) > 0 && c.NewPods.Pod.Slots > 0 {
		p.Options = append(p.Options, c.leaveFor(NewTaskManagers))
	}
	if len(c.Drained) == 0 && p.Best() == nil && !p.HasCPUToSpare() && !c.WhyNoRebalance.Exists() && !c.WhyNoAssignments.Exists() {
		p.Options = append(p.Options, c.nextStart(p)...)
	}
	return p, nil
}

func (c Case) presentLoads(request slots.Request) (subtasks.Assignment, error) {
	return subtasks.Relocate(request, c.Graph, c.Current, subtasks.Relocation{})
}

// held counts the job's slots by TaskManager.
func (c Case) held() map[string]int {
	held := map[string]int{}
	for _, slot := range c.Current {
		held[slot.TaskManager]++
	}
	return held
}

// offering is the cluster with the job's own slots free, and the other free ones where mayTake says so.
func (c Case) offering(mayTake func(node string) bool) slots.Request {
	request, held := c.Cluster, c.held()
	request.TaskManagers = slices.Clone(request.TaskManagers)
	for i, tm := range request.TaskManagers {
		if c.Refusals[tm.Node] != "" || !mayTake(tm.Node) {
			request.TaskManagers[i].FreeSlots = held[tm.ID]
		}
	}
	return request
}

// ownNodes leaves out the others, as loads are in terms of the fastest node.
func (c Case) ownNodes() slots.Request {
	request := c.offering(func(string) bool { return false })
	isOwn := map[string]bool{}
	for _, tm := range request.TaskManagers {
		isOwn[tm.Node] = isOwn[tm.Node] || tm.FreeSlots > 0
	}
	request.TaskManagers = slices.DeleteFunc(request.TaskManagers, func(tm slots.TaskManager) bool { return !isOwn[tm.Node] })
	return request
}

// believeTheDiagnosis is for a node that holds the job back, although the CPU model finds room there. It then gives less
// than its readings say, and so does any node that is as hot.
func (c *Case) believeTheDiagnosis(present subtasks.Assignment) {
	var load float64
	for _, placed := range placementOf(present, c.Cluster) {
		if placed.Node == c.Hot[0] {
			load = max(load, placed.Load)
		}
	}
	if load >= subtasks.FullLoad {
		return
	}
	const leastSpeed = 0.01
	slowed := func(nodes []slots.Node) []slots.Node {
		nodes = slices.Clone(nodes)
		for i, speed := range slots.Speeds(nodes) {
			if name := nodes[i].Name; name == c.Hot[0] || (c.IsHot[name] && c.IsHot[c.Hot[0]]) {
				nodes[i].Speed = max(leastSpeed, speed*max(load, 1/c.Slowdown))
			}
		}
		return nodes
	}
	c.Cluster.Nodes, c.NewPods.Nodes = slowed(c.Cluster.Nodes), slowed(c.NewPods.Nodes)
}

func (c Case) rebalance(p *Plan) Option {
	// The request has passed its checks for the present loads.
	assignment, _ := subtasks.Reassign(c.ownNodes(), c.Graph, c.Current)
	option := c.optionOf(Rebalance, assignment, c.Cluster)
	whyNot := cmp.Or(record.TooLittleGain.As(assignment.Declined), tooLittle(option, ""))
	if p.HasCPUToSpare() {
		whyNot = cmp.Or(whyNot, record.OtherCause.As(toSpare))
	}
	option.WhyNot = cmp.Or(c.WhyNoRebalance, whyNot, c.WhyNoAssignments)
	return option
}

// nextStart is what orderings and an assignment would make of all free slots. It is empty unless that clearly gains.
func (c Case) nextStart(p *Plan) []Option {
	option := *p.Of(Rebalance)
	request, held := c.offering(func(string) bool { return true }), c.held()
	if slices.ContainsFunc(request.TaskManagers, func(tm slots.TaskManager) bool { return tm.FreeSlots > held[tm.ID] }) {
		before, _ := c.presentLoads(request)
		after, _ := subtasks.Assign(request, c.Graph)
		if before.Declined == "" && after.Declined == "" {
			after.SpeedUp = c.Graph.SpeedUp(before, after)
			option = c.optionOf(NextStart, after, request)
		}
	}
	if option.SpeedUp < clearGain {
		return nil
	}
	option.Kind, option.Restarts = NextStart, 0
	option.WhyNot = record.OnlyAtAStart.As("a running job is restarted only to leave a hot or slow node, or for a rebalance that gains a fifth")
	return []Option{option}
}

func (c Case) optionOf(kind Kind, assignment subtasks.Assignment, request slots.Request) Option {
	option := Option{Kind: kind, Restarts: 1, SpeedUp: assignment.SpeedUp, Slots: assignment.Slots}
	if assignment.Declined != "" {
		return option
	}
	if len(c.Hot) > 0 && len(c.Drained) == 0 {
		option.SpeedUp = min(option.SpeedUp, c.Slowdown)
	}
	option.Placement = placementOf(assignment, request)
	if len(c.Drained) == 0 {
		option.SpeedUp = min(option.SpeedUp, c.mostWithinLimits(assignment, request))
	}
	after, losing := TaskManagersOf(assignment.Slots), map[string]bool{}
	for subtask, before := range TaskManagersOf(c.Current) {
		if after[subtask] != before {
			losing[before] = true
		}
	}
	option.Losing = slices.Sorted(maps.Keys(losing))
	return option
}

// mostWithinLimits is the gain if the job used the whole limit of each TaskManager that it would have. It is infinite if one has none.
func (c Case) mostWithinLimits(assignment subtasks.Assignment, request slots.Request) float64 {
	isUsed := Case{Current: assignment.Slots}.held()
	var limits float64
	for _, tm := range request.TaskManagers {
		if isUsed[tm.ID] > 0 {
			limits += cmp.Or(float64(tm.CPULimit), math.Inf(1))
		}
	}
	// A faster node does more with the same limit.
	speeds := slots.Speeds(request.Nodes)
	return max(1, limits/float64(c.Usage)) * slices.Max(speeds) / slices.Min(speeds)
}

func tooLittle(option Option, more string) record.Reason {
	if option.SpeedUp >= MinSpeedUp {
		return record.Reason{}
	}
	return record.TooLittleGain.As(fmt.Sprintf("the best placement would make the job %.2f times as fast, which is too little%s", option.SpeedUp, more))
}

// TaskManagersOf is by subtask.
func TaskManagersOf(placed []subtasks.Slot) map[subtasks.Subtask]string {
	taskManagers := map[subtasks.Subtask]string{}
	for _, slot := range placed {
		for _, subtask := range slot.Subtasks {
			taskManagers[subtask] = slot.TaskManager
		}
	}
	return taskManagers
}

// placementOf has the TaskManagers on which the assignment has a slot, by id.
func placementOf(assignment subtasks.Assignment, request slots.Request) (placement []record.Placed) {
	counts, nodes := map[string]int{}, map[string]string{}
	for _, slot := range assignment.Slots {
		counts[slot.TaskManager] += len(slot.Subtasks)
	}
	for _, tm := range request.TaskManagers {
		nodes[tm.ID] = tm.Node
	}
	for _, tm := range assignment.TaskManagers {
		if tm.Slots > 0 {
			destination := record.Destination{Node: nodes[tm.ID], TaskManager: tm.ID, Slots: tm.Slots}
			placement = append(placement, record.Placed{Destination: destination, Subtasks: counts[tm.ID], Load: tm.Load})
		}
	}
	return placement
}
