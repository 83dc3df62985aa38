package main

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"slotwise/slots"
)

func resultsOf(secondsByRound map[string][]float64) *results {
	r := &results{}
	for _, w := range workloads {
		for placement, all := range secondsByRound {
			for round, seconds := range all {
				r.Runs = append(r.Runs, run{Workload: w.name, Placement: placement, Round: round, Seconds: seconds})
			}
		}
	}
	return r
}

func TestTheSpeedUpIsAGeometricMeanOverEachWorkloadsBestRival(t *testing.T) {
	var measured results
	for i, times := range [][]float64{{30, 20, 40, 10}, {80, 90, 99, 10}, {50, 60, 40, 10}} {
		for j, placement := range []string{flinkNone, flinkSlots, flinkTasks, byDefault} {
			measured.Runs = append(measured.Runs, run{Workload: workloads[i].name, Placement: placement, Seconds: times[j]})
		}
	}
	speedUp := measured.speedUp(byDefault, rivals...)
	require.InDelta(t, 4, speedUp.value, 1e-9)
	require.True(t, math.IsNaN(speedUp.low), "one round gives no interval")
}

func TestTheIntervalIsPairedByRound(t *testing.T) {
	for name, test := range map[string]struct {
		flink, ours []float64
		margin      float64
	}{
		"drift that both share cancels":  {[]float64{10, 20, 30}, []float64{5, 10, 15}, 0},
		"noise gives Student's interval": {[]float64{10, 10, 10}, []float64{4.95, 5, 5.05}, 4.303 * 0.01 / math.Sqrt(3)},
	} {
		t.Run(name, func(t *testing.T) {
			speedUp := resultsOf(map[string][]float64{flinkSlots: test.flink, byDefault: test.ours}).speedUp(byDefault, flinkSlots)
			require.InDelta(t, 2*math.Exp(-test.margin), speedUp.low, 1e-4)
			require.InDelta(t, 2*math.Exp(test.margin), speedUp.high, 1e-4)
		})
	}
}

func TestPlacementsAreComparedOnlyInTheRoundsThatBothTook(t *testing.T) {
	measured := resultsOf(map[string][]float64{flinkSlots: {4, 4, 9, 9}, byDefault: {4, 4}})
	require.InDelta(t, 1, measured.speedUp(byDefault, flinkSlots).value, 1e-9)
	require.InDelta(t, 1, measured.speedUp(flinkSlots, byDefault).value, 1e-9)
}

func TestASlowerMachineDoesNotShowInTheTimeForEachCPUSecond(t *testing.T) {
	measured := resultsOf(map[string][]float64{flinkSlots: {4}, byDefault: {6}})
	for i, one := range measured.Runs {
		measured.Runs[i].TaskManagerCPUSeconds = []float64{0.3 * one.Seconds, 0.6 * one.Seconds}
	}
	require.InDelta(t, 1, measured.perCPUSecond().speedUp(byDefault, flinkSlots).value, 1e-9)
	require.InDelta(t, 4.0/6, measured.speedUp(byDefault, flinkSlots).value, 1e-9)
}

func TestResultsResumeOnlyOnTheSameNodes(t *testing.T) {
	dir, budgets := t.TempDir(), scenarios()["mixed"].budgets
	first, err := openResults(dir, "mixed", budgets, map[string]int{"sort": 7})
	require.NoError(t, err)
	first.Runs = []run{{Workload: "sort", Placement: byDefault, Round: 1}}
	require.NoError(t, first.save())

	resumed, err := openResults(dir, "mixed", budgets, map[string]int{"sort": 9})
	require.NoError(t, err)
	require.Equal(t, first, resumed)
	_, err = openResults(dir, "mixed", scenarios()["paper"].budgets, nil)
	require.ErrorContains(t, err, "other nodes")
}

func TestAModeThatPacksMeetsEachDistinctFillOrderOnceHoweverManyRounds(t *testing.T) {
	for name, orders := range map[string]int{"slow-node": 3, "mixed": 6, "burst": 6, "paper": 6} {
		s := &measuredScenario{scenario: scenarios()[name]}
		for _, rounds := range []int{2, 7} {
			for _, turn := range plan([]*measuredScenario{s}, rounds) {
				for _, planned := range turn.runs {
					s.Runs = append(s.Runs, run{Workload: planned.workload.name, Placement: planned.placement, Round: planned.round})
				}
			}
			for _, placement := range placements {
				want := rounds
				if packs(placement) {
					want = orders
				}
				require.Len(t, s.of(wordCount.name, placement), want, "%s under %s", name, placement)
			}
		}
	}
}

func TestOurPlacementsTakeTurnsToGoFirst(t *testing.T) {
	var first []string
	for _, turn := range plan([]*measuredScenario{{scenario: scenarios()["mixed"]}}, 2) {
		if turn.jobManager == hooked {
			first = append(first, turn.runs[0].placement)
		}
	}
	require.Equal(t, []string{byDefault, slots.Headroom}, first)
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
