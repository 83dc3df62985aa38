package subtasks

import (
	"fmt"

	"slotwise/scoring"
	"slotwise/slots"
)

// The largest job that [Assign] takes.
const (
	MaxVertices = 1000
	MaxSubtasks = 100_000
)

// Graph is a job, with what each of its subtasks costs.
type Graph struct {
	Vertices []Vertex `json:"vertices"`
}

// Vertex is a chain of operators.
type Vertex struct {
	ID string `json:"id"`
	// CPU is each subtask's demand, so its length is the parallelism.
	CPU []scoring.Cores `json:"cpu"`
	// SharingGroup names the vertices whose subtasks may share a slot.
	SharingGroup string `json:"sharingGroup,omitempty"`
	// CoLocation, unless empty, names vertices whose subtasks of one index must share a slot.
	CoLocation string `json:"coLocation,omitempty"`
	// ForwardFrom are the vertices whose subtasks each feed only this one's of the same index.
	ForwardFrom []string `json:"forwardFrom,omitempty"`
	// LocalState, unless empty, has for each subtask the TaskManager that holds its state, or "".
	LocalState []string `json:"localState,omitempty"`
}

// Validate returns a [*slots.FieldError] for a graph that [Assign] does not take.
func (g Graph) Validate() error {
	if len(g.Vertices) == 0 || len(g.Vertices) > MaxVertices {
		return slots.Invalid("vertices", "must have from 1 to %d, not %d", MaxVertices, len(g.Vertices))
	}
	if err := slots.ValidateKeys(g.Vertices, "vertices", "id", func(v Vertex) string { return v.ID }); err != nil {
		return err
	}
	parallelisms := map[string]int{}
	for _, vertex := range g.Vertices {
		parallelisms[vertex.ID] = len(vertex.CPU)
	}
	subtasks := 0
	sharingGroups := map[string]string{}
	for i, vertex := range g.Vertices {
		subtasks += len(vertex.CPU)
		if subtasks > MaxSubtasks {
			return slots.Invalid(slots.FieldPath("vertices", i, "cpu"), "takes the job over the limit of %d subtasks", MaxSubtasks)
		}
		if group, isSeen := sharingGroups[vertex.CoLocation]; isSeen && vertex.CoLocation != "" && group != vertex.SharingGroup {
			return slots.Invalid(slots.FieldPath("vertices", i, "coLocation"), "%q has vertices of two sharing groups", vertex.CoLocation)
		}
		sharingGroups[vertex.CoLocation] = vertex.SharingGroup
		if err := vertex.validate(i, parallelisms); err != nil {
			return err
		}
	}
	return nil
}

func (v Vertex) validate(position int, parallelisms map[string]int) error {
	field := func(name string, index int) string {
		return slots.FieldPath("vertices", position, fmt.Sprintf("%s[%d]", name, index))
	}
	if len(v.CPU) == 0 {
		return slots.Invalid(slots.FieldPath("vertices", position, "cpu"), "must have one amount for each subtask, and has none")
	}
	for index, cpu := range v.CPU {
		if !(cpu >= 0 && cpu <= slots.MaxSlotCPU) {
			return slots.Invalid(field("cpu", index), "must be from 0 to %d cores, not %v", slots.MaxSlotCPU, cpu)
		}
	}
	if len(v.LocalState) > 0 && len(v.LocalState) != len(v.CPU) {
		return slots.Invalid(slots.FieldPath("vertices", position, "localState"), "has %d TaskManagers for %d subtasks", len(v.LocalState), len(v.CPU))
	}
	isListed := map[string]bool{v.ID: true}
	for index, id := range v.ForwardFrom {
		switch parallelism, isKnown := parallelisms[id]; {
		case !isKnown:
			return slots.Invalid(field("forwardFrom", index), "%q is not a vertex", id)
		case isListed[id]:
			return slots.Invalid(field("forwardFrom", index), "%q is the vertex itself, or is given twice", id)
		case parallelism != len(v.CPU):
			return slots.Invalid(field("forwardFrom", index), "%q has %d subtasks, and this vertex has %d", id, parallelism, len(v.CPU))
		}
		isListed[id] = true
	}
	return nil
}
