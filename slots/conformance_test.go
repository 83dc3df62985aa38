package slots_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"slotwise/scoring"
	"slotwise/slots"
)

// check runs a property on the same cases every time, unless -rapid.seed asks for others.
func check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		require.NoError(t, seed.Set("720720"))
	}
	rapid.Check(t, property)
}

func drawRequest(t *rapid.T, policy string) slots.Request {
	request := slots.Request{Options: slots.DefaultOptions()}
	request.Options.Policy = policy
	request.Options.Delta = rapid.Float64Range(0, 1).Draw(t, "delta")
	nodeCount := rapid.IntRange(1, 6).Draw(t, "nodes")
	for i := range nodeCount {
		n := node(fmt.Sprint("n", i), float64(rapid.IntRange(0, 44).Draw(t, "used"))/10)
		n.Allocatable.CPU = scoring.Cores(rapid.IntRange(0, 8).Draw(t, "cores"))
		n.Reserved = scoring.Cores(rapid.IntRange(0, 1).Draw(t, "reserved"))
		n.BenchmarkSeconds = rapid.SampledFrom([]float64{0, 30, 32, 45, 60}).Draw(t, "benchmark")
		n.LoadAverage = rapid.Ptr(rapid.Float64Range(0, 9), true).Draw(t, "loadAverage")
		switch rapid.IntRange(0, 5).Draw(t, "kind") {
		case 4:
			n.Usage = nil
		case 5:
			n = cordoned(n)
		}
		request.Nodes = append(request.Nodes, n)
	}
	for i := range rapid.IntRange(0, 9).Draw(t, "taskManagers") {
		total := rapid.IntRange(0, 6).Draw(t, "slots")
		request.TaskManagers = append(request.TaskManagers, slots.TaskManager{
			ID:        fmt.Sprint("tm", i),
			Node:      fmt.Sprint("n", rapid.IntRange(0, nodeCount).Draw(t, "node")),
			Slots:     total,
			FreeSlots: total - rapid.IntRange(0, total).Draw(t, "inUse"),
			Blocked:   rapid.IntRange(0, 9).Draw(t, "blocked") == 9,
			CPUUsage:  drawCores(t, "usage"), CPURequest: drawCores(t, "request"),
			CPULimit: drawCores(t, "limit"), Reserved: drawCores(t, "reserved"),
		})
	}
	for i := range rapid.IntRange(1, 3).Draw(t, "jobs") {
		options := request.Options
		options.SlotCPU = 0.25 + drawCores(t, "slotCpu")
		wanted := rapid.IntRange(0, 10).Draw(t, "wanted")
		request.Jobs = append(request.Jobs, slots.Job{ID: fmt.Sprint("job", i), Slots: wanted, Options: &options})
	}
	return request
}

func drawCores(t *rapid.T, label string) scoring.Cores {
	return rapid.SampledFrom([]scoring.Cores{0, 0, 0.25, 1, 2}).Draw(t, label)
}

func mustPlan(t *rapid.T, request slots.Request) slots.Ordering {
	ordering, err := slots.Plan(request)
	require.NoError(t, err)
	return ordering
}

func picks(ordering slots.Ordering) []string {
	var all []string
	for _, job := range ordering.Jobs {
		all = append(all, job.Order...)
	}
	return all
}

func TestEveryPolicy(t *testing.T) {
	for _, policy := range slots.Policies() {
		for name, property := range map[string]func(*rapid.T, slots.Request){
			"picks what is wanted and free, and no more": picksWhatIsWantedAndFree,
			"ignores the order of its input":             ignoresInputOrder,
			"leaves its input unchanged":                 leavesInputUnchanged,
			"fills one tier before the next":             fillsTiersInOrder,
			"explains each node, with scores that sum":   explainsEachNode,
		} {
			t.Run(policy+" "+name, func(t *testing.T) {
				check(t, func(t *rapid.T) { property(t, drawRequest(t, policy)) })
			})
		}
	}
}

