package slots_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"slotwise/scoring"
	"slotwise/slots"
)

func under(policy string, request slots.Request) slots.Request {
	request.Options.Policy, request.Jobs = policy, slices.Clone(request.Jobs)
	for i, job := range request.Jobs {
		options := request.OptionsOf(job)
		options.Policy, request.Jobs[i].Options = policy, &options
	}
	return request
}

func jobOf(id string, wanted int, slotCPU scoring.Cores) slots.Job {
	options := slots.DefaultOptions()
	options.SlotCPU = slotCPU
	return slots.Job{ID: id, Slots: wanted, Options: &options}
}

// drawOpenRequest has only open nodes, with benchmark times far apart, and one TaskManager or more on each.
func drawOpenRequest(t *rapid.T) slots.Request {
	request := slots.Request{Options: slots.DefaultOptions()}
	for i := range rapid.IntRange(1, 3).Draw(t, "nodes") {
		n := node(fmt.Sprint("n", i), 1)
		n.Usage.CPU, n.Reserved = scoring.Cores(rapid.Float64Range(0, 4.2).Draw(t, "used")), drawCores(t, "reserved")
		n.BenchmarkSeconds = rapid.SampledFrom([]float64{30, 45, 60}).Draw(t, "benchmark")
		request.Nodes = append(request.Nodes, n)
		for j := range rapid.IntRange(1, 2).Draw(t, "taskManagers") {
			request.TaskManagers = append(request.TaskManagers, slots.TaskManager{
				ID: fmt.Sprint("tm", i, j), Node: n.Name, Slots: 4, FreeSlots: rapid.IntRange(1, 4).Draw(t, "free"),
				CPUUsage: min(drawCores(t, "usage"), n.Usage.CPU/2), CPURequest: drawCores(t, "request"),
				CPULimit: drawCores(t, "limit"), Reserved: drawCores(t, "own"),
			})
		}
	}
	return request
}

// largestCost follows the formula in the docs, for the CPU that is added to each TaskManager.
func largestCost(request slots.Request, added map[string]scoring.Cores) (largest float64) {
	fastest := math.Inf(1)
	for _, n := range request.Nodes {
		fastest = min(fastest, n.BenchmarkSeconds)
	}
	for _, n := range request.Nodes {
		onNode := slices.DeleteFunc(slices.Clone(request.TaskManagers), func(tm slots.TaskManager) bool { return tm.Node != n.Name })
		load, others, requested := n.Reserved, n.Usage.CPU, scoring.Cores(0)
		for _, tm := range onNode {
			load, others, requested = load+tm.CPUUsage+tm.Reserved+added[tm.ID], others-tm.CPUUsage, requested+tm.CPURequest
		}
		for _, tm := range onNode {
			cost := max(1, load/max(n.Allocatable.CPU-others, requested, n.Allocatable.CPU/100))
			if tm.CPULimit > 0 {
				cost = max(cost, (tm.CPUUsage+tm.Reserved+added[tm.ID])/tm.CPULimit)
			}
			if added[tm.ID] > 0 {
				largest = max(largest, float64(cost)*n.BenchmarkSeconds/fastest)
			}
		}
	}
	return largest
}

func plannedCost(t require.TestingT, policy string, request slots.Request) float64 {
	ordering, err := slots.Plan(under(policy, request))
	require.NoError(t, err)
	added := map[string]scoring.Cores{}
	for i, job := range ordering.Jobs {
		for _, id := range job.Order {
			added[id] += request.OptionsOf(request.Jobs[i]).SlotCPU
		}
	}
	return largestCost(request, added)
}

func bruteForce(request slots.Request, rest []slots.TaskManager, wanted int, added map[string]scoring.Cores) float64 {
	best := math.Inf(1)
	if len(rest) == 0 {
		if wanted > 0 {
			return best
		}
		return largestCost(request, added)
	}
	for count := range min(wanted, rest[0].FreeSlots) + 1 {
		added[rest[0].ID] = scoring.Cores(count) * request.Options.SlotCPU
		best = min(best, bruteForce(request, rest[1:], wanted-count, added))
	}
	return best
}

func TestHeadroomEqualsBruteForce(t *testing.T) {
	check(t, func(t *rapid.T) {
		request, free := drawOpenRequest(t), 0
		for _, tm := range request.TaskManagers {
			free += tm.FreeSlots
		}
		wanted := rapid.IntRange(1, min(free, 9)).Draw(t, "wanted")
		request.Options.SlotCPU, request.Jobs = 0.25+drawCores(t, "slotCpu"), []slots.Job{{ID: "job", Slots: wanted}}
		best := bruteForce(request, request.TaskManagers, wanted, map[string]scoring.Cores{})
		require.InDelta(t, best, plannedCost(t, slots.Headroom, request), 1e-6)
	})
}

