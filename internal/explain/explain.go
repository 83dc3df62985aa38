// Package explain replays a stored decision pick by pick, and sets it beside Flink's own placement.
package explain

import (
	"cmp"
	"fmt"
	"math"

	"slotwise/internal/decision"
	"slotwise/scoring"
	"slotwise/slots"
)

// Explanation is what can be worked out from a decision's evidence.
type Explanation struct {
	Picks []slots.Pick `json:"picks"`
	Comparison
}

// Comparison is an ordering beside what Flink alone would have done.
type Comparison struct {
	Verdict string `json:"verdict" enum:"same,better,equal,worse,unknown" doc:"By the free CPU for the worst-off slot. same is the same nodes."`
	Summary string `json:"summary"`
	// The counts are by node.
	Slots      map[string]int `json:"slots"`
	FlinkSlots map[string]int `json:"flinkSlots"`
}

// Of explains a decision.
func Of(d decision.Decision) (Explanation, error) {
	picks, err := slots.Picks(d.Inputs)
	return Explanation{Picks: picks, Comparison: Compare(d)}, err
}

// Compare judges by the slot that gets the least CPU, as that one sets a job's pace.
func Compare(d decision.Decision) Comparison {
	nodeOf := map[string]string{}
	for _, tm := range d.Inputs.TaskManagers {
		nodeOf[tm.ID] = tm.Node
	}
	c := Comparison{Verdict: "unknown", Slots: map[string]int{}, FlinkSlots: map[string]int{}}
	var needed scoring.Cores
	for i, job := range d.Jobs {
		needed = max(needed, d.Inputs.OptionsOf(d.Inputs.Jobs[i]).SlotCPU)
		for _, id := range job.Order {
			c.Slots[nodeOf[id]]++
		}
		for _, id := range d.Request.Jobs[i].FlinkOrder {
			c.FlinkSlots[cmp.Or(nodeOf[id], slots.UnmappedNode(id))]++
		}
	}
	different := 0
	for node, count := range c.FlinkSlots {
		different += max(0, count-c.Slots[node])
	}
	ours, flinks := worstOff(d, c.Slots), worstOff(d, c.FlinkSlots)
	differ := fmt.Sprintf("%d of Flink's slots would be elsewhere", different)
	figures := fmt.Sprintf("%s; the worst-off slot has %.2f free cores, against %.2f under Flink", differ, ours, flinks)
	// Readings differ by this much by chance.
	const margin = 1.05
	switch ours, flinks = min(ours, needed), min(flinks, needed); {
	case len(c.Slots) == 0:
		c.Summary = "no slot was planned"
	case len(c.FlinkSlots) == 0:
		c.Summary = "the hook did not say what Flink would do"
	case different == 0:
		c.Verdict, c.Summary = "same", "Flink alone would use the same nodes"
	case math.IsNaN(float64(ours + flinks)):
		c.Summary = differ + "; a node has no reading to judge that by"
	case ours > margin*flinks:
		c.Verdict, c.Summary = "better", figures
	case flinks > margin*ours:
		c.Verdict, c.Summary = "worse", figures
	default:
		c.Verdict, c.Summary = "equal", figures
	}
	return c
}

// worstOff is the least free CPU for a slot. It is NaN if one of the nodes has no reading.
func worstOff(d decision.Decision, slotsByNode map[string]int) scoring.Cores {
	free := map[string]scoring.Cores{}
	for _, node := range d.Inputs.Nodes {
		if node.Usage != nil {
			free[node.Name] = node.Allocatable.CPU - node.Usage.CPU - node.Reserved
		}
	}
	for _, tm := range d.Inputs.TaskManagers {
		if _, isRead := free[tm.Node]; isRead {
			free[tm.Node] -= tm.Reserved
		}
	}
	least := scoring.Cores(math.Inf(1))
	for node, count := range slotsByNode {
		cores, isRead := free[node]
		if !isRead {
			return scoring.Cores(math.NaN())
		}
		least = min(least, max(0, cores)/scoring.Cores(count))
	}
	return least
}
