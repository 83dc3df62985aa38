package subtasks_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"slotwise/scoring"
	"slotwise/slots"
	"slotwise/slots/subtasks"
)

// inOrder has subtask i of each vertex in slot i, and fills one TaskManager after another.
func inOrder(request slots.Request, vertices ...subtasks.Vertex) (current []subtasks.Slot) {
	for _, tm := range request.TaskManagers {
		current = append(current, slices.Repeat([]subtasks.Slot{{TaskManager: tm.ID}}, tm.FreeSlots)...)
	}
	for _, vertex := range vertices {
		for index := range vertex.CPU {
			current[index].Subtasks = append(current[index].Subtasks, subtasks.Subtask{Vertex: vertex.ID, Index: index})
		}
	}
	return current
}

type reassigner func(slots.Request, subtasks.Graph, []subtasks.Slot) (subtasks.Assignment, error)

func (plan reassigner) fromInOrder(t *testing.T, request slots.Request, vertices ...subtasks.Vertex) subtasks.Assignment {
	t.Helper()
	assignment, err := plan(request, subtasks.Graph{Vertices: vertices}, inOrder(request, vertices...))
	require.NoError(t, err)
	return assignment
}

var reassign, spread reassigner = subtasks.Reassign, subtasks.Spread

func TestHeavySubtasksThatShareATaskManagerAreParted(t *testing.T) {
	heavy := even("heavy", 3, 0.3)
	assignment := reassign.fromInOrder(t, limited(4, 1, 1, 1), heavy, even("sink", 12, 0.025))
	require.ElementsMatch(t, []string{"a", "b", "c"}, hostsOf(assignment, heavy))
	require.Equal(t, []float64{1, 0.4, 2.5}, []float64{assignment.FlinkWorstLoad, assignment.WorstLoad, assignment.SpeedUp})
}

func TestNoSpeedUpTakesAThreadBeyondOneCore(t *testing.T) {
	assignment := reassign.fromInOrder(t, limited(2, 2, 2), even("heavy", 2, 0.8), even("sink", 4, 0.1))
	require.InDelta(t, 0.9/0.8, assignment.SpeedUp, 1e-6)
}

func TestAStarvedTaskManagerLosesMoreOfItsCPUToBeingIdle(t *testing.T) {
	assignment := reassign.fromInOrder(t, limited(2, 0.1, 0.4), even("heavy", 2, 0.05), even("sink", 4, 0))
	require.Equal(t, []float64{1, 0.25}, []float64{assignment.FlinkWorstLoad, assignment.WorstLoad})
	require.InDelta(t, (0.4-0.016)/(0.1-0.016), assignment.SpeedUp, 1e-3)
}

func TestAPlacementIsKeptUnlessAnotherIsClearlyBetter(t *testing.T) {
	assignment := reassign.fromInOrder(t, limited(2, 1, 1), subtasks.Vertex{ID: "count", CPU: []scoring.Cores{0.51, 0.51, 0.49, 0.49}})
	require.Contains(t, assignment.Declined, "clearly better")
	require.Equal(t, 1.02, assignment.TaskManagers[0].FlinkLoad)

	vertex := subtasks.Vertex{ID: "count", CPU: []scoring.Cores{0.3, 0.3, 0.1, 0.1}, LocalState: []string{"a", "a", "b", "b"}}
	require.Contains(t, reassign.fromInOrder(t, limited(2, 1, 1), vertex).Declined, "CPU to spare")
	require.Empty(t, reassign.fromInOrder(t, limited(2, 0.6, 0.6), vertex).Declined)
}

func TestAJobThatWasNeverMeasuredHasEachVertexSpreadByCapacity(t *testing.T) {
	three, six, wide := even("three", 3, 0), even("six", 6, 0), even("wide", 12, 0)
	vertices := []subtasks.Vertex{six, even("two", 2, 0), three, wide}
	nearlyEqual := spread.fromInOrder(t, limited(4, 1, 1.1, 0.95), vertices...)
	require.ElementsMatch(t, []string{"a", "b", "c"}, hostsOf(nearlyEqual, three))
	require.ElementsMatch(t, []string{"a", "a", "b", "b", "c", "c"}, hostsOf(nearlyEqual, six))

	five := even("five", 5, 0)
	require.ElementsMatch(t, []string{"a", "b", "b", "c", "c"}, hostsOf(spread.fromInOrder(t, limited(4, 0.5, 1, 1), five, wide), five))

	singles := []subtasks.Vertex{even("x", 1, 0), even("y", 1, 0), even("z", 1, 0)}
	assignment := spread.fromInOrder(t, limited(4, 1, 1.1, 0.95), append(singles, wide)...)
	hosts := slices.Concat(hostsOf(assignment, singles[0]), hostsOf(assignment, singles[1]), hostsOf(assignment, singles[2]))
	require.ElementsMatch(t, []string{"a", "b", "c"}, hosts)

	require.Contains(t, spread.fromInOrder(t, limited(4, 1, 1, 0.5), wide).Declined, "already")
}

