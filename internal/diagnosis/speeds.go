package diagnosis

import (
	"cmp"
	"maps"
	"slices"

	"slotwise/internal/fleet"
)

const (
	// Below this share of work, a subtask's fixed costs would pass for the cost of its records.
	minWork = 0.02
	// Until this age, a subtask's code is still being compiled.
	warmSeconds = 120
	// No node is taken to be more than this many times as slow or as fast as a usual one.
	maxSpeedFactor = 10
	// EqualSpeeds is the factor within which nodes count as equally fast.
	EqualSpeeds = 1.1
)

// cost is a subtask's seconds for a record, without the time that contention explains. Without the probe
// there are two readings of it, as busy time that was not spent on a core was either blocked or waiting.
type cost struct{ ifBlocked, ifWaiting float64 }

// costOf returns false for a subtask that says nothing about its node.
func (h *host) costOf(s fleet.Subtask) (_ cost, isTelling bool) {
	var work cost
	switch {
	case s.RecordsPerSecond == 0 || !s.IsBusyKnown() || h.Node == "" || h.isShortOfMemory():
		return work, false
	case s.Thread != nil && h.isAtLimit():
		// Behind a limit, a thread also blocks on others that are throttled.
		work = cost{s.Thread.OnCPU, s.Thread.OnCPU}
	case s.Thread != nil:
		// Short blocks are garbage collections and locks, which contention stretches too.
		const shortBlocks = 0.1
		blocked := max(0, s.Busy*(1-shortBlocks)-s.Thread.Runnable())
		work.ifBlocked = s.Thread.OnCPU/h.delivery() + blocked
		work.ifWaiting = work.ifBlocked
	case h.isAtLimit():
		work.ifBlocked = s.Busy * min(1, h.usage()/h.busy.sum)
		work.ifWaiting = work.ifBlocked
	case h.IsHot:
		return work, false
	default:
		work = cost{s.Busy, s.Busy}
		if h.Supply > 0 {
			work.ifWaiting *= min(1, max(h.usage(), h.dueCPU(h.busy))/h.busy.sum)
		}
	}
	return cost{work.ifBlocked / s.RecordsPerSecond, work.ifWaiting / s.RecordsPerSecond}, work.ifWaiting >= minWork
}

// dueCPU is the least that the TaskManager should have got, when its subtasks wanted a core for these shares of time.
func (h *host) dueCPU(wanted shares) float64 { return min(wanted.sum, float64(h.Supply)*wanted.most) }

// delivery is the share of its due CPU that a TaskManager got. It is below 1 if the node has less to give than it reads.
func (h *host) delivery() float64 {
	due := h.dueCPU(h.runnable)
	if h.IsHot || h.isAtLimit() || h.Usage == nil || due == 0 {
		return 1
	}
	return min(1, max(h.usage()/due, 1.0/maxSpeedFactor))
}

// pace is the speed of a subtask's node, by that subtask alone.
type pace struct {
	vertex, node string
	subtask      fleet.Subtask
	speed        float64
}

// paces compares each subtask with its siblings on other nodes. Speeds holds what is known of the nodes already.
func (w *Workload) paces(job fleet.Job, minAgeSeconds float64, speeds map[string]float64) (all []pace) {
	speedOf := func(node string) float64 { return cmp.Or(speeds[node], 1) }
	usualRecords := usualRecordsOf(job)
	isDistorted := w.distortedHosts(job, usualRecords)
	for v, vertex := range job.Figures.Vertices {
		// Measured and inferred costs don't compare, so the measured ones are taken if there are any.
		isProbed := slices.ContainsFunc(vertex.Subtasks, func(s fleet.Subtask) bool { return s.Thread != nil })
		var compared []fleet.Subtask
		var costs []cost
		byNode, belowLimits := map[string][]cost{}, map[string][]cost{}
		for _, s := range vertex.Subtasks {
			h := w.hostOf(s)
			if isDistorted[h] || !hasUsualLoad(vertex, s, usualRecords[v]) {
				continue
			}
			if own, isTelling := h.costOf(s); isTelling && s.AgeSeconds >= minAgeSeconds && isProbed == (s.Thread != nil) {
				compared = append(compared, s)
				costs = append(costs, own)
				byNode[h.Node] = append(byNode[h.Node], own)
				if !h.isAtLimit() {
					belowLimits[h.Node] = append(belowLimits[h.Node], own)
				}
			}
		}
		if len(byNode) < 2 {
			continue
		}
		// A subtask that is held by its limit works in larger batches, so its cheap records are no standard for others.
		if len(belowLimits) > 0 {
			byNode = belowLimits
		}
		usual := usualCost(byNode, speedOf)
		for i, s := range compared {
			h, own := w.hostOf(s), costs[i]
			speed := cautiousMedian([]float64{usual.ifBlocked / own.ifBlocked, usual.ifWaiting / own.ifWaiting})
			// A starved subtask works in larger batches, so its records are cheaper. That is no merit of its node.
			if s.Thread != nil && speed*EqualSpeeds < 1 {
				speed = min(speed, h.delivery())
			}
			if h.isAtLimit() {
				speed = min(speed, speedOf(h.Node))
			}
			all = append(all, pace{vertex.ID, h.Node, s, min(max(speed, 1.0/maxSpeedFactor), maxSpeedFactor)})
		}
	}
	return all
}

