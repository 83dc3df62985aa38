package subtasks

import (
	"slices"

	"slotwise/scoring"
	"slotwise/slots"
)

// layout is an assignment in progress. Each of its changes keeps it legal.
type layout struct {
	groups  []*sharingGroup
	strands []*strand
	tasks   []*task
	slots   []*jobSlot
	hosts   []*host
}

// sharingGroup has as many slots as its widest strand has tasks.
type sharingGroup struct {
	slots []*jobSlot
	cpu   scoring.Cores
	// seated counts the slots that a [placed] has filled.
	seated int
}

// strand is a vertex, or the vertices of a co-location group. A slot holds at most one of its tasks.
type strand struct {
	group *sharingGroup
	tasks []*task
	cpu   scoring.Cores
}

// task is the subtasks of one index in a strand.
type task struct {
	strand   *strand
	index    int
	subtasks []Subtask
	cpu      scoring.Cores
	slot     *jobSlot
	// stateOn names the TaskManager with its local state. home is that one, or nil if it is no host.
	stateOn string
	home    *host
	// partners are at the other ends of its forward edges.
	partners []*task
}

type jobSlot struct {
	group *sharingGroup
	host  *host
	tasks []*task
	cpu   scoring.Cores
}

// host is a TaskManager that may take slots of the job.
type host struct {
	slots.TaskManager
	node *slots.Host
	// index is the place of its claim on the node's CPU. freeSlots count down from the request's.
	index, freeSlots int
	tier             int
	slots            []*jobSlot
	// onNode are all hosts of its node, whose loads depend on each other.
	onNode []*host
}

func layoutOf(graph Graph) *layout {
	l := &layout{}
	groups := map[string]*sharingGroup{}
	coLocated, byVertex := map[string]*strand{}, map[string]*strand{}
	for _, vertex := range graph.Vertices {
		if groups[vertex.SharingGroup] == nil {
			groups[vertex.SharingGroup] = &sharingGroup{}
			l.groups = append(l.groups, groups[vertex.SharingGroup])
		}
		s := coLocated[vertex.CoLocation]
		if s == nil || vertex.CoLocation == "" {
			s = &strand{group: groups[vertex.SharingGroup]}
			l.strands = append(l.strands, s)
		}
		coLocated[vertex.CoLocation], byVertex[vertex.ID] = s, s
		l.addVertex(vertex, s)
	}
	for _, vertex := range graph.Vertices {
		for _, source := range vertex.ForwardFrom {
			linkForward(byVertex[source], byVertex[vertex.ID], len(vertex.CPU))
		}
	}
	return l
}

func (l *layout) addVertex(vertex Vertex, s *strand) {
	for index, cpu := range vertex.CPU {
		if index == len(s.tasks) {
			s.tasks = append(s.tasks, &task{strand: s, index: index})
			l.tasks = append(l.tasks, s.tasks[index])
		}
		if index == len(s.group.slots) {
			s.group.slots = append(s.group.slots, &jobSlot{group: s.group})
			l.slots = append(l.slots, s.group.slots[index])
		}
		t := s.tasks[index]
		t.subtasks = append(t.subtasks, Subtask{Vertex: vertex.ID, Index: index})
		t.cpu += cpu
		s.cpu += cpu
		s.group.cpu += cpu
		if t.stateOn == "" && len(vertex.LocalState) > 0 {
			t.stateOn = vertex.LocalState[index]
		}
	}
}

func linkForward(from, to *strand, parallelism int) {
	if from == to {
		return
	}
	for index := range parallelism {
		a, b := from.tasks[index], to.tasks[index]
		a.partners = append(a.partners, b)
		b.partners = append(b.partners, a)
	}
}

func (l *layout) addNode(node *slots.Host) (freeSlots int) {
	var onNode []*host
	for index, tm := range node.TaskManagers {
		if tm.FreeSlots > 0 {
			onNode = append(onNode, &host{TaskManager: tm, node: node, index: index, freeSlots: tm.FreeSlots, tier: node.Tier})
			freeSlots += tm.FreeSlots
		}
	}
	for _, h := range onNode {
		h.onNode = onNode
	}
	l.hosts = append(l.hosts, onNode...)
	return freeSlots
}

