package simulate_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"slotwise/internal/simulate"
	"slotwise/internal/simulate/trace"
	"slotwise/scoring"
	"slotwise/slots"
)

// modelOf has idle nodes n0, n1, ... of 4 GiB, each with a TaskManager of 4 slots.
func modelOf(cores ...scoring.Cores) simulate.Model {
	model := simulate.Model{Cluster: slots.Request{Options: slots.DefaultOptions()}, ReadingDelay: 15}
	for i, cpu := range cores {
		name := fmt.Sprint("n", i)
		node := slots.Node{Name: name, Allocatable: scoring.Resources{CPU: cpu, Memory: 4 << 30}, Usage: &scoring.Resources{}}
		model.Cluster.Nodes = append(model.Cluster.Nodes, node)
		model.Cluster.TaskManagers = append(model.Cluster.TaskManagers, slots.TaskManager{ID: name, Node: name, Slots: 4, FreeSlots: 4})
	}
	return model
}

func stepAt100(node string, cpu float64) trace.Trace {
	samples := []trace.Sample{{Memory: math.NaN()}, {Seconds: 100, CPU: cpu, Memory: math.NaN()}, {Seconds: 10_000, Memory: math.NaN()}}
	return trace.New(map[string][]trace.Sample{node: samples})
}

func requireSeconds(t *testing.T, model simulate.Model, placement string, jobs []simulate.Job, want ...float64) {
	t.Helper()
	model.Jobs = jobs
	got, err := simulate.Run(t.Context(), model, placement, 0.9)
	require.NoError(t, err)
	require.InDeltaSlice(t, want, got, 1e-6)
}

func TestAJobRunsAtThePaceOfItsSlowestSlot(t *testing.T) {
	model := modelOf(0.2, 0.4, 1)
	jobs := []simulate.Job{{Seconds: 1, Slots: 6}}
	requireSeconds(t, model, simulate.Even, jobs, 10)
	requireSeconds(t, model, slots.Headroom, jobs, 5)
	model.Cluster.TaskManagers[2].CPULimit = 0.1
	requireSeconds(t, model, simulate.Even, jobs, 20)
}

func TestAJobSlowsWhenTheBackgroundRises(t *testing.T) {
	model := modelOf(1)
	model.Trace = stepAt100("n0", 0.75)
	requireSeconds(t, model, simulate.Packed, []simulate.Job{{At: 90, Seconds: 20, Slots: 1}}, 10+40)
}

func TestJobsShareANodeAndWaitForSlots(t *testing.T) {
	jobs := []simulate.Job{{Seconds: 10, Slots: 2}, {Seconds: 20, Slots: 2}, {At: 5, Seconds: 1, Slots: 4}}
	requireSeconds(t, modelOf(2), simulate.Packed, jobs, 20, 30, 25+2)
}

func TestAPolicySeesANeighbourOnlyWhenItsReadingArrives(t *testing.T) {
	model := modelOf(1, 0.5)
	model.Trace = stepAt100("n0", 0.9)
	requireSeconds(t, model, slots.Headroom, []simulate.Job{{At: 110, Seconds: 1, Slots: 1}, {At: 150, Seconds: 1, Slots: 1}}, 10, 2)
}

func TestReservationsAndFreedSlotsCorrectLateReadings(t *testing.T) {
	requireSeconds(t, modelOf(1, 0.8), slots.Headroom, []simulate.Job{{Seconds: 8, Slots: 1}, {At: 1, Seconds: 8, Slots: 1}}, 8, 10)
	requireSeconds(t, modelOf(1, 0.8), slots.FSACE, []simulate.Job{{Seconds: 100, Slots: 1}, {At: 101, Seconds: 8, Slots: 2}}, 100, 10)
}

func TestTheSweepFollowsWhatIsScarce(t *testing.T) {
	recommended := func(model simulate.Model) float64 {
		model.Cluster.Options.Delta = 0.5
		model.Jobs = simulate.Stream{Jobs: 100, Parallelism: 4, Seconds: 60, Load: 0.05}.Draw(model)
		comparison, err := simulate.Compare(t.Context(), model)
		require.NoError(t, err)
		again, err := simulate.Compare(t.Context(), model)
		require.NoError(t, err)
		require.Equal(t, comparison, again)
		return comparison.RecommendedDelta
	}
	shortOfCPU := modelOf(0.1, 4)
	require.Greater(t, recommended(shortOfCPU), 0.5)
	shortOfMemory := modelOf(32, 4)
	shortOfMemory.Cluster.Nodes[0].Usage.Memory = 7 << 29
	shortOfMemory.SlotMemory = 1 << 30
	require.Less(t, recommended(shortOfMemory), 0.5)
}