// usualRecordsOf has the median rate of each vertex, in their order.
func usualRecordsOf(job fleet.Job) (medians []float64) {
	for _, vertex := range job.Figures.Vertices {
		records := make([]float64, len(vertex.Subtasks))
		for i, s := range vertex.Subtasks {
			records[i] = s.RecordsPerSecond
		}
		medians = append(medians, median(records))
	}
	return medians
}

// hasUsualLoad is true of any source, as that reads less where it is slower.
func hasUsualLoad(vertex fleet.Vertex, s fleet.Subtask, usualRecords float64) bool {
	return vertex.IsSource || (s.RecordsPerSecond < skewFactor*usualRecords && skewFactor*s.RecordsPerSecond > usualRecords)
}

// distortedHosts have a subtask with a hot key, which takes the CPU, the caches and the locks of those beside it.
func (w *Workload) distortedHosts(job fleet.Job, usualRecords []float64) map[*host]bool {
	isDistorted := map[*host]bool{}
	for v, vertex := range job.Figures.Vertices {
		for _, s := range vertex.Subtasks {
			if s.Busy >= suspect && s.RecordsPerSecond > usualRecords[v] && !hasUsualLoad(vertex, s, usualRecords[v]) {
				isDistorted[w.hostOf(s)] = true
			}
		}
	}
	return isDistorted
}

// usualCost is the cost on a node of speed 1. It goes by the nodes that are known to be the fastest, so that
// a job on slow nodes alone does not clear them, and a slow node's repair does not make the others look slow.
func usualCost(byNode map[string][]cost, speedOf func(node string) float64) cost {
	fastest := speedOf(slices.MaxFunc(slices.Collect(maps.Keys(byNode)), func(a, b string) int {
		return cmp.Compare(speedOf(a), speedOf(b))
	}))
	usualOf := func(reading func(cost) float64) float64 {
		var ofNodes []float64
		for node, costs := range byNode {
			if speedOf(node)*EqualSpeeds < fastest {
				continue
			}
			ofSubtasks := make([]float64, len(costs))
			for i, c := range costs {
				ofSubtasks[i] = reading(c)
			}
			ofNodes = append(ofNodes, median(ofSubtasks)*speedOf(node))
		}
		// Of two nodes, the faster counts as the usual one.
		slices.Sort(ofNodes)
		return ofNodes[(len(ofNodes)-1)/2]
	}
	return cost{usualOf(func(c cost) float64 { return c.ifBlocked }), usualOf(func(c cost) float64 { return c.ifWaiting })}
}

// cautiousMedian takes, between the middle two of an even number of speeds, the value that is nearest to 1.
func cautiousMedian(speeds []float64) float64 {
	slices.Sort(speeds)
	return min(max(1, speeds[(len(speeds)-1)/2]), speeds[len(speeds)/2])
}

// NodeSample is what one job's figures say of a node.
type NodeSample struct {
	Node     string
	Speed    float64
	Subtasks int
}

// SampleNodes compares the nodes of a job. It leaves out a node with just one telling subtask, as that may have
// costly keys. Speeds holds what is known of the nodes already, with 1 for a usual one.
func (w *Workload) SampleNodes(job fleet.Job, speeds map[string]float64) (samples []NodeSample) {
	// The CPU of a job that is nearly idle is not read.
	if !w.IsFresh(job) || job.Figures.JVMCPU == nil {
		return nil
	}
	byNode := map[string][]pace{}
	for _, p := range w.paces(job, warmSeconds, speeds) {
		if h := w.hostOf(p.subtask); h.Supply > 0 && h.Usage != nil {
			byNode[p.node] = append(byNode[p.node], p)
		}
	}
	for _, node := range slices.Sorted(maps.Keys(byNode)) {
		if len(byNode[node]) > 1 {
			samples = append(samples, NodeSample{node, agreedSpeed(byNode[node]), len(byNode[node])})
		}
	}
	return samples
}

// agreedSpeed is 1 unless most of the vertices find the node slower, or most find it faster. Of two, that is both.
func agreedSpeed(paces []pace) float64 {
	byVertex := map[string][]float64{}
	for _, p := range paces {
		byVertex[p.vertex] = append(byVertex[p.vertex], p.speed)
	}
	var ofVertices []float64
	for _, speeds := range byVertex {
		ofVertices = append(ofVertices, cautiousMedian(speeds))
	}
	return cautiousMedian(ofVertices)
}

// median is 0 for no values.
func median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}