func picksWhatIsWantedAndFree(t *rapid.T, request slots.Request) {
	ordering := mustPlan(t, request)
	free, totalFree, wanted := map[string]int{}, 0, 0
	for _, tm := range request.TaskManagers {
		if !tm.Blocked && ordering.Declined == "" {
			free[tm.ID] = tm.FreeSlots
			totalFree += tm.FreeSlots
		}
	}
	for i, job := range request.Jobs {
		require.LessOrEqual(t, len(ordering.Jobs[i].Order), job.Slots)
		wanted += job.Slots
	}
	require.Len(t, picks(ordering), min(wanted, totalFree))
	for _, id := range picks(ordering) {
		require.Positive(t, free[id])
		free[id]--
	}
}

func ignoresInputOrder(t *rapid.T, request slots.Request) {
	want := mustPlan(t, request)
	request.Nodes = rapid.Permutation(request.Nodes).Draw(t, "nodeOrder")
	request.TaskManagers = rapid.Permutation(request.TaskManagers).Draw(t, "taskManagerOrder")
	slices.Reverse(request.Jobs)
	got := mustPlan(t, request)
	slices.Reverse(got.Jobs)
	require.Equal(t, want, got)
}

func leavesInputUnchanged(t *rapid.T, request slots.Request) {
	request.Credit = mustPlan(t, request).Credit
	before, err := json.Marshal(request)
	require.NoError(t, err)
	mustPlan(t, request)
	after, err := json.Marshal(request)
	require.NoError(t, err)
	require.JSONEq(t, string(before), string(after))
}

func fillsTiersInOrder(t *rapid.T, request slots.Request) {
	ordering := mustPlan(t, request)
	tierOf := map[slots.State]int{slots.Gated: 1, slots.Unavailable: 2}
	var free, picked [3]int
	for _, result := range ordering.Nodes {
		picked[tierOf[result.State]] += result.Picked
		for _, tm := range request.TaskManagers {
			if tm.Node == result.Name && !tm.Blocked {
				free[tierOf[result.State]] += tm.FreeSlots
			}
		}
	}
	left := len(picks(ordering))
	for tier := range free {
		require.Equal(t, min(left, free[tier]), picked[tier], "tier %d", tier)
		left -= picked[tier]
	}
}

func explainsEachNode(t *rapid.T, request slots.Request) {
	ordering := mustPlan(t, request)
	var scores float64
	var balances int64
	for _, result := range ordering.Nodes {
		require.NotEmpty(t, result.Reason)
		require.GreaterOrEqual(t, result.P, 0.0)
		scores += result.P
		balances += ordering.Credit[result.Name].Balance
	}
	require.InDelta(t, min(1, len(request.TaskManagers)), scores, 1e-9)
	require.Zero(t, balances)
}

func TestFSACEGivesTheSameOrderOneSlotAtATime(t *testing.T) {
	check(t, func(t *rapid.T) {
		request := drawRequest(t, slots.FSACE)
		for i := range request.Jobs {
			request.Jobs[i].Options = nil
		}
		want := picks(mustPlan(t, request))
		request.Jobs = []slots.Job{{ID: "job", Slots: 1}}
		for _, id := range want {
			ordering := mustPlan(t, request)
			require.Equal(t, []string{id}, picks(ordering))
			request.Credit = ordering.Credit
			request.TaskManagers[slices.IndexFunc(request.TaskManagers, func(tm slots.TaskManager) bool { return tm.ID == id })].FreeSlots--
		}
	})
}

func TestJobsWithPoliciesOfTheirOwnShareTheFreeSlots(t *testing.T) {
	check(t, func(t *rapid.T) {
		request := drawRequest(t, slots.FSACE)
		for _, job := range request.Jobs {
			job.Options.Policy, job.Options.Delta = rapid.SampledFrom(slots.Policies()).Draw(t, "policy"), rapid.Float64Range(0, 1).Draw(t, "delta")
		}
		picksWhatIsWantedAndFree(t, request)
		explainsEachNode(t, request)
		ignoresInputOrder(t, request)
	})
}
