package moves

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"slotwise/internal/capacity"
	"slotwise/internal/record"
	"slotwise/scoring"
)

// minSpeedUp is more than readings differ by chance.
const minSpeedUp = 1.2

// Case is one job with the nodes that it might leave. It has no clock and no I/O behind it, so the
// simulator weighs moves as the service does.
type Case struct {
	// Drained are left whatever the gain.
	Drained []string
	// Hot are left as far as that pays. The first is the one that holds the job back.
	Hot []string
	// Nodes are those of the cluster's TaskManagers and those that could take a new one, by name.
	Nodes []Node
	// SlotCPU is what one of the job's slots gets on the first hot node now.
	SlotCPU scoring.Cores
	// Slowdown is how many times as fast the job's slowest subtask runs when it has its CPU.
	Slowdown     float64
	HotThreshold float64
	HotFor       time.Duration
	Restart      Restart
	// NewPod describes a TaskManager that Flink would start. It has no free slot if Flink can't start one.
	NewPod TaskManager
}

// Node is a node as one job sees it. All usage that is not the job's counts as other work.
type Node struct {
	Name string
	CPU  scoring.NodeCPU
	// Speed is 1 for a usual node, and so is 0.
	Speed float64
	// Refusal says why the node may take no slot, if it may not.
	Refusal      string
	TaskManagers []TaskManager
	// PodRoom is how many new TaskManagers fit, and WhyNoPod says why none does.
	PodRoom  int
	WhyNoPod string
}

// TaskManager is a TaskManager as one job sees it.
type TaskManager struct {
	ID string
	// Held are the job's slots there.
	Held, Free int
	// Request and Limit are what its other jobs leave of them, or 0 where there is none.
	Request, Limit scoring.Cores
}

// Weigh chooses the nodes to leave and the best destination, and says why the move is not worth making if it is not.
//
//	speed-up = min(slowdown, CPU for the job's worst-off slot afterwards / CPU for a slot now)
//	gain     = time that the node has been hot × (1 − 1/speed-up)
//
// CPU counts for as much as its node's speed.
// A move pays once the gain exceeds the restart's cost. Waiting until the hot node has cost as much
// as a restart would is never worse than twice the best choice in hindsight.
func Weigh(c Case) (from []string, plan record.MovePlan, whyNot string) {
	best := c.bestOption()
	plan = best.plan
	plan.CostSeconds, plan.RestoreBytes = c.Restart.price(plan.TaskManagers)
	if advice := c.Oversized(); advice != "" {
		plan.To = nil
		return best.from, plan, advice
	}
	if plan.To == nil {
		return best.from, plan, fmt.Sprintf("no other node has room for %d slots%s", plan.Slots, c.refusals(best.from))
	}
	if c.isDrain() {
		return best.from, plan, ""
	}
	plan.SpeedUp = c.speedUp(best)
	plan.GainSeconds = gainOf(c.HotFor, plan.SpeedUp)
	switch {
	case plan.SpeedUp < minSpeedUp:
		const tooLittle = "the best destination would make the job %.2f times as fast, which is too little%s"
		whyNot = fmt.Sprintf(tooLittle, plan.SpeedUp, c.refusals(best.from))
	case plan.GainSeconds <= plan.CostSeconds:
		whyNot = fmt.Sprintf("the heat has cost %.0f s so far, and a restart would cost %.0f s", plan.GainSeconds, plan.CostSeconds)
	}
	return best.from, plan, whyNot
}

// gainOf is the seconds of work that a job has lost, for lack of a speed-up.
func gainOf(heldBackFor time.Duration, speedUp float64) float64 {
	return max(0, heldBackFor.Seconds()*(1-1/speedUp))
}

func (c Case) isDrain() bool { return len(c.Drained) > 0 }

// option is a set of nodes to leave, with the best destination for their slots.
type option struct {
	from []string
	plan record.MovePlan
	// worstLoad is that of the job's worst-off slot afterwards. It is infinite if there is no room.
	worstLoad float64
}

func (o option) hasRoom() bool { return o.plan.To != nil }

