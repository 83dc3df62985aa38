package slots_test

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"slotwise/scoring"
	"slotwise/slots"
)

func sized(name string, cores, used scoring.Cores) slots.Node {
	n := node(name, 0)
	n.Allocatable.CPU, n.Usage.CPU = cores, used
	return n
}

// guardedOn has TaskManagers of six slots, with this request and limit.
func guardedOn(cpuRequest, cpuLimit scoring.Cores, nodes ...slots.Node) slots.Request {
	request := requestOn(6, nodes...)
	request.Options.Guard = true
	for i := range request.TaskManagers {
		request.TaskManagers[i].CPURequest, request.TaskManagers[i].CPULimit = cpuRequest, cpuLimit
	}
	return request
}

func picked(ordering slots.Ordering) (counts []int) {
	for _, n := range ordering.Nodes {
		counts = append(counts, n.Picked)
	}
	return counts
}

func TestEveryGuardedPolicyPlacesByWhatATaskManagerCanGet(t *testing.T) {
	idle, busy := sized("a", 4, 0), sized("b", 4, 3.68)
	cached, pressed, short := idle, idle, idle
	cached.Usage = &scoring.Resources{Memory: idle.Allocatable.Memory}
	pressed.MemoryPressure = true
	short.Usage, short.MemoryExcludesCache = cached.Usage, true
	bestEffort := sized("a", 4, 4)
	bestEffort.Neighbours = &scoring.Neighbours{AreMeasured: true, Pods: []scoring.Claim{{Demand: 4}}}
	promised := sized("b", 8, 0)
	promised.Reserved, promised.Neighbours = 16, &scoring.Neighbours{Request: 6, AreMeasured: true}
	unread := sized("b", 4, 0)
	unread.Usage = nil
	for name, test := range map[string]struct {
		request slots.Request
		want    []int
	}{
		"a limit leaves a large node unused":        {guardedOn(2, 2, idle, sized("b", 8, 0), sized("c", 32, 0)), []int{2, 2, 2}},
		"a request holds on a full node":            {guardedOn(2, 2, idle, sized("b", 4, 0), sized("c", 4, 4)), []int{2, 2, 2}},
		"and on a node with no reading":             {guardedOn(2, 2, idle, unread), []int{2, 2}},
		"and beside other clusters' new slots":      {guardedOn(2, 2, idle, promised), []int{2, 2}},
		"BestEffort pods do not fill a node":        {guardedOn(1, 0, bestEffort, sized("b", 4, 2.5)), []int{3, 1}},
		"page cache gates nothing":                  {guardedOn(0, 0, cached, busy), []int{4, 0}},
		"memory pressure gates":                     {guardedOn(0, 0, pressed, busy), []int{0, 4}},
		"so does memory that leaves out page cache": {guardedOn(0, 0, short, busy), []int{0, 4}},
	} {
		for _, policy := range slots.Policies() {
			t.Run(name+"/"+policy, func(t *testing.T) {
				wanted := 0
				for _, count := range test.want {
					wanted += count
				}
				test.request.Options.Policy = policy
				require.Equal(t, test.want, picked(plan(t, test.request, wanted)))
			})
		}
	}
}

func TestThePapersExampleKeepsItsOrderUnderTheGuard(t *testing.T) {
	request := paperRequest()
	request.Options.Guard = true
	require.Equal(t, "s1 s3 s1 s2 s1 s3", order(plan(t, request, 6)))
}

func TestScoresDecideWhereCPUIsAmple(t *testing.T) {
	request := requestOn(100, sized("a", 32, 0), sized("b", 32, 0), sized("weak", 4, 0))
	request.Nodes[0].Usage.Memory = 6 * gibibyte
	request.Options.Delta = 0.5
	unguarded := plan(t, request, 9)
	request.Options.Guard = true
	require.Equal(t, order(unguarded), order(plan(t, request, 9)))
	require.Equal(t, []int{3, 4, 2}, picked(unguarded))
}

func TestANodeThatIsHeldBackSaysByWhatFigureAndEarnsNoCredit(t *testing.T) {
	ordering := plan(t, guardedOn(0, 0, sized("a", 4, 0), sized("b", 4, 3.5)), 4)
	held := ordering.Nodes[1]
	require.Equal(t, &slots.HeldBack{Load: 2, Bound: 1}, held.HeldBack)
	require.Contains(t, held.Reason, "load to 2.00, over the bound of 1.00")
	require.Equal(t, held.YBefore, held.Y)
	require.Nil(t, ordering.Nodes[0].HeldBack)
}

func TestAStarvedTaskManagerCountsWithItsDemand(t *testing.T) {
	request := guardedOn(0, 0, sized("a", 1, 1), sized("b", 1, 0.6))
	request.TaskManagers[0].CPUUsage = 1
	require.Equal(t, "a", order(plan(t, request, 1)))
	request.TaskManagers[0].CPUWaiting = 2
	require.Equal(t, "b", order(plan(t, request, 1)))
}

