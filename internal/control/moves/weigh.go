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

// Case is one job on one node that it might leave. It has no clock and no I/O behind it, so the
// simulator weighs moves as the service does.
type Case struct {
	From string
	// Nodes are those of the cluster's TaskManagers and those that could take a new one, by name.
	Nodes []Node
	// SlotCPU is what one of the job's slots gets on that node now.
	SlotCPU scoring.Cores
	// Slowdown is how many times as fast the job's slowest subtask runs when it has its CPU.
	Slowdown     float64
	HotThreshold float64
	HotFor, Cost time.Duration
	// Drain leaves whatever the gain.
	Drain bool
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

// Weigh finds the best destination, and says why the move is not worth making if it is not.
//
//	speed-up = min(slowdown, CPU for the job's worst-off slot afterwards / CPU for a slot now)
//	gain     = time that the node has been hot × (1 − 1/speed-up)
//
// CPU counts for as much as its node's speed.
// A move pays once the gain exceeds the restart's cost. Waiting until the hot node has cost as much
// as a restart would is never worse than twice the best choice in hindsight.
func Weigh(c Case) (plan record.MovePlan, whyNot string) {
	plan.CostSeconds = c.Cost.Seconds()
	for _, tm := range c.from().TaskManagers {
		if tm.Held > 0 {
			plan.Slots += tm.Held
			plan.TaskManagers = append(plan.TaskManagers, tm.ID)
		}
	}
	if advice := c.Oversized(); advice != "" {
		return plan, advice
	}
	// A free slot is there at once, so a new TaskManager comes second.
	plan.To, plan.SpeedUp = c.place(plan.Slots, c.otherNodes())
	isGoodEnough := plan.To != nil && (c.Drain || plan.SpeedUp >= minSpeedUp)
	if !isGoodEnough && c.NewPod.Free > 0 {
		if to, speedUp := c.place(plan.Slots, c.withNewPods(plan.Slots)); speedUp > plan.SpeedUp {
			plan.To, plan.SpeedUp = to, speedUp
		}
	}
	if plan.To == nil {
		return plan, fmt.Sprintf("no other node has room for %d slots%s", plan.Slots, c.refusals())
	}
	if c.Drain {
		plan.SpeedUp = 0
		return plan, ""
	}
	plan.GainSeconds = max(0, c.HotFor.Seconds()*(1-1/plan.SpeedUp))
	switch {
	case plan.SpeedUp < minSpeedUp:
		return plan, fmt.Sprintf("the best destination would make the job %.2f times as fast, which is too little%s", plan.SpeedUp, c.refusals())
	case plan.GainSeconds <= plan.CostSeconds:
		return plan, fmt.Sprintf("the heat has cost %.0f s so far, and a restart would cost %.0f s", plan.GainSeconds, plan.CostSeconds)
	}
	return plan, ""
}

func (c Case) from() Node {
	return c.Nodes[slices.IndexFunc(c.Nodes, func(n Node) bool { return n.Name == c.From })]
}

// Oversized returns advice if one of the job's TaskManagers would make even the largest node hot by itself.
func (c Case) Oversized() string {
	largest := slices.MaxFunc(c.Nodes, func(a, b Node) int { return cmp.Compare(a.CPU.Allocatable, b.CPU.Allocatable) })
	heaviest := slices.MaxFunc(c.from().TaskManagers, func(a, b TaskManager) int { return a.Held - b.Held })
	cpu := c.SlotCPU * scoring.Cores(heaviest.Held)
	if c.Drain || !capacity.IsHot(cpu, largest.CPU.Allocatable, c.HotThreshold) {
		return ""
	}
	const advice = "which would overload any node: resize it, with fewer slots or a higher parallelism"
	return fmt.Sprintf("TaskManager %s alone uses %.2f cores, %s", heaviest.ID, cpu, advice)
}

// refusals names the coolest of the nodes that could take nothing, and why.
func (c Case) refusals() string {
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
		if reason != "" && node.Name != c.From && len(clauses) < maxNamed {
			clauses = append(clauses, "; "+node.Name+" "+reason)
		}
	}
	return strings.Join(clauses, "")
}
