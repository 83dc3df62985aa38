package subtasks

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"

	"slotwise/scoring"
	"slotwise/slots"
)

// Relocation says which TaskManagers a job gives up all of its slots on.
type Relocation struct {
	Leave []string
	// Search lets the subtasks change places too. Otherwise each slot keeps its own.
	Search bool
}

// Relocate is [Reassign] for a job that takes other free slots in place of some of its own, each where it loads the
// TaskManager least. It is declined if there are too few. With nothing to leave and no search, it gives the present loads.
func Relocate(request slots.Request, graph Graph, current []Slot, relocation Relocation) (Assignment, error) {
	s, whyNot, err := newPlaced(request, graph, current)
	if s == nil {
		return declined(whyNot), err
	}
	before := s.assignment(graph)
	if whyNot := s.leave(relocation.Leave); whyNot != "" {
		return declined(whyNot), nil
	}
	all := s.hosts
	s.useOnlyHeldSlots()
	if relocation.Search && !s.isEvenWithin(minReassignGain) {
		unsearched, restore := s.worstLoad(), s.remember()
		s.optimise(rand.New(rand.NewPCG(1, 1)))
		if s.worstLoad() > unsearched {
			restore()
		}
	}
	s.hosts = all
	assignment := s.assignment(graph)
	assignment.takeFlinksLoadsFrom(before)
	assignment.SpeedUp = graph.SpeedUp(before, assignment)
	return assignment, nil
}

func (s *placed) leave(taskManagers []string) (whyNot string) {
	var leaving []*jobSlot
	var staying []*host
	room := 0
	for _, h := range s.hosts {
		if slices.Contains(taskManagers, h.ID) {
			leaving = append(leaving, h.slots...)
		} else {
			staying = append(staying, h)
			room += h.freeSlots
		}
	}
	if room < len(leaving) {
		return fmt.Sprintf("no other node has room for %d slots", len(leaving))
	}
	var cpu scoring.Cores
	for _, slot := range leaving {
		cpu += slot.cpu / scoring.Cores(len(leaving))
	}
	hosts := cheapestOf(staying, func(h *host) float64 {
		if h.node.Slowness > 1 {
			return max(h.load(cpu), min(1, float64(cpu))) * h.node.Slowness
		}
		return h.load(cpu)
	})
	slices.SortStableFunc(leaving, func(a, b *jobSlot) int { return cmp.Compare(b.cpu, a.cpu) })
	for _, slot := range leaving {
		slot.moveTo(hosts.next(hasFreeSlot))
	}
	return ""
}
