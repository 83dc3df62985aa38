package main

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"slotwise/internal/protocol"
)

func TestTheSpeedUpIsAGeometricMeanOverEachWorkloadsBestRival(t *testing.T) {
	var measured results
	for workload, times := range map[string][]float64{"wordcount": {30, 20, 40, 10}, "sort": {80, 90, 99, 10}} {
		for i, placement := range []string{"flink-none", "flink-slots", "flink-tasks", "fsace"} {
			measured.Runs = append(measured.Runs, run{Workload: workload, Placement: placement, Seconds: times[i]})
		}
	}
	require.InDelta(t, 4, speedUp(scenarios()["noisy"], measured, "fsace", rivals...), 1e-9)
}

func TestResultsResumeWhereTheyStopped(t *testing.T) {
	path := filepath.Join(t.TempDir(), "mixed.json")
	require.NoError(t, (&results{Sizes: map[string]int{"sort": 7}, Runs: []run{{Workload: "sort", Placement: "pso", Round: 1}}}).save(path))
	resumed := results{Sizes: map[string]int{"sort": 9}}
	require.NoError(t, resumed.load(path))
	require.True(t, resumed.has(1, "sort", "pso"))
	require.False(t, resumed.has(2, "sort", "pso"))
	require.Equal(t, 7, resumed.Sizes["sort"])
}

func TestEachRoundHasFlinkFillAnotherPairOfBudgetsFirst(t *testing.T) {
	for name, s := range scenarios() {
		seen := map[[2]int]bool{}
		for round := range rounds {
			order := s.permutation(round)
			require.ElementsMatch(t, []int{0, 1, 2, 3}[:len(s.budgets)], order, name)
			// Parallelism 8 fills two nodes alike, and 6 does not.
			if s.parallelism == 8 && order[0] > order[1] {
				order[0], order[1] = order[1], order[0]
			}
			seen[[2]int(order)] = true
		}
		require.Len(t, seen, rounds, name)
	}
}

func TestIdealGivesTheSlowestSlotTheMostCPU(t *testing.T) {
	request := protocol.Request{Jobs: []protocol.Job{{Slots: 6}}}
	for _, id := range []string{"s", "m", "l"} {
		request.TaskManagers = append(request.TaskManagers, protocol.TaskManager{ID: id, Slots: 4, FreeSlots: 4})
	}
	answer := idealAnswer(request, map[string]budget{"s": {1, 0.8}, "m": {0.4, 0}, "l": {1, 0}})
	require.Equal(t, []string{"l", "l", "m", "l", "l", "m"}, answer.Jobs[0].Order)
}

func TestAWindowThatIsBackByChanceIsNoRecovery(t *testing.T) {
	var windows []window
	for i, share := range []float64{0.8, 0.95, 0.4, 0.4, 0.92, 1, 1} {
		_, hasRecovered := recovery(windows)
		require.False(t, hasRecovered)
		windows = append(windows, window{time.Duration(i) * rateWindow, share})
	}
	at, _ := recovery(windows)
	require.Equal(t, 4*rateWindow, at)
}
