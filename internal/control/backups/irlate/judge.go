package irlate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"slotwise/internal/fleet"
	"slotwise/internal/record"
)

// capPercent is the paper's share of a cluster's slots that may run backups.
const capPercent = 20

// Cluster is all that the verdicts depend on.
type Cluster struct {
	Rules  Rules
	Stages []fleet.Stage
	Nodes  []Node
	// Slots counts all of them, and Backups those that run a backup or are about to.
	Slots, Backups int
}

// Judge returns the verdicts, longest time left first, and leaves the cluster unchanged.
func Judge(c Cluster) []record.StragglerVerdict {
	type stageID struct{ job, vertex string }
	nodes := cloneNodes(c.Nodes)
	slowNodes := map[stageID]map[string]bool{}
	var verdicts []record.StragglerVerdict
	for _, stage := range c.Stages {
		y := measure(stage, c.Rules)
		slowNodes[stageID{stage.Job, stage.Vertex}] = y.slowNodes
		verdicts = append(verdicts, lateTasks(stage, y, nodes)...)
	}
	slices.SortFunc(verdicts, func(a, b record.StragglerVerdict) int {
		byTimeLeft := cmp.Compare(timeLeft(b.TaskEstimate), timeLeft(a.TaskEstimate))
		return cmp.Or(byTimeLeft, cmp.Compare(a.Job, b.Job), cmp.Compare(a.Vertex, b.Vertex), a.Subtask-b.Subtask)
	})
	limit := max(1, c.Slots*capPercent/100)
	for i := range verdicts {
		v := &verdicts[i]
		if v.Finding == record.Skewed {
			continue
		}
		if c.Backups >= limit {
			v.Finding = record.Capped
			v.Why = fmt.Sprintf("%s, but the cap of %d backups is reached", v.Why, limit)
			continue
		}
		v.Target = takeSlot(nodes, *v, slowNodes[stageID{v.Job, v.Vertex}])
		if v.Target == nil {
			v.Finding = record.NoNode
			v.Why += ", but no node with a lower load has a free slot"
		} else {
			c.Backups++
		}
	}
	return verdicts
}

func lateTasks(s fleet.Stage, y yardstick, nodes []Node) (verdicts []record.StragglerVerdict) {
	class := ClassOf(s, y.rules)
	for _, t := range s.Tasks {
		if t.Finished || t.HasBackup || t.AgeSeconds < y.rules.MinAgeSeconds || !isCounted(t, y.rules) {
			continue
		}
		e, isSlow := y.estimate(t)
		v := record.StragglerVerdict{
			Job: s.Job, Vertex: s.Vertex, VertexName: s.Name, Subtask: t.Subtask, Attempt: t.Attempt, Node: t.Node,
			Finding: record.BackUp, Class: class, Load: 1, TaskEstimate: e,
		}
		pace := fmt.Sprintf("it does %.0f records a second, and its siblings %.0f", e.RecordsPerSecond, e.SiblingRecordsPerSecond)
		switch {
		case isSlow && e.Stuck:
			v.Why = fmt.Sprintf("it has counted no record for %.0f s; overall %s", t.StillSeconds, pace)
		case isSlow:
			v.Why = fmt.Sprintf("%s, so it has %.0f s left where a fresh attempt takes %.0f s", pace, e.SecondsLeft, e.FreshSeconds)
		case y.isLateFromSkew(t, e):
			v.Finding = record.Skewed
			v.Why = fmt.Sprintf("it has %.1f times its siblings' data, which a backup would have too: %s", e.DataShare, pace)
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
