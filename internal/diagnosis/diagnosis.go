// Package diagnosis says what holds a running job back. It has no clock and no I/O.
package diagnosis

import (
	"cmp"
	"fmt"
	"slices"

	"slotwise/internal/fleet"
)

// Verdict is the cause that was found.
type Verdict string

// The verdicts.
const (
	KeepingUp    Verdict = "keeping-up"
	HotNode      Verdict = "hot-node"
	Skew         Verdict = "skew"
	SlowOperator Verdict = "slow-operator"
	Unknown      Verdict = "unknown"
)

const (
	// A job is held back if a subtask is this busy, or one is this back-pressured.
	saturated, obstructed = 0.9, 0.25
	// A subtask that is less busy than this holds nothing back, unless none is busier.
	suspect = 0.5
	// skewFactor is how many times its siblings' records make a subtask's data skewed.
	skewFactor = 2
	// SlowFactor is how many times the usual time for a record makes a subtask slow.
	SlowFactor = 1.5
)

// Diagnosis is a verdict with its evidence.
type Diagnosis struct {
	Verdict Verdict `json:"verdict" enum:"keeping-up,hot-node,skew,slow-operator,unknown"`
	Summary string  `json:"summary"`
	// Evidence is nil unless something holds the job back.
	Evidence *Evidence `json:"evidence,omitempty"`
}

// Evidence is the subtask that sets the job's pace, beside the others of its vertex.
type Evidence struct {
	Vertex string `json:"vertex"`
	fleet.Subtask
	NodeCPU                 float64 `json:"nodeCpu,omitempty" doc:"The share of its CPU that the node uses. Absent with no valid reading."`
	SiblingBusy             float64 `json:"siblingBusy" doc:"The median of the vertex's other subtasks"`
	SiblingRecordsPerSecond float64 `json:"siblingRecordsPerSecond" doc:"The median of the vertex's other subtasks"`
	Slowdown                float64 `json:"slowdown" doc:"Its time for a record, over that on other nodes, or else over its own best"`
	MostBackPressured       float64 `json:"mostBackPressured" doc:"The highest share in the job"`
}

// Of takes vertices whose subtasks have their nodes.
func Of(vertices []fleet.Vertex, nodes Nodes) Diagnosis {
	suspects := suspectsOf(vertices, nodes)
	if len(suspects) == 0 {
		return Diagnosis{Verdict: Unknown, Summary: "Flink has given no figures for the job yet"}
	}
	busiest := suspects[0]
	if busiest.Busy < saturated && busiest.MostBackPressured < obstructed {
		summary := fmt.Sprintf("the job keeps up: its busiest subtask is busy %.0f%% of the time", 100*busiest.Busy)
		return Diagnosis{Verdict: KeepingUp, Summary: summary}
	}
	// Skew comes first, as no node is fast enough for it.
	for _, e := range suspects {
		if e.SiblingRecordsPerSecond > 0 && e.RecordsPerSecond >= skewFactor*e.SiblingRecordsPerSecond && e.Busy >= SlowFactor*e.SiblingBusy {
			return e.explains(Skew, "gets %.1f times the records of the others", e.RecordsPerSecond/e.SiblingRecordsPerSecond)
		}
	}
	for _, e := range suspects {
		if nodes.IsHot(e.Node) && e.Slowdown >= SlowFactor {
			return e.explains(HotNode, "takes %.1f times as long for a record on node %s, whose CPU is at %.0f%%",
				e.Slowdown, e.Node, 100*e.NodeCPU)
		}
	}
	return busiest.explains(SlowOperator,
		"is busy %.0f%% of the time, and neither its data nor a hot node accounts for that", 100*busiest.Busy)
}

func (e Evidence) explains(verdict Verdict, format string, figures ...any) Diagnosis {
	summary := fmt.Sprintf("subtask %d of %q ", e.Index, e.Vertex) + fmt.Sprintf(format, figures...)
	return Diagnosis{Verdict: verdict, Evidence: &e, Summary: summary}
}

// suspectsOf describes the busiest subtask of each vertex on each node, busiest first.
func suspectsOf(vertices []fleet.Vertex, nodes Nodes) []Evidence {
	var suspects []Evidence
	var mostBusy, mostBackPressured float64
	for _, vertex := range vertices {
		for _, s := range vertex.Subtasks {
			mostBusy, mostBackPressured = max(mostBusy, s.Busy), max(mostBackPressured, s.BackPressured)
		}
	}
	for _, vertex := range vertices {
		seen := map[string]bool{}
		busiestFirst := slices.Clone(vertex.Subtasks)
		slices.SortStableFunc(busiestFirst, func(a, b fleet.Subtask) int { return cmp.Compare(b.Busy, a.Busy) })
		for _, s := range busiestFirst {
			if s.Busy >= min(suspect, mostBusy) && !seen[s.Node] {
				seen[s.Node] = true
				e := compareWithSiblings(vertex, s)
				e.NodeCPU, e.MostBackPressured = nodes.CPUShare(s.Node), mostBackPressured
				suspects = append(suspects, e)
			}
		}
	}
	slices.SortStableFunc(suspects, func(a, b Evidence) int { return cmp.Compare(b.Busy, a.Busy) })
	return suspects
}

func compareWithSiblings(v fleet.Vertex, s fleet.Subtask) Evidence {
	var busy, records, effortsElsewhere []float64
	for _, sibling := range v.Subtasks {
		if sibling.Index == s.Index {
			continue
		}
		busy, records = append(busy, sibling.Busy), append(records, sibling.RecordsPerSecond)
		// One with no records would pass for very slow or very fast.
		if sibling.Node != s.Node && (sibling.RecordsPerSecond > 0) == (s.RecordsPerSecond > 0) {
			effortsElsewhere = append(effortsElsewhere, sibling.Effort())
		}
	}
	usual := cmp.Or(median(effortsElsewhere), s.BestEffort, s.Effort())
	return Evidence{
		Vertex: v.Name, Subtask: s, SiblingBusy: median(busy), SiblingRecordsPerSecond: median(records), Slowdown: s.Effort() / usual,
	}
}

// median is 0 for no values.
func median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}