func TestPSOIsNeverWorseThanHeadroom(t *testing.T) {
	check(t, func(t *rapid.T) {
		request := drawOpenRequest(t)
		for i := range 3 {
			request.Jobs = append(request.Jobs, jobOf(fmt.Sprint("job", i), rapid.IntRange(1, 4).Draw(t, "wanted"), 0.25+drawCores(t, "slotCpu")))
		}
		require.LessOrEqual(t, plannedCost(t, slots.PSO, request), plannedCost(t, slots.Headroom, request)+1e-6)
	})
}

func TestPSOBeatsHeadroomOnSlotsOfUnequalCost(t *testing.T) {
	// The light slots fill the large node's TaskManager, which the heavy ones need more.
	request := requestOn(2, node("large", 0), node("small", 3))
	request.Nodes[0].BenchmarkSeconds, request.Nodes[1].BenchmarkSeconds = 30, 30
	request.Jobs = []slots.Job{jobOf("a-light", 2, 0.5), jobOf("b-heavy", 2, 2)}
	require.InDelta(t, 4, plannedCost(t, slots.Headroom, request), 1e-9)
	require.InDelta(t, 1, plannedCost(t, slots.PSO, request), 1e-9)
}

func TestOnlyMemoryGatesThePoliciesThatPriceCPU(t *testing.T) {
	busy, full := node("busy", 1), node("full", 3.9)
	busy.Usage.CPU, full.Usage.CPU = 4, 0
	states := map[string]slots.State{
		slots.FSACE: slots.Gated, slots.LeastLoad: slots.Gated, slots.Headroom: slots.Open, slots.PSO: slots.Open,
	}
	for policy, state := range states {
		nodes := plan(t, under(policy, requestOn(4, busy, full)), 1).Nodes
		require.Equal(t, []slots.State{state, slots.Gated}, []slots.State{nodes[0].State, nodes[1].State}, policy)
	}
}

func TestNoPolicyTakesAnUnknownNodeForIdleOrLeavesItEmpty(t *testing.T) {
	for _, policy := range slots.Policies() {
		ordering := plan(t, under(policy, requestOn(100, slots.Node{Name: "a-unknown"}, node("b-open", 2))), 12)
		require.Equal(t, "b-open", ordering.Jobs[0].Order[0], policy)
		require.Contains(t, []int{3, 4, 5, 6}, ordering.Nodes[0].Picked, policy)

		noneOpen := plan(t, under(policy, requestOn(100, slots.Node{Name: "a"}, slots.Node{Name: "b"}, node("gated", 4))), 4)
		require.Equal(t, "a b a b", order(noneOpen), policy)
	}
}

func TestBenchmarksWithinATenthOfTheFastestTie(t *testing.T) {
	for _, policy := range []string{slots.Headroom, slots.LeastLoad} {
		request := under(policy, requestOn(4, node("a", 0), node("b", 0)))
		request.Nodes[0].BenchmarkSeconds, request.Nodes[1].BenchmarkSeconds = 33, 30
		require.Equal(t, "a b", order(plan(t, request, 2)), policy)
		request.Nodes[0].BenchmarkSeconds = 34
		require.Equal(t, "b b", order(plan(t, request, 2)), policy)
	}
}

func TestLeastLoadCountsSlotsInUseWhereThereIsNoLoadAverage(t *testing.T) {
	request := under(slots.LeastLoad, requestOn(4, node("a", 1), node("b", 1)))
	request.TaskManagers[0].FreeSlots = 2
	require.Equal(t, "b", order(plan(t, request, 1)))
	request.Nodes[0].LoadAverage, request.Nodes[1].LoadAverage = new(0.0), new(1.0)
	require.Equal(t, "a", order(plan(t, request, 1)))
}

func TestOwnReservationsSteerThePoliciesThatHaveNoCredit(t *testing.T) {
	for _, policy := range []string{slots.Headroom, slots.LeastLoad, slots.PSO} {
		reservation := slots.Reservation{Cluster: "prod", TaskManager: "a", Node: "a", Slots: 2, SlotCPU: 1}
		request, _ := slots.Projection{Cluster: "prod", Reservations: []slots.Reservation{reservation}}.
			Apply(under(policy, requestOn(4, node("a", 1), node("b", 2))))
		request.TaskManagers[0].FreeSlots = 2
		require.Equal(t, "b", order(plan(t, request, 1)), policy)
	}
}
