package irlate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// capPercent is the paper's share of a cluster's slots that may run backups.
const capPercent = 20

// Finding is what is to be done about a late task.
type Finding string

// The findings.
const (
	BackUp Finding = "back-up"
	Skewed Finding = "skewed"
	Capped Finding = "capped"
	NoNode Finding = "no-node"
)

// Cluster is all that the verdicts depend on.
type Cluster struct {
	Rules  Rules
	Stages []Stage
	Nodes  []Node
	// Slots counts all of them, and Backups those that run a backup or are about to.
	Slots, Backups int
}

// Verdict is on one late task.
type Verdict struct {
	Job        string  `json:"job" doc:"The job's id"`
	Vertex     string  `json:"vertex"`
	VertexName string  `json:"vertexName"`
	Subtask    int     `json:"subtask"`
	Attempt    int     `json:"attempt"`
	Node       string  `json:"node" doc:"Where the late attempt runs"`
	Finding    Finding `json:"finding" enum:"back-up,skewed,capped,no-node"`
	Why        string  `json:"why"`
	Class      Class   `json:"class" enum:"cpu-bound,io-bound"`
	Load       float64 `json:"load" doc:"Of that node, for the class. 1 with no valid reading."`
	Estimate
	Target *Target `json:"target,omitempty"`
}

// Judge returns the verdicts, longest time left first, and leaves the cluster unchanged.
func Judge(c Cluster) []Verdict {
	nodes, slowNodes := cloneNodes(c.Nodes), map[[2]string]map[string]bool{}
	var verdicts []Verdict
	for _, stage := range c.Stages {
		y := stage.measure(c.Rules)
		slowNodes[[2]string{stage.Job, stage.Vertex}], verdicts = y.slowNodes, append(verdicts, stage.lateTasks(y, nodes)...)
	}
	slices.SortFunc(verdicts, func(a, b Verdict) int {
		return cmp.Or(cmp.Compare(b.timeLeft(), a.timeLeft()), cmp.Compare(a.Job, b.Job), cmp.Compare(a.Vertex, b.Vertex), a.Subtask-b.Subtask)
	})
	limit := max(1, c.Slots*capPercent/100)
	for i := range verdicts {
		v := &verdicts[i]
		if v.Finding == Skewed {
			continue
		}
		if c.Backups >= limit {
			v.Finding, v.Why = Capped, fmt.Sprintf("%s, but the cap of %d backups is reached", v.Why, limit)
		} else if v.Target = takeSlot(nodes, *v, slowNodes[[2]string{v.Job, v.Vertex}]); v.Target == nil {
			v.Finding, v.Why = NoNode, v.Why+", but no node with a lower load has a free slot"
		} else {
			c.Backups++
		}
	}
	return verdicts
}

func (s Stage) lateTasks(y yardstick, nodes []Node) (verdicts []Verdict) {
	class := s.Class(y.rules)
	for _, t := range s.Tasks {
		if t.Finished || t.HasBackup || t.AgeSeconds < y.rules.MinAgeSeconds || !t.isCounted(y.rules) {
			continue
		}
		e, isSlow := y.estimate(t)
		v := Verdict{Job: s.Job, Vertex: s.Vertex, VertexName: s.Name, Subtask: t.Subtask, Attempt: t.Attempt, Node: t.Node, Finding: BackUp, Class: class, Load: 1, Estimate: e}
		pace := fmt.Sprintf("it does %.0f records a second, and its siblings %.0f", e.RecordsPerSecond, e.SiblingRecordsPerSecond)
		switch {
		case isSlow && e.Stuck:
			v.Why = fmt.Sprintf("it has counted no record for %.0f s; overall %s", t.StillSeconds, pace)
		case isSlow:
			v.Why = fmt.Sprintf("%s, so it has %.0f s left where a fresh attempt takes %.0f s", pace, e.SecondsLeft, e.FreshSeconds)
		case y.isLateFromSkew(t, e):
			v.Finding, v.Why = Skewed, fmt.Sprintf("it has %.1f times its siblings' data, which a backup would have too: %s", e.DataShare, pace)
		default:
			continue
		}
		if i := slices.IndexFunc(nodes, func(n Node) bool { return n.Name == t.Node }); i >= 0 {
			v.Load = nodes[i].Load(class)
		}
		verdicts = append(verdicts, v)
	}
	return verdicts
}

func cloneNodes(nodes []Node) []Node {
	nodes = slices.Clone(nodes)
	for i := range nodes {
		nodes[i].Seats = slices.Clone(nodes[i].Seats)
		for j, seat := range nodes[i].Seats {
			nodes[i].Seats[j].Idle = maps.Clone(seat.Idle)
		}
	}
	return nodes
}
