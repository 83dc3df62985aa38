package slots_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"slotwise/scoring"
	"slotwise/slots"
)

func TestOneSlotRequestsFollowThePapersTable(t *testing.T) {
	request := paperRequest()
	for _, step := range []struct {
		pick   string
		sixths []float64
	}{
		{"s1", []float64{0, 2, 4}}, {"s3", []float64{3, 3, 0}}, {"s1", []float64{0, 4, 2}},
		{"s2", []float64{3, -1, 4}}, {"s1", []float64{0, 0, 6}}, {"s3", []float64{3, 1, 2}},
	} {
		ordering := plan(t, request, 1)
		require.Equal(t, step.pick, order(ordering))
		for i, result := range ordering.Nodes {
			require.InDelta(t, step.sixths[i]/6, result.Y, 1e-12)
		}
		request.Credit = ordering.Credit
	}
}

func TestThePapersOrderHoldsAtEveryScale(t *testing.T) {
	for step := 1; step <= 1000; step++ {
		request := paperRequest()
		for i := range request.Nodes {
			request.Nodes[i].Allocatable.CPU *= scoring.Cores(step) * 0.037
			request.Nodes[i].Usage.CPU *= scoring.Cores(step) * 0.037
		}
		require.Equal(t, "s1 s3 s1 s2 s1 s3", order(plan(t, request, 6)), "step %d", step)
	}
}

func TestFieldCase1EqualNodesShareTheSlots(t *testing.T) {
	request := requestOn(6, node("a", 1), node("b", 1))
	request.TaskManagers[1].Slots, request.TaskManagers[1].FreeSlots = 5, 5
	require.Equal(t, "a b a b a", order(plan(t, request, 5)))
}

func TestCreditSurvivesAChangeOfScores(t *testing.T) {
	request := requestOn(9, node("a", 1), node("b", 1.2))
	first := plan(t, request, 1)
	require.Equal(t, "a", order(first))

	request.Credit, request.Options.Delta, request.Nodes[0] = first.Credit, 0.5, node("a", 0.9)
	require.Equal(t, "b", order(plan(t, request, 1)))
}

func TestANodeThatTurnsHotCannotSpendItsOldCredit(t *testing.T) {
	request := requestOn(9, node("a", 1), node("b", 1))
	request.Credit = plan(t, request, 1).Credit
	require.Positive(t, request.Credit["b"].Balance)

	request.Nodes[1] = node("b", 3.1)
	for _, credit := range plan(t, request, 0).Credit {
		require.Zero(t, credit.Balance)
	}
}

func TestANodeThatSitsOutKeepsItsCreditFrozen(t *testing.T) {
	for name, sitOut := range map[string]func(*slots.Request){
		"full":     func(r *slots.Request) { r.TaskManagers[1].FreeSlots = 0 },
		"blocked":  func(r *slots.Request) { r.TaskManagers[1].Blocked = true },
		"cordoned": func(r *slots.Request) { r.Nodes[1] = cordoned(r.Nodes[1]) },
	} {
		t.Run(name, func(t *testing.T) {
			request := paperRequest()
			request.Credit = plan(t, request, 1).Credit
			sitOut(&request)
			ordering := plan(t, request, 50)
			require.NotContains(t, order(ordering), "s2")
			require.Equal(t, request.Credit["s2"], ordering.Credit["s2"])
		})
	}
}

func TestCreditIsRecentredWhenANodeLeavesAndStartsAtZeroWhenOneJoins(t *testing.T) {
	request := requestOn(9, node("s2", 3), node("s3", 2), node("s4", 2))
	request.Credit = plan(t, paperRequest(), 1).Credit

	credit := plan(t, request, 0).Credit
	require.NotContains(t, credit, "s1")
	require.Equal(t, []int64{-60060, 60060, 0}, []int64{credit["s2"].Balance, credit["s3"].Balance, credit["s4"].Balance})
}

func TestNodesOfWeightZeroGoLastAndShareEqually(t *testing.T) {
	request := requestOn(2, node("a", 4), node("b", 4), node("c", 3.9))
	require.Equal(t, "c c a b a b", order(plan(t, request, 6)))
}

func TestTheLeastOccupiedTaskManagerOfANodeGoesFirst(t *testing.T) {
	request := requestOn(0, node("n", 1))
	request.TaskManagers = []slots.TaskManager{
		{ID: "half", Node: "n", Slots: 8, FreeSlots: 4},
		{ID: "small", Node: "n", Slots: 2, FreeSlots: 2},
	}
	require.Equal(t, "small half small half", order(plan(t, request, 4)))
}
