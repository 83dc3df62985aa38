package subtasks_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"slotwise/scoring"
	"slotwise/slots"
	"slotwise/slots/subtasks"
)

// limited has one TaskManager of each limit, named a, b and so on, each on a large idle node.
func limited(slotsEach int, limits ...scoring.Cores) slots.Request {
	var nodes []slots.Node
	for i := range limits {
		n := node(string(rune('a'+i)), 0)
		n.Allocatable.CPU = 64
		nodes = append(nodes, n)
	}
	request := requestOn(slotsEach, nodes...)
	for i, limit := range limits {
		request.TaskManagers[i].CPULimit = limit
	}
	return request
}

func even(id string, parallelism int, cpu scoring.Cores) subtasks.Vertex {
	return subtasks.Vertex{ID: id, CPU: slices.Repeat([]scoring.Cores{cpu}, parallelism)}
}

func assign(t testing.TB, request slots.Request, vertices ...subtasks.Vertex) subtasks.Assignment {
	t.Helper()
	assignment, err := subtasks.Assign(request, subtasks.Graph{Vertices: vertices})
	require.NoError(t, err)
	return assignment
}

// hostsOf lists the TaskManager of each of a vertex's subtasks.
func hostsOf(assignment subtasks.Assignment, vertex subtasks.Vertex) []string {
	hosts := make([]string, len(vertex.CPU))
	for _, slot := range assignment.Slots {
		for _, subtask := range slot.Subtasks {
			if subtask.Vertex == vertex.ID {
				hosts[subtask.Index] = slot.TaskManager
			}
		}
	}
	return hosts
}

func TestEachTaskManagerGetsOneOfThreeHeavySubtasks(t *testing.T) {
	heavy := even("heavy", 3, 1)
	assignment := assign(t, limited(4, 1, 1, 1), even("source", 6, 0.02), heavy, even("join", 2, 0.02), even("sink", 12, 0.02))
	require.ElementsMatch(t, []string{"a", "b", "c"}, hostsOf(assignment, heavy))
	require.InDelta(t, 1.14, assignment.WorstLoad, 1e-9)
	require.Greater(t, assignment.FlinkWorstLoad, 1.7)
}

func TestLocalStateIsKeptUnlessThatCostsOverThreePercent(t *testing.T) {
	for _, test := range []struct {
		cpu  []scoring.Cores
		away int
	}{{[]scoring.Cores{1.02, 1.02, 1, 1}, 0}, {[]scoring.Cores{1.2, 1.2, 1, 1}, 2}} {
		vertex := subtasks.Vertex{ID: "count", CPU: test.cpu, LocalState: []string{"b", "b", "a", "a"}}
		away := 0
		for i, host := range hostsOf(assign(t, limited(2, 2, 2), vertex), vertex) {
			if host != vertex.LocalState[i] {
				away++
			}
		}
		require.Equal(t, test.away, away, test.cpu)
	}
}

func TestForwardEdgesStayWithinATaskManagerButYieldToState(t *testing.T) {
	source, parse := even("source", 12, 0.1), even("parse", 12, 0.3)
	parse.ForwardFrom = []string{"source"}
	assignment := assign(t, limited(3, 2, 2, 2, 2), source, parse)
	require.Equal(t, hostsOf(assignment, source), hostsOf(assignment, parse))

	source.LocalState = slices.Repeat([]string{"a", "b", "c", "d"}, 3)
	parse.LocalState = slices.Repeat([]string{"d", "c", "b", "a"}, 3)
	assignment = assign(t, limited(3, 2, 2, 2, 2), source, parse)
	require.Equal(t, [][]string{source.LocalState, parse.LocalState}, [][]string{hostsOf(assignment, source), hostsOf(assignment, parse)})
}

func TestTheHeavySubtaskAvoidsASlowNodeHoweverManyItsCores(t *testing.T) {
	request := limited(1, 0, 0)
	request.Nodes[0].Speed, request.Nodes[1].Speed = 0.4, 1
	vertex := subtasks.Vertex{ID: "count", CPU: []scoring.Cores{0.9, 0.1}}
	require.Equal(t, []string{"b", "a"}, hostsOf(assign(t, request, vertex), vertex))
}

func TestAPlanIsDeclinedWithNoReading(t *testing.T) {
	request := limited(2, 1)
	request.Nodes[0].Usage = nil
	require.Contains(t, assign(t, request, even("count", 1, 1)).Declined, "no valid reading")
}

func randomCase(random *rand.Rand) (request slots.Request, vertices []subtasks.Vertex) {
	for i := range 1 + random.IntN(4) {
		n := node(fmt.Sprint("node-", i), 4*random.Float64())
		n.Speed = []float64{0, 0, 0.5}[random.IntN(3)]
		n.Unavailable = []string{"", "", "", "cordoned"}[random.IntN(4)]
		request.Nodes = append(request.Nodes, n)
	}
	anyTaskManager := func() string { return fmt.Sprint("tm-", random.IntN(8)) }
	for i := range 2 + random.IntN(5) {
		request.TaskManagers = append(request.TaskManagers, slots.TaskManager{
			ID: fmt.Sprint("tm-", i), Node: request.Nodes[random.IntN(len(request.Nodes))].Name,
			Slots: 5, FreeSlots: random.IntN(6), CPULimit: scoring.Cores(random.IntN(3)), Blocked: random.IntN(10) == 0,
		})
	}
	for i := range 1 + random.IntN(4) {
		vertex := even(fmt.Sprint("v", i), 1+random.IntN(4), 0)
		vertex.SharingGroup = fmt.Sprint(random.IntN(2))
		vertex.CoLocation = []string{"", "with-" + vertex.SharingGroup}[random.IntN(2)]
		hasState := random.IntN(3) == 0
		for index := range vertex.CPU {
			vertex.CPU[index] = scoring.Cores(random.IntN(4)) * scoring.Cores(random.Float64())
			if hasState {
				vertex.LocalState = append(vertex.LocalState, anyTaskManager())
			}
		}
		if i > 0 && len(vertices[i-1].CPU) == len(vertex.CPU) {
			vertex.ForwardFrom = []string{vertices[i-1].ID}
		}
		vertices = append(vertices, vertex)
	}
	return request, vertices
}

