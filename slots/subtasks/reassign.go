package subtasks

import (
	"math/rand/v2"
	"slices"

	"slotwise/slots"
)

const (
	// minReassignGain is more than measured demands differ by chance.
	minReassignGain = 1.05
	// FullLoad is the load from which a TaskManager may be what holds a job back.
	FullLoad = 0.8
)

// Reassign is [Assign] for a job whose subtasks have slots already. The request's free slots must include
// those, and it takes no other. Slot i of the result is slot i of current, and Flink's loads are those of current. A plan that
// gains too little is declined, and then has the present loads. The only error is a [*slots.FieldError].
func Reassign(request slots.Request, graph Graph, current []Slot) (Assignment, error) {
	s, whyNot, err := newPlaced(request, graph, current)
	if s == nil {
		return declined(whyNot), err
	}
	s.useOnlyHeldSlots()
	before := s.assignment(graph)
	if s.hasLocalState() && before.WorstLoad < FullLoad {
		return kept(before, "the job has CPU to spare, and its subtasks keep their local state"), nil
	}
	// A job's start waits for the search, so it is skipped where it can find nothing.
	if !s.isEvenWithin(minReassignGain) {
		s.optimise(rand.New(rand.NewPCG(1, 1)))
	}
	after := s.worstLoad()
	if before.WorstLoad <= minReassignGain*after || after == 0 {
		return kept(before, "no other placement in the same slots is clearly better"), nil
	}
	assignment := s.assignment(graph)
	assignment.Slots = s.repack()
	assignment.takeFlinksLoadsFrom(before)
	assignment.SpeedUp = graph.SpeedUp(before, assignment)
	return assignment, nil
}

// Spread is [Reassign] for a job that was never measured. It takes only the parallelism from each vertex's
// CPU, and gives each TaskManager its share of each vertex, by the CPU that it can get. It gives no loads.
func Spread(request slots.Request, graph Graph, current []Slot) (Assignment, error) {
	s, whyNot, err := newPlaced(request, graph, current)
	if s == nil {
		return declined(whyNot), err
	}
	if s.hasLocalState() {
		return declined("the job was never measured, and its subtasks keep their local state"), nil
	}
	s.useOnlyHeldSlots()
	s.spreadByCapacity()
	if !slices.ContainsFunc(s.tasks, func(t *task) bool { return t.slot.host != s.hostBefore(t) }) {
		return declined("the job was never measured, and each of its vertices is spread by capacity already"), nil
	}
	return Assignment{Slots: s.repack(), TaskManagers: []TaskManagerLoad{}}, nil
}

func kept(current Assignment, why string) Assignment {
	current.Slots, current.Declined, current.SpeedUp = []Slot{}, why, 1
	current.takeFlinksLoadsFrom(current)
	return current
}

func (a *Assignment) takeFlinksLoadsFrom(flinks Assignment) {
	a.FlinkWorstLoad = flinks.WorstLoad
	for i, tm := range flinks.TaskManagers {
		a.TaskManagers[i].FlinkLoad = tm.Load
	}
}

func (l *layout) hasLocalState() bool {
	return slices.ContainsFunc(l.tasks, func(t *task) bool { return t.home != nil })
}
