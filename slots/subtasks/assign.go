// Package subtasks chooses which subtask of a job runs in which slot. It is pure, with no clock and no I/O.
package subtasks

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"

	"slotwise/scoring"
	"slotwise/slots"
	"slotwise/slots/internal/ranking"
)

// Assignment says which subtasks run in which slot.
type Assignment struct {
	// Slots are by TaskManager. There are none if the plan is declined.
	Slots []Slot `json:"slots"`
	// TaskManagers are those that could take a slot, by id.
	TaskManagers []TaskManagerLoad `json:"taskManagers"`
	// WorstLoad is the highest load of a TaskManager with a slot. Above 1, the job is slowed by that factor.
	WorstLoad float64 `json:"worstLoad,omitempty"`
	// FlinkWorstLoad is its mean if Flink spreads the slots evenly, and leaves the subtasks to chance.
	FlinkWorstLoad float64 `json:"flinkWorstLoad,omitempty"`
	// SpeedUp is set by [Reassign]: how many times as much the job could do as it can now.
	SpeedUp float64 `json:"speedUp,omitempty"`
	// Declined says why there is no plan and Flink should decide. It is empty otherwise.
	Declined string `json:"reason,omitempty"`
}

// Slot has at most one subtask of each vertex of one sharing group.
type Slot struct {
	TaskManager string    `json:"taskManager"`
	Subtasks    []Subtask `json:"subtasks"`
}

// Subtask is one parallel instance of a vertex.
type Subtask struct {
	Vertex string `json:"vertex"`
	Index  int    `json:"index"`
}

// TaskManagerLoad is what an assignment puts on a TaskManager. A load is 0 where the job has no slot.
type TaskManagerLoad struct {
	ID    string        `json:"id"`
	Slots int           `json:"slots"`
	CPU   scoring.Cores `json:"cpu"`
	Load  float64       `json:"load"`
	// FlinkLoad is a mean, as for [Assignment.FlinkWorstLoad].
	FlinkLoad float64 `json:"flinkLoad"`
}

// nearEqual is how much higher a worst load may be, for a plan that keeps more local state or forward edges.
const nearEqual = 1.03

// Assign places a job's subtasks in the request's free slots, so that the worst load is least. It
// takes nodes tier by tier, as under the guard, and ignores the request's jobs and options. The same
// input gives the same plan. The only error is a [*slots.FieldError].
func Assign(request slots.Request, graph Graph) (Assignment, error) {
	l, whyNot, err := newLayout(request, graph, false)
	if l == nil {
		return declined(whyNot), err
	}
	random := rand.New(rand.NewPCG(1, 1))
	l.optimise(random)
	assignment := l.assignment(graph)
	l.addFlinksLoads(&assignment, random)
	return assignment, nil
}

// newLayout returns an empty layout with its hosts, or nil with an error or with the reason why there is no plan.
func newLayout(request slots.Request, graph Graph, takesAll bool) (_ *layout, whyNot string, _ error) {
	request.Jobs, request.Options = nil, slots.DefaultOptions()
	request.Options.Guard = true
	if err := cmp.Or(request.Validate(), graph.Validate()); err != nil {
		return nil, "", err
	}
	l := layoutOf(graph)
	if whyNot := l.findHosts(slots.Hosts(request), takesAll); whyNot != "" {
		return nil, whyNot, nil
	}
	return l, "", nil
}

func declined(whyNot string) Assignment {
	return Assignment{Slots: []Slot{}, TaskManagers: []TaskManagerLoad{}, Declined: whyNot}
}

func (l *layout) optimise(random *rand.Rand) {
	l.balance(random)
	if l.hasPreferences() {
		l.prefer(nearEqual*l.worstLoad(), random)
	}
}

// findHosts takes the TaskManagers of all tiers, or of as many as the job needs. It may say why there is no plan.
func (l *layout) findHosts(nodes []slots.Host, takesAll bool) (whyNot string) {
	room := 0
	for tier := 0; tier < slots.TierCount && (takesAll || room < len(l.slots)); tier++ {
		for i, node := range nodes {
			if node.Tier != tier {
				continue
			}
			freeSlots := l.addNode(&nodes[i])
			if freeSlots > 0 && node.CPU == nil {
				return fmt.Sprintf("node %s has no valid reading, and no other can stand for it", node.Name)
			}
			room += freeSlots
		}
	}
	if room < len(l.slots) {
		return fmt.Sprintf("the job needs %d slots, and %d are free", len(l.slots), room)
	}
	slices.SortFunc(l.hosts, func(a, b *host) int { return cmp.Compare(a.ID, b.ID) })
	l.findLocalState()
	return ""
}

func (l *layout) assignment(graph Graph) Assignment {
	positions := map[string]int{}
	for i, vertex := range graph.Vertices {
		positions[vertex.ID] = i
	}
	inGraphOrder := func(a, b Subtask) int { return cmp.Or(positions[a.Vertex]-positions[b.Vertex], a.Index-b.Index) }
	assignment := Assignment{WorstLoad: ranking.Rounded(l.worstLoad())}
	for _, h := range l.hosts {
		described := TaskManagerLoad{ID: h.ID, Slots: len(h.slots), Load: ranking.Rounded(h.jobLoad())}
		var filled []Slot
		for _, s := range h.slots {
			slot := Slot{TaskManager: h.ID}
			for _, t := range s.tasks {
				slot.Subtasks = append(slot.Subtasks, t.subtasks...)
			}
			slices.SortFunc(slot.Subtasks, inGraphOrder)
			filled = append(filled, slot)
			described.CPU += s.cpu
		}
		described.CPU = scoring.Cores(ranking.Rounded(float64(described.CPU)))
		slices.SortFunc(filled, func(a, b Slot) int { return inGraphOrder(a.Subtasks[0], b.Subtasks[0]) })
		assignment.Slots = append(assignment.Slots, filled...)
		assignment.TaskManagers = append(assignment.TaskManagers, described)
	}
	return assignment
}

// addFlinksLoads draws Flink's placement several times: an even spread of slots, with subtask i of each
// vertex in slot i, and the slots in any order. It leaves the layout at the last draw.
func (l *layout) addFlinksLoads(assignment *Assignment, random *rand.Rand) {
	const effort, maxDraws = 200_000, 200
	draws := min(maxDraws, 1+effort/(len(l.tasks)+len(l.hosts)))
	l.clear()
	l.spreadSlots(func(h *host) float64 { return float64(h.Slots-h.freeSlots) / float64(h.Slots) })
	for _, t := range l.tasks {
		t.enter(t.strand.group.slots[t.index])
	}
	for range draws {
		random.Shuffle(len(l.slots), func(i, j int) { exchangeHosts(l.slots[i], l.slots[j]) })
		assignment.FlinkWorstLoad += l.worstLoad() / float64(draws)
		for i, h := range l.hosts {
			assignment.TaskManagers[i].FlinkLoad += h.jobLoad() / float64(draws)
		}
	}
	assignment.FlinkWorstLoad = ranking.Rounded(assignment.FlinkWorstLoad)
	for i := range assignment.TaskManagers {
		assignment.TaskManagers[i].FlinkLoad = ranking.Rounded(assignment.TaskManagers[i].FlinkLoad)
	}
}
