package plan

import (
	"cmp"
	"math"
	"slices"

	"slotwise/internal/capacity"
	"slotwise/internal/fleet"
	"slotwise/internal/record"
	"slotwise/scoring"
	"slotwise/slots"
	"slotwise/slots/subtasks"
)

// AtStart is the best use of the slots that a starting job has got. The only error is a [*slots.FieldError].
func AtStart(v *capacity.View, layout *Layout, demands record.Demands) (subtasks.Assignment, error) {
	graph, isMeasured := graphOf(layout, demands.For(layout.Job))
	inputs, _ := v.Without(layout.Job).Inputs(layout.request)
	if !isMeasured {
		return subtasks.Spread(inputs, graph, layout.Current)
	}
	return subtasks.Reassign(inputs, graph, layout.Current)
}

// WholeJob is the id of the vertex that stands for a job that was not measured.
const WholeJob = "job"

// oneVertex stands for a job that was not measured. Each of its slots has one subtask, which needs the mean of what they use.
func oneVertex(v *capacity.View, job fleet.Job) (graph subtasks.Graph, current []subtasks.Slot) {
	const leastCPU = 0.01
	var used, measuredSlots scoring.Cores
	for _, tm := range v.Polled().TaskManagers {
		if tm.SlotsByJob[job.ID] == 0 {
			continue
		}
		for range tm.SlotsByJob[job.ID] {
			current = append(current, subtasks.Slot{TaskManager: tm.ID, Subtasks: []subtasks.Subtask{{Vertex: WholeJob, Index: len(current)}}})
		}
		if usage, reading := v.TaskManagerCPU(&tm); reading != nil {
			used += v.SplitByJob(&tm, usage)[job.ID]
			measuredSlots += scoring.Cores(tm.SlotsByJob[job.ID])
		}
	}
	cpu := v.Settings().OptionsFor(job.Name, v.History(job.Name).SlotCPU).SlotCPU
	if measuredSlots > 0 {
		cpu = min(max(leastCPU, used/measuredSlots), slots.MaxSlotCPU)
	}
	return subtasks.Graph{Vertices: []subtasks.Vertex{{ID: WholeJob, CPU: slices.Repeat([]scoring.Cores{cpu}, len(current))}}}, current
}

// isOfAnotherRun reports whether no demand was measured of this job since it started. Such demands still say which subtasks are
// heavy, but not how much CPU is to spare, as the job's throughput may have changed.
func isOfAnotherRun(demands []record.VertexDemand, job fleet.Job) bool {
	// The subtasks' ages also show a restart that fell between two polls.
	youngest := math.Inf(1)
	for _, vertex := range job.Figures.Vertices {
		for _, subtask := range vertex.Subtasks {
			youngest = min(youngest, subtask.AgeSeconds)
		}
	}
	return !slices.ContainsFunc(demands, func(demand record.VertexDemand) bool {
		return cmp.Or(demand.Job, job.ID) == job.ID && job.Figures.At.Sub(demand.MeasuredAt).Seconds() < youngest
	})
}

// graphOf gives the subtasks of a vertex that was never measured the mean demand of the others.
func graphOf(layout *Layout, demands []record.VertexDemand) (graph subtasks.Graph, isMeasured bool) {
	measured := make(map[string][]scoring.Cores, len(demands))
	for _, demand := range demands {
		measured[demand.Vertex] = demand.CPU
	}
	var total, count scoring.Cores
	for _, described := range layout.Vertices {
		vertex := subtasks.Vertex{
			ID: described.ID, SharingGroup: described.SharingGroup, CoLocation: described.CoLocation, ForwardFrom: described.ForwardFrom,
		}
		if cpu := measured[vertex.ID]; len(cpu) > 0 {
			vertex.CPU = subtasks.CarryOver(cpu, len(described.Slots), described.KeyGroups)
		}
		for _, cpu := range vertex.CPU {
			total += cpu
			count++
		}
		if layout.RecoversLocally {
			for _, position := range described.Slots {
				vertex.LocalState = append(vertex.LocalState, layout.Slots[position].TaskManager)
			}
		}
		graph.Vertices = append(graph.Vertices, vertex)
	}
	for i, vertex := range graph.Vertices {
		if vertex.CPU == nil {
			graph.Vertices[i].CPU = slices.Repeat([]scoring.Cores{total / max(1, count)}, len(layout.Vertices[i].Slots))
		}
	}
	return graph, total > 0
}