func (l *layout) findLocalState() {
	byID := make(map[string]*host, len(l.hosts))
	for _, h := range l.hosts {
		byID[h.ID] = h
	}
	for _, t := range l.tasks {
		t.home = byID[t.stateOn]
	}
}

// load is the host's load with some more demand added.
func (h *host) load(more scoring.Cores) float64 { return h.node.CPU.Load(h.index, more) }

// jobLoad is in terms of the fastest node's cores. It is 0 if the job has no slot there.
func (h *host) jobLoad() float64 {
	if len(h.slots) == 0 {
		return 0
	}
	load := h.load(0)
	if h.node.Slowness > 1 && load < 1 {
		// A slow node's many cores don't make one thread faster.
		for _, s := range h.slots {
			for _, t := range s.tasks {
				load = max(load, min(1, float64(t.cpu)))
			}
		}
	}
	return load * h.node.Slowness
}

func (l *layout) worstLoad() (worst float64) {
	for _, h := range l.hosts {
		worst = max(worst, h.jobLoad())
	}
	return worst
}

// isEvenWithin reports whether the worst load is within a factor of the least. It is then as near to the optimum,
// since what one host sheds another must take.
func (l *layout) isEvenWithin(factor float64) bool {
	worst := l.worstLoad()
	return !slices.ContainsFunc(l.hosts, func(h *host) bool { return factor*h.jobLoad() < worst })
}

// moveTo takes nil for no host.
func (s *jobSlot) moveTo(h *host) {
	if s.host != nil {
		s.host.node.CPU.Add(s.host.index, -s.cpu)
		s.host.freeSlots++
		s.host.slots = without(s.host.slots, s)
	}
	s.host = h
	if h != nil {
		h.node.CPU.Add(h.index, s.cpu)
		h.freeSlots--
		h.slots = append(h.slots, s)
	}
}

// enter takes a slot that has a host, or nil for none.
func (t *task) enter(s *jobSlot) {
	if t.slot != nil {
		t.slot.add(-t.cpu)
		t.slot.tasks = without(t.slot.tasks, t)
	}
	t.slot = s
	if s != nil {
		s.add(t.cpu)
		s.tasks = append(s.tasks, t)
	}
}

func (s *jobSlot) add(cpu scoring.Cores) {
	s.cpu += cpu
	s.host.node.CPU.Add(s.host.index, cpu)
}

// taskOf returns nil if the slot has room for the strand.
func (s *jobSlot) taskOf(wanted *strand) *task {
	for _, t := range s.tasks {
		if t.strand == wanted {
			return t
		}
	}
	return nil
}

// exchangeTasks gives each of two slots the other's task of a strand, if it has one. A second call undoes it.
func exchangeTasks(a, b *jobSlot, of *strand) {
	fromA, fromB := a.taskOf(of), b.taskOf(of)
	if fromA != nil {
		fromA.enter(b)
	}
	if fromB != nil {
		fromB.enter(a)
	}
}

// exchangeHosts is undone by a second call.
func exchangeHosts(a, b *jobSlot) {
	ofA, ofB := a.host, b.host
	a.moveTo(ofB)
	b.moveTo(ofA)
}

func (l *layout) clear() {
	for _, t := range l.tasks {
		t.enter(nil)
	}
	for _, s := range l.slots {
		s.moveTo(nil)
		s.cpu = 0
	}
}

// remember returns a function that puts the layout back as it is now.
func (l *layout) remember() (restore func()) {
	hosts, slotOf := make([]*host, len(l.slots)), make([]*jobSlot, len(l.tasks))
	for i, s := range l.slots {
		hosts[i] = s.host
	}
	for i, t := range l.tasks {
		slotOf[i] = t.slot
	}
	return func() {
		l.clear()
		for i, s := range l.slots {
			s.moveTo(hosts[i])
		}
		for i, t := range l.tasks {
			t.enter(slotOf[i])
		}
	}
}

// without does not keep the order.
func without[T comparable](list []T, item T) []T {
	last := len(list) - 1
	list[slices.Index(list, item)] = list[last]
	return list[:last]
}