func TestEveryAssignmentIsLegal(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 0))
			request, vertices := randomCase(random)
			assignment := assign(t, request, vertices...)
			requireRoomIsKept(t, request, vertices, assignment)
			if assignment.Declined == "" {
				requireSlotsAreLegal(t, vertices, assignment)
			}
			if seed%10 == 0 {
				slices.Reverse(request.TaskManagers)
				require.Equal(t, assignment, assign(t, request, vertices...))
			}
		})
	}
}

func requireRoomIsKept(t *testing.T, request slots.Request, vertices []subtasks.Vertex, assignment subtasks.Assignment) {
	widths := map[string]int{}
	for _, vertex := range vertices {
		widths[vertex.SharingGroup] = max(widths[vertex.SharingGroup], len(vertex.CPU))
	}
	needed := widths["0"] + widths["1"]
	taken := map[string]int{}
	for _, slot := range assignment.Slots {
		taken[slot.TaskManager]++
	}
	var free, freeOnOpenNodes, takenOnOpenNodes int
	for _, tm := range request.TaskManagers {
		if tm.Blocked {
			tm.FreeSlots = 0
		}
		require.LessOrEqual(t, taken[tm.ID], tm.FreeSlots)
		free += tm.FreeSlots
		if slices.ContainsFunc(request.Nodes, func(n slots.Node) bool { return n.Name == tm.Node && n.Unavailable == "" }) {
			freeOnOpenNodes += tm.FreeSlots
			takenOnOpenNodes += taken[tm.ID]
		}
	}
	require.Equal(t, free < needed, assignment.Declined != "", assignment.Declined)
	if free >= needed {
		require.Len(t, assignment.Slots, needed)
		require.Equal(t, min(needed, freeOnOpenNodes), takenOnOpenNodes, "a cordoned node is the last resort")
	}
}

func requireSlotsAreLegal(t *testing.T, vertices []subtasks.Vertex, assignment subtasks.Assignment) {
	slotOf := map[subtasks.Subtask]int{}
	for i, slot := range assignment.Slots {
		for _, subtask := range slot.Subtasks {
			require.NotContains(t, slotOf, subtask)
			slotOf[subtask] = i
		}
	}
	groupOfSlot := map[int]string{}
	slotOfCoLocated := map[string]int{}
	count := 0
	for _, vertex := range vertices {
		isTaken := map[int]bool{}
		for index := range vertex.CPU {
			slot, isPlaced := slotOf[subtasks.Subtask{Vertex: vertex.ID, Index: index}]
			require.True(t, isPlaced && !isTaken[slot], "subtask %d of %s needs a slot of its own", index, vertex.ID)
			isTaken[slot] = true
			requireSame(t, groupOfSlot, slot, vertex.SharingGroup)
			if vertex.CoLocation != "" {
				requireSame(t, slotOfCoLocated, fmt.Sprint(vertex.CoLocation, " ", index), slot)
			}
			count++
		}
	}
	require.Len(t, slotOf, count)
}

func requireSame[K, V comparable](t *testing.T, seen map[K]V, key K, value V) {
	if earlier, isSeen := seen[key]; isSeen {
		require.Equal(t, earlier, value, key)
	}
	seen[key] = value
}

// BenchmarkAssign places 10,000 skewed subtasks on 500 TaskManagers with no spare slot. A tenth of those have half the CPU.
func BenchmarkAssign(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 1))
	var request slots.Request
	var supply, demand scoring.Cores
	for i := range 500 {
		n := node(fmt.Sprint("node-", i/2), 0)
		n.Allocatable.CPU = 16
		if i%2 == 0 {
			request.Nodes = append(request.Nodes, n)
		}
		limit := scoring.Cores(4)
		if i%10 == 0 {
			limit /= 2
		}
		supply += limit
		request.TaskManagers = append(request.TaskManagers, slots.TaskManager{
			ID: fmt.Sprint("tm-", i), Node: n.Name, Slots: 4, FreeSlots: 4, CPURequest: limit, CPULimit: limit,
		})
	}
	var vertices []subtasks.Vertex
	for i, parallelism := range []int{2000, 2000, 2000, 1000, 1000, 1000, 500, 400, 100} {
		vertex := even(fmt.Sprint("v", i), parallelism, 0)
		for index := range vertex.CPU {
			vertex.CPU[index] = scoring.Cores(min(1, 0.08*float64(1+i%4)*math.Exp(0.5*random.NormFloat64())))
			demand += vertex.CPU[index]
		}
		vertices = append(vertices, vertex)
	}
	run := func(b *testing.B) {
		var assignment subtasks.Assignment
		for b.Loop() {
			assignment = assign(b, request, vertices...)
		}
		b.ReportMetric(assignment.WorstLoad/float64(demand/supply), "worst/even")
		b.ReportMetric(assignment.FlinkWorstLoad/float64(demand/supply), "flink/even")
	}
	b.Run("by load", run)
	vertices[1].ForwardFrom = []string{"v0"}
	for index := range vertices[2].CPU {
		vertices[2].LocalState = append(vertices[2].LocalState, fmt.Sprint("tm-", index/4))
	}
	b.Run("with state and edges", run)
}
