package slots_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"slotwise/scoring"
	"slotwise/slots"
)

func TestGate(t *testing.T) {
	for name, test := range map[string]struct {
		cores, used, reserved scoring.Cores
		usedMemory            scoring.Bytes
		want                  slots.State
	}{
		"CPU just below 95% is open":              {4, 3.79, 0, 0, slots.Open},
		"CPU at 95% is gated":                     {4, 3.8, 0, 0, slots.Gated},
		"CPU at 95% with a core free is open":     {20, 19, 0, 0, slots.Open},
		"a small idle node is open":               {0.2, 0, 0, 0, slots.Open},
		"other clusters' reservations count":      {4, 2, 2, 0, slots.Gated},
		"memory just below 95% is open":           {4, 0, 0, 94, slots.Open},
		"memory at 95% is gated":                  {4, 0, 0, 95, slots.Gated},
		"a node with no allocatable CPU is gated": {0, 0, 0, 0, slots.Gated},
	} {
		t.Run(name, func(t *testing.T) {
			n := slots.Node{
				Allocatable: scoring.Resources{CPU: test.cores, Memory: 100},
				Usage:       &scoring.Resources{CPU: test.used, Memory: test.usedMemory},
				Reserved:    test.reserved,
			}
			require.Equal(t, test.want, slots.Assess([]slots.Node{n}, slots.DefaultOptions())[0].State)
		})
	}
}

func TestFieldCase2MemoryAboveAllocatableGatesTheNode(t *testing.T) {
	over := node("over", 1)
	over.Allocatable.Memory, over.Usage.Memory = 1183<<20, 2899<<20

	got := slots.Assess([]slots.Node{over, node("other", 1)}, slots.DefaultOptions())[0]
	require.Equal(t, slots.Gated, got.State)
	require.Equal(t, scoring.Resources{CPU: 3, Memory: 0}, got.Free)
	require.InDelta(t, 0.45, got.P, 1e-12)
}

func TestAnUnknownNodeIsHalfOfTheWeakestOpenOne(t *testing.T) {
	got := slots.Assess([]slots.Node{{Name: "new"}, node("a", 1), node("b", 3), node("hot", 3.9)}, slots.DefaultOptions())[0]
	require.Equal(t, slots.Unknown, got.State)
	require.Equal(t, scoring.Resources{CPU: 0.5, Memory: gibibyte}, got.Free)
}

func TestTiers(t *testing.T) {
	for name, test := range map[string]struct {
		nodes []slots.Node
		want  string
	}{
		"open, then gated, then unavailable":      {[]slots.Node{cordoned(node("a", 0)), node("b", 3.9), node("c", 3)}, "c c b b a a"},
		"with no open node, unknown ones share":   {[]slots.Node{node("a", 3.9), {Name: "b"}, {Name: "c"}}, "b c b c a a"},
		"unavailable nodes share, whatever score": {[]slots.Node{cordoned(node("a", 3)), cordoned(node("b", 0))}, "a b a b"},
		"a cordon holds with no readings at all":  {[]slots.Node{cordoned(slots.Node{Name: "a"}), {Name: "b"}}, "b b a a"},
	} {
		t.Run(name, func(t *testing.T) {
			require.Equal(t, test.want, order(plan(t, requestOn(2, test.nodes...), 6)))
		})
	}
}

func TestWithNoReadingThePlanDeclinesAndKeepsTheCredit(t *testing.T) {
	request := requestOn(2, slots.Node{Name: "s1"}, slots.Node{Name: "s2"})
	request.Credit = plan(t, paperRequest(), 1).Credit

	ordering := plan(t, request, 2)
	require.Equal(t, "no node has a valid reading", ordering.Declined)
	require.Empty(t, order(ordering))
	require.Equal(t, request.Credit, ordering.Credit)
}

func TestEachNodeHasAReason(t *testing.T) {
	request := requestOn(2, node("best", 0), node("full", 1), node("hot", 3.9), node("weak", 3))
	request.TaskManagers[1].FreeSlots = 0

	var reasons []string
	for _, result := range plan(t, request, 1).Nodes {
		reasons = append(reasons, result.Reason)
	}
	require.Equal(t, []string{
		"below the gate; took 1",
		"below the gate; had no free slot",
		"memory at 97%; passed over, as an earlier tier had room",
		"below the gate; passed over, as other nodes ranked higher",
	}, reasons)
}

func TestWithholdingIsByTheThresholdAloneAndByJob(t *testing.T) {
	for _, policy := range slots.Policies() {
		request := slots.Request{
			Options: slots.Options{Policy: policy, Delta: 1, SlotCPU: 1, GateThreshold: 0.95},
			Nodes: []slots.Node{
				{Name: "cool", Allocatable: scoring.Resources{CPU: 2, Memory: 1}, Usage: &scoring.Resources{}},
				{Name: "large", Allocatable: scoring.Resources{CPU: 100, Memory: 1}, Usage: &scoring.Resources{CPU: 95}},
			},
			TaskManagers: []slots.TaskManager{
				{ID: "cool", Node: "cool", Slots: 1, FreeSlots: 1},
				{ID: "large", Node: "large", Slots: 4, FreeSlots: 4},
			},
		}
		patient := request.Options
		patient.Withhold = true
		request.Jobs = []slots.Job{{ID: "a", Slots: 3, Options: &patient}, {ID: "overdue", Slots: 1}}
		ordering, err := slots.Plan(request)
		require.NoError(t, err)
		want := []slots.JobOrder{{ID: "a", Order: []string{"cool"}, Withheld: 2}, {ID: "overdue", Order: []string{"large"}}}
		require.Equal(t, want, ordering.Jobs, policy)
	}
}

func TestANodeWithNoAllocatableCPUIsNotOpen(t *testing.T) {
	empty := node("empty", 0)
	empty.Allocatable.CPU = 0
	for _, policy := range slots.Policies() {
		for _, guard := range []bool{false, true} {
			options := slots.DefaultOptions()
			options.Policy, options.Guard = policy, guard
			require.Equal(t, slots.Gated, slots.Assess([]slots.Node{empty}, options)[0].State)
		}
	}
}