// drawGuardedRequest has nodes at all three levels of knowledge, each with a reading.
func drawGuardedRequest(t *rapid.T, policy string) slots.Request {
	request := drawRequest(t, policy)
	for i := range request.Nodes {
		n := &request.Nodes[i]
		n.Usage = cmp.Or(n.Usage, &scoring.Resources{})
		n.Reserved = 0
		n.BenchmarkSeconds = rapid.SampledFrom([]float64{30, 30, 60}).Draw(t, "speed")
		pod := scoring.Claim{Demand: n.Usage.CPU / 2, Request: drawCores(t, "neighbour")}
		levels := []*scoring.Neighbours{nil, {Request: pod.Request}, {Request: pod.Request, AreMeasured: true, Pods: []scoring.Claim{pod}}}
		n.Neighbours = rapid.SampledFrom(levels).Draw(t, "level")
	}
	for i := range request.TaskManagers {
		request.TaskManagers[i].Node = rapid.SampledFrom(request.Nodes).Draw(t, "host").Name
	}
	for _, job := range request.Jobs {
		job.Options.Guard = true
	}
	return request
}

// worstLoad asks the CPU model, and shares no code with the guard.
func worstLoad(request slots.Request, added map[string]scoring.Cores) (worst float64) {
	fastest := math.Inf(1)
	for _, n := range request.Nodes {
		if slices.ContainsFunc(request.TaskManagers, func(tm slots.TaskManager) bool { return tm.Node == n.Name }) {
			fastest = min(fastest, n.BenchmarkSeconds)
		}
	}
	for _, n := range request.Nodes {
		onNode := slices.DeleteFunc(slices.Clone(request.TaskManagers), func(tm slots.TaskManager) bool { return tm.Node != n.Name })
		others := n.Usage.CPU
		var claims []scoring.Claim
		for _, tm := range onNode {
			others -= tm.CPUUsage
			claims = append(claims, scoring.Claim{Demand: tm.CPUUsage + tm.Reserved + added[tm.ID], Request: tm.CPURequest, Limit: tm.CPULimit})
		}
		cpu := scoring.NodeCPU{Allocatable: n.Allocatable.CPU, Others: max(0, others), Neighbours: n.Neighbours}.Share(claims)
		for i, tm := range onNode {
			if added[tm.ID] > 0 {
				worst = max(worst, cpu.Load(i, 0)*n.BenchmarkSeconds/fastest)
			}
		}
	}
	return worst
}

func plannedLoad(t *rapid.T, request slots.Request) (load float64, slotCount int) {
	added := map[string]scoring.Cores{}
	for i, job := range mustPlan(t, request).Jobs {
		for _, id := range job.Order {
			added[id] += request.Jobs[i].Options.SlotCPU
			slotCount++
		}
	}
	return worstLoad(request, added), slotCount
}

// worstEvenLoad tries every way in which Flink's SLOTS can break its ties.
func worstEvenLoad(request slots.Request) (worst float64) {
	var demands []scoring.Cores
	for _, job := range request.Jobs {
		demands = append(demands, slices.Repeat([]scoring.Cores{job.Options.SlotCPU}, job.Slots)...)
	}
	taskManagers := slices.DeleteFunc(slices.Clone(request.TaskManagers), func(tm slots.TaskManager) bool { return tm.Blocked })
	added, seen := map[string]scoring.Cores{}, map[string]bool{}
	var spread func(demands []scoring.Cores)
	spread = func(demands []scoring.Cores) {
		state := fmt.Sprint(added, len(demands))
		if seen[state] {
			return
		}
		seen[state] = true
		var emptiest float64
		for _, tm := range taskManagers {
			emptiest = max(emptiest, float64(tm.FreeSlots)/float64(max(1, tm.Slots)))
		}
		if len(demands) == 0 || emptiest == 0 {
			worst = max(worst, worstLoad(request, added))
			return
		}
		for i, tm := range taskManagers {
			if float64(tm.FreeSlots)/float64(tm.Slots) == emptiest {
				taskManagers[i].FreeSlots--
				added[tm.ID] += demands[0]
				spread(demands[1:])
				taskManagers[i].FreeSlots++
				added[tm.ID] -= demands[0]
			}
		}
	}
	spread(demands)
	return worst
}

func TestNoGuardedOrderingIsLoadedAboveTheBound(t *testing.T) {
	for _, policy := range slots.Policies() {
		t.Run(policy, func(t *testing.T) {
			check(t, func(t *rapid.T) {
				request := drawGuardedRequest(t, policy)
				load, slotCount := plannedLoad(t, request)
				_, steps, err := slots.Explain(request)
				require.NoError(t, err)
				require.Len(t, steps.Picks, slotCount, "the explanation has each slot")
				for _, job := range request.Jobs {
					job.Options.Policy = slots.Headroom
				}
				best, bestCount := plannedLoad(t, request)
				require.Equal(t, bestCount, slotCount, "the guard leaves no slot unplaced")
				require.LessOrEqual(t, load, max(best, min(1, worstEvenLoad(request)))*(1+1e-6))
			})
		})
	}
}
