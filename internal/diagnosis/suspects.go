package diagnosis

import (
	"cmp"
	"slices"

	"slotwise/internal/fleet"
)

// maxSuspects bounds the work for a large job, in which thousands of subtasks may be equally busy.
const maxSuspects = 20

// accused is a subtask that may set its job's pace, with all that is known of it.
type accused struct {
	Evidence
	vertex fleet.Vertex
	host   *host
	job    symptoms
	// siblingUsualRecords is the median of the siblings' usual rates.
	siblingUsualRecords float64
	// speed is its node's by this subtask, and speedByOthers by the job's other subtasks there. Each is 0 if it is not known.
	speed, speedByOthers float64
}

// suspectsOf lists the busiest subtask of each vertex on each TaskManager, busiest first, down to those
// that are nearly as busy as the first.
func (w *Workload) suspectsOf(job fleet.Job, found symptoms) []accused {
	const nearlyAsBusy = 0.8
	// Back-pressure comes from downstream, so it clears the sources.
	skipsSources := found.isHeldBackInside() && found.mostBusyInside > 0
	mostBusy := found.mostBusy()
	if skipsSources {
		mostBusy = found.mostBusyInside
	}
	var suspects []accused
	for _, vertex := range job.Figures.Vertices {
		if vertex.IsSource && skipsSources {
			continue
		}
		busiestOn := map[string]fleet.Subtask{}
		for _, s := range vertex.Subtasks {
			if other, hasOther := busiestOn[s.TaskManager]; s.Busy >= nearlyAsBusy*mostBusy && (!hasOther || s.Busy > other.Busy) {
				busiestOn[s.TaskManager] = s
			}
		}
		for _, s := range busiestOn {
			suspects = append(suspects, accused{Evidence: Evidence{Vertex: vertex.Name, Subtask: s}, vertex: vertex, job: found})
		}
	}
	slices.SortFunc(suspects, func(a, b accused) int {
		return cmp.Or(cmp.Compare(b.Busy, a.Busy), cmp.Compare(a.vertex.ID, b.vertex.ID), cmp.Compare(a.Index, b.Index))
	})
	suspects = suspects[:min(len(suspects), maxSuspects)]
	paces := w.paces(job, 0, nil)
	for i := range suspects {
		w.describe(&suspects[i], paces)
	}
	return suspects
}

func (w *Workload) describe(a *accused, paces []pace) {
	a.host = w.hostOf(a.Subtask)
	a.Node, a.NodeCPU = a.host.Node, a.host.NodeCPU
	a.CPUUsage, a.CPULimit, a.Throttled = a.host.Usage, a.host.Limit, a.host.Throttled
	a.MostBackPressured = a.job.mostBackPressured
	w.compareWithSiblings(a)
	var others []float64
	for _, p := range paces {
		if p.vertex == a.vertex.ID && p.subtask.Index == a.Index {
			a.speed = p.speed
		} else if p.node == a.Node {
			others = append(others, p.speed)
		}
	}
	a.speedByOthers = median(others)
}

func (w *Workload) compareWithSiblings(a *accused) {
	var busy, records, usualRecords, effortsOnHotNodes, effortsOnCoolNodes []float64
	for _, sibling := range a.vertex.Subtasks {
		if sibling.Index == a.Index {
			continue
		}
		busy = append(busy, sibling.Busy)
		records = append(records, sibling.RecordsPerSecond)
		usualRecords = append(usualRecords, sibling.UsualRecordsPerSecond)
		// One with no records would pass for very slow or very fast.
		isComparable := sibling.IsBusyKnown() && (sibling.RecordsPerSecond > 0) == (a.RecordsPerSecond > 0)
		switch host := w.hostOf(sibling); {
		case !isComparable || host.Node == a.Node:
		case host.IsHot:
			effortsOnHotNodes = append(effortsOnHotNodes, sibling.Effort())
		default:
			effortsOnCoolNodes = append(effortsOnCoolNodes, sibling.Effort())
		}
	}
	a.Siblings = len(busy)
	a.SiblingBusy, a.SiblingRecordsPerSecond, a.siblingUsualRecords = median(busy), median(records), median(usualRecords)
	// Siblings on other hot nodes would hide that all of those are slow.
	a.Slowdown = a.Effort() / cmp.Or(median(effortsOnCoolNodes), median(effortsOnHotNodes), a.BestEffort, a.Effort())
	if a.Thread == nil && len(effortsOnCoolNodes) == 0 && a.host.getsNoMore() {
		// There is nothing to compare with, but its subtasks' busy time is spent on far less CPU.
		a.Slowdown = max(a.Slowdown, a.host.busy.sum/a.host.usage())
	}
	if a.Thread != nil && a.Thread.OnCPU > 0 {
		// It would be this much faster with no wait for a core, even if its siblings wait as long.
		a.Slowdown = max(a.Slowdown, a.Busy/max(a.Busy-a.Thread.Waiting, a.Thread.OnCPU))
	}
}