func TestEveryReassignmentIsLegalAndLeavesWhatStaysInItsSlot(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 1))
			request, vertices := randomCase(random)
			current := assign(t, request, vertices...).Slots
			if len(current) == 0 {
				return
			}
			held := map[string]int{}
			for i := range current {
				held[current[i].TaskManager]++
				other := &current[random.IntN(i+1)]
				current[i].Subtasks, other.Subtasks = other.Subtasks, current[i].Subtasks
			}
			for i, tm := range request.TaskManagers {
				request.TaskManagers[i].FreeSlots = held[tm.ID]
			}
			for i := range vertices {
				vertices[i].LocalState = nil
			}
			for _, plan := range []reassigner{reassign, spread} {
				assignment, err := plan(request, subtasks.Graph{Vertices: vertices}, current)
				require.NoError(t, err)
				if assignment.Declined == "" {
					requireSlotsAreLegal(t, vertices, assignment)
					requireSameSlots(t, vertices, current, assignment.Slots)
				}
			}
		})
	}
}

func requireSameSlots(t *testing.T, vertices []subtasks.Vertex, before, after []subtasks.Slot) {
	require.Len(t, after, len(before))
	hasOneGroup := !slices.ContainsFunc(vertices, func(v subtasks.Vertex) bool { return v.SharingGroup != vertices[0].SharingGroup })
	for i, slot := range after {
		require.Equal(t, before[i].TaskManager, slot.TaskManager)
		require.NotEmpty(t, slot.Subtasks)
		for _, subtask := range slot.Subtasks {
			was := slices.IndexFunc(before, func(old subtasks.Slot) bool { return slices.Contains(old.Subtasks, subtask) })
			if hasOneGroup && before[was].TaskManager == slot.TaskManager {
				require.Equal(t, was, i)
			}
		}
	}
}

func TestSlotsThatAreNotTheJobsAreRefused(t *testing.T) {
	request, vertex := limited(1, 1, 1), even("count", 2, 1)
	first, second := subtasks.Subtask{Vertex: "count"}, subtasks.Subtask{Vertex: "count", Index: 1}
	slot := func(taskManager string, held ...subtasks.Subtask) subtasks.Slot {
		return subtasks.Slot{TaskManager: taskManager, Subtasks: held}
	}
	for _, test := range []struct {
		field   string
		current []subtasks.Slot
	}{
		{"slots", []subtasks.Slot{slot("a", first)}},
		{"slots[1].taskManager", []subtasks.Slot{slot("a", first), slot("a", second)}},
		{"slots[0].subtasks", []subtasks.Slot{slot("a", first, second), slot("b")}},
		{"slots[1].subtasks", []subtasks.Slot{slot("a", first), slot("b", first)}},
		{"slots[1].subtasks", []subtasks.Slot{slot("a", first), slot("b")}},
	} {
		_, err := subtasks.Reassign(request, subtasks.Graph{Vertices: []subtasks.Vertex{vertex}}, test.current)
		var fault *slots.FieldError
		require.ErrorAs(t, err, &fault)
		require.Equal(t, test.field, fault.Field)
	}
}

func TestDemandsAreCarriedOverByKeyGroups(t *testing.T) {
	measured := []scoring.Cores{3, 1.5}
	require.Equal(t, measured, subtasks.CarryOver(measured, 2, 0))
	require.Equal(t, []scoring.Cores{1.5, 1.5, 1.5}, subtasks.CarryOver(measured, 3, 0))
	require.Equal(t, []scoring.Cores{2, 1.5, 1}, subtasks.CarryOver(measured, 3, 6))
	require.Equal(t, []scoring.Cores{4.5}, subtasks.CarryOver(measured, 1, 6))
}
