package subtasks

import (
	"slices"

	"slotwise/slots"
)

// placed is a layout that remembers the slots in which the job began.
type placed struct {
	*layout
	// places are those slots, in the caller's order, and placeOf is the one of each task.
	places  []place
	placeOf map[*task]int
}

type place struct {
	host  *host
	group *sharingGroup
}

// newPlaced returns the job as it is in the current slots, or nil as for [newLayout].
func newPlaced(request slots.Request, graph Graph, current []Slot) (_ *placed, whyNot string, _ error) {
	l, whyNot, err := newLayout(request, graph, true)
	if l == nil {
		return nil, whyNot, err
	}
	s := &placed{layout: l, placeOf: make(map[*task]int, len(l.tasks))}
	if err := s.seat(current); err != nil {
		return nil, "", err
	}
	return s, "", nil
}

func (s *placed) seat(current []Slot) error {
	if len(current) != len(s.slots) {
		return slots.Invalid("slots", "has %d, and the job needs %d", len(current), len(s.slots))
	}
	hosts := make(map[string]*host, len(s.hosts))
	for _, h := range s.hosts {
		h.tier = 0 // The job has these slots whatever the state of their nodes.
		hosts[h.ID] = h
	}
	unseated := map[Subtask]*task{}
	for _, t := range s.tasks {
		for _, subtask := range t.subtasks {
			unseated[subtask] = t
		}
	}
	for i, slot := range current {
		if h := hosts[slot.TaskManager]; h == nil || !hasFreeSlot(h) {
			return slots.Invalid(slots.FieldPath("slots", i, "taskManager"), "%q has no such slot", slot.TaskManager)
		}
		if !s.seatSlot(slot, hosts[slot.TaskManager], unseated) {
			return slots.Invalid(slots.FieldPath("slots", i, "subtasks"), "are not those of one slot of this job")
		}
	}
	if len(unseated) > 0 {
		return slots.Invalid("slots", "leave out %d subtasks", len(unseated))
	}
	return nil
}

// useOnlyHeldSlots keeps a search from the hosts' other free slots.
func (s *placed) useOnlyHeldSlots() {
	for _, h := range s.hosts {
		h.freeSlots = 0
	}
	s.hosts = slices.DeleteFunc(slices.Clone(s.hosts), func(h *host) bool { return len(h.slots) == 0 })
}

// seatSlot reports whether the slot is legal.
func (s *placed) seatSlot(slot Slot, h *host, unseated map[Subtask]*task) bool {
	if len(slot.Subtasks) == 0 || unseated[slot.Subtasks[0]] == nil {
		return false
	}
	group := unseated[slot.Subtasks[0]].strand.group
	if group.seated == len(group.slots) {
		return false
	}
	target := group.slots[group.seated]
	group.seated++
	target.moveTo(h)
	for _, subtask := range slot.Subtasks {
		t := unseated[subtask]
		if t != nil && t.slot == nil && t.strand.group == group && target.taskOf(t.strand) == nil {
			t.enter(target)
			s.placeOf[t] = len(s.places)
		}
		if t == nil || t.slot != target {
			return false
		}
		delete(unseated, subtask)
	}
	s.places = append(s.places, place{h, group})
	return true
}

func (s *placed) hostBefore(t *task) *host { return s.places[s.placeOf[t]].host }

// repack puts the layout into the first slots. A task that stays on its TaskManager stays in its slot, since Flink
// keeps local state by slot.
func (s *placed) repack() []Slot {
	places := s.regroupPlaces()
	indexes := map[place][]int{}
	filled := make([]Slot, len(places))
	for i, p := range places {
		indexes[p] = append(indexes[p], i)
		filled[i].TaskManager = p.host.ID
	}
	for _, strand := range s.strands {
		isTaken := map[int]bool{}
		var arrivals []*task
		for _, t := range strand.tasks {
			if i := s.placeOf[t]; places[i] == (place{t.slot.host, strand.group}) {
				isTaken[i] = true
				filled[i].Subtasks = append(filled[i].Subtasks, t.subtasks...)
			} else {
				arrivals = append(arrivals, t)
			}
		}
		tried := map[*host]int{}
		for _, t := range arrivals {
			h := t.slot.host
			open := indexes[place{h, strand.group}]
			for isTaken[open[tried[h]]] {
				tried[h]++
			}
			i := open[tried[h]]
			isTaken[i] = true
			filled[i].Subtasks = append(filled[i].Subtasks, t.subtasks...)
		}
	}
	return filled
}

// regroupPlaces gives as few slots as it can to another sharing group.
func (s *placed) regroupPlaces() []place {
	wanted := map[place]int{}
	for _, slot := range s.slots {
		wanted[place{slot.host, slot.group}]++
	}
	places := make([]place, len(s.places))
	for i, p := range s.places {
		if wanted[p] > 0 {
			wanted[p]--
			places[i] = p
		}
	}
	for i, before := range s.places {
		if places[i].host != nil {
			continue
		}
		planned := before.host.slots
		open := slices.IndexFunc(planned, func(slot *jobSlot) bool { return wanted[place{slot.host, slot.group}] > 0 })
		places[i] = place{before.host, planned[open].group}
		wanted[places[i]]--
	}
	return places
}