// bestOption leaves each drained node for whose slots there is room, and then as many hot nodes as make the job faster.
func (c Case) bestOption() option {
	all := slices.Concat(c.Drained, c.Hot)
	best := c.leave(all[:1])
	if !c.isDrain() {
		return c.withHotNodes(best, c.Hot[1:])
	}
	for _, node := range c.Drained[1:] {
		from := []string{node}
		if best.hasRoom() {
			from = slices.Concat(best.from, from)
		}
		if wider := c.leave(from); wider.hasRoom() {
			best = wider
		}
	}
	return c.withHotNodes(best, c.Hot)
}

// withHotNodes goes on past a node that gains nothing, as two that are equally hot gain only together.
func (c Case) withHotNodes(best option, hot []string) option {
	from := best.from
	for _, node := range hot {
		from = slices.Concat(from, []string{node})
		wider := c.leave(from)
		if !wider.hasRoom() {
			break
		}
		if c.speedUp(wider) >= minSpeedUp*c.speedUp(best) {
			best = wider
		}
	}
	return best
}

func (c Case) leave(from []string) option {
	o := option{from: from}
	for _, name := range from {
		for _, tm := range c.node(name).TaskManagers {
			if tm.Held > 0 {
				o.plan.Slots += tm.Held
				o.plan.TaskManagers = append(o.plan.TaskManagers, tm.ID)
			}
		}
	}
	// A free slot is there at once, so a new TaskManager comes second.
	o.plan.To, o.worstLoad = place(o.plan.Slots, c.otherNodes(from))
	isGoodEnough := o.hasRoom() && (c.isDrain() || c.speedUp(o) >= minSpeedUp)
	if !isGoodEnough && c.NewPod.Free > 0 {
		if to, worstLoad := place(o.plan.Slots, c.withNewPods(from, o.plan.Slots)); worstLoad < o.worstLoad {
			o.plan.To, o.worstLoad = to, worstLoad
		}
	}
	return o
}

// speedUp serves a drain only to compare its options.
func (c Case) speedUp(o option) float64 {
	if c.isDrain() {
		return 1 / o.worstLoad
	}
	return min(c.Slowdown, 1/o.worstLoad/c.usualCoresOfASlot())
}

func (c Case) node(name string) Node {
	return c.Nodes[slices.IndexFunc(c.Nodes, func(n Node) bool { return n.Name == name })]
}

// Oversized returns advice if one of the job's TaskManagers would make even the largest node hot by itself.
func (c Case) Oversized() string {
	if c.isDrain() {
		return ""
	}
	largest := slices.MaxFunc(c.Nodes, func(a, b Node) int { return cmp.Compare(a.CPU.Allocatable, b.CPU.Allocatable) })
	heaviest := slices.MaxFunc(c.node(c.Hot[0]).TaskManagers, func(a, b TaskManager) int { return a.Held - b.Held })
	cpu := c.SlotCPU * scoring.Cores(heaviest.Held)
	if !capacity.IsHot(cpu, largest.CPU.Allocatable, c.HotThreshold) {
		return ""
	}
	const advice = "which would overload any node: resize it, with fewer slots or a higher parallelism"
	return fmt.Sprintf("TaskManager %s alone uses %.2f cores, %s", heaviest.ID, cpu, advice)
}

// refusals names the coolest of the nodes that could take nothing, and why.
func (c Case) refusals(from []string) string {
	const maxNamed = 3
	coolestFirst := slices.SortedStableFunc(slices.Values(c.Nodes), func(a, b Node) int {
		return cmp.Compare(b.CPU.Allocatable-b.CPU.Others, a.CPU.Allocatable-a.CPU.Others)
	})
	var clauses []string
	for _, node := range coolestFirst {
		reason := node.Refusal
		hasFreeSlot := slices.ContainsFunc(node.TaskManagers, func(tm TaskManager) bool { return tm.Free > 0 })
		if reason == "" && !hasFreeSlot && node.PodRoom == 0 {
			reason = cmp.Or(node.WhyNoPod, "has no free slot")
		}
		if reason != "" && !slices.Contains(from, node.Name) && len(clauses) < maxNamed {
			clauses = append(clauses, "; "+node.Name+" "+reason)
		}
	}
	return strings.Join(clauses, "")
}
