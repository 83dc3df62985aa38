package capacity_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"slotwise/flinkapi"
	"slotwise/internal/fleet"
	"slotwise/internal/protocol"
	"slotwise/internal/record"
	"slotwise/internal/server/servertest"
	"slotwise/internal/settings"
	"slotwise/internal/status"
	"slotwise/internal/status/snapshotfile"
	"slotwise/scoring"
	"slotwise/slots"
)

func restingRig(t *testing.T, background ...scoring.Cores) *servertest.Rig {
	r := servertest.NewRig(t, "a", "b")
	r.PollFlink("prod", nil, 0, 0)
	r.Work(background, nil, nil)
	r.Work(background, nil, nil)
	r.Wait(time.Second)
	r.PollFlink("prod", nil, 0, 0)
	return r
}

func TestTheCPUOfASlotIsLearnedApartFromTheNeighbours(t *testing.T) {
	const name = "etl/\x00<b>"
	r := restingRig(t, 2, 0)
	r.Work([]scoring.Cores{2.5, 0.25}, map[string]int{name: 2}, map[string]int{name: 1})
	require.InDelta(t, 0.25, r.SlotCPUOf(name), 1e-9)
	require.InDelta(t, 1, r.SlotCPUOf("another"), 0)
	runs := servertest.Get[struct{ Runs []record.JobRun }](r, "/api/v1/clusters/prod/runs").Runs
	require.Equal(t, []any{name, 3}, []any{runs[0].Name, runs[0].Slots})

	r.Work([]scoring.Cores{3.5, 0.75}, map[string]int{name: 2}, map[string]int{name: 1})
	r.Learn() // The same reading again.
	require.InDelta(t, 0.5, r.SlotCPUOf(name), 1e-9)

	request := r.Request(1)
	request.Jobs[0].Name = name
	r.Ask("prod", request)
	state, err := r.Stages.Store.State(t.Context(), record.Query{Nodes: r.Nodes})
	require.NoError(t, err)
	require.InDelta(t, 0.5, float64(state.Reservations[0].SlotCPU), 1e-9)

	r.Set("", `{"learnSlotCpu":false}`)
	require.InDelta(t, 1, r.SlotCPUOf(name), 0)
}

func TestEstimatesConvergeForJobsThatShareTaskManagers(t *testing.T) {
	r := restingRig(t, 0, 0)
	for range 100 {
		r.Work([]scoring.Cores{3*1 + 0.2, 1 + 3*0.2}, map[string]int{"heavy": 3, "light": 1}, map[string]int{"heavy": 1, "light": 3})
	}
	require.InDelta(t, 1, r.SlotCPUOf("heavy"), 0.2)
	require.InDelta(t, 0.2, r.SlotCPUOf("light"), 0.2)
}

func TestAReadingFromBeforeAJobRanTeachesNothing(t *testing.T) {
	r := restingRig(t, 0, 0)
	job := flinkapi.Job{ID: "j", Name: "late", State: "RUNNING", Tasks: flinkapi.TaskCounts{Running: 1}}
	r.Record(servertest.Source(fleet.Flink, "prod"), fleet.Report{Flink: &fleet.FlinkReport{
		Jobs: []flinkapi.Job{job}, SlotsByJob: map[string]map[string]int{"a": {"j": 1}},
		TaskManagers: []flinkapi.TaskManager{{ID: "a", Path: "pekko.tcp://flink@a:6122/user", Slots: 4, FreeSlots: 3}},
	}})
	r.Wait(servertest.ReadingWindow / 2)
	r.Read(0.5, 0)
	r.Learn()
	require.Empty(t, servertest.Get[struct{ Runs []record.JobRun }](r, "/api/v1/clusters/prod/runs").Runs)
}

func TestSettingsByJobNameWinAndMergeByKey(t *testing.T) {
	r := servertest.PaperRig(t)
	r.Set("", `{"jobs":{"etl":{"policy":"least-load","delta":0.2},"gone":{"delta":0}}}`)
	r.Set("", `{"jobs":{"gone":null,"etl":{"slotCpu":2}}}`)
	r.Set("/clusters/prod", `{"delta":0.7,"jobs":{"etl":{"policy":"headroom"}}}`)
	require.Equal(t, settings.ByJobName{"etl": {Delta: new(0.2), Policy: new(slots.Headroom), SlotCPU: new(scoring.Cores(2))}},
		servertest.Get[settings.Settings](r, "/api/v1/clusters/prod/settings").Jobs)

	request := r.Request(4)
	require.Equal(t, slots.FSACE, r.Ask("prod", request).Policy)
	request.Jobs[0].Name = "etl"
	answer := r.Ask("prod", request)
	require.Equal(t, slots.Headroom, answer.Policy)
	require.Equal(t, &slots.Options{Policy: slots.Headroom, Delta: 0.2, SlotCPU: 2, GateThreshold: 0.95, Guard: true},
		servertest.Get[record.Decision](r, "/api/v1/decisions/"+answer.DecisionID).Inputs.Jobs[0].Options)

	r.Set("/clusters/prod", `{"jobs":{"etl":{"policy":null}}}`)
	require.Equal(t, slots.LeastLoad, r.Ask("prod", request).Policy)
}

func TestASwarmsAnswerIsStoredAndChargedOnce(t *testing.T) {
	r := servertest.NewRig(t, "large", "small")
	r.Read(0, 3)
	r.Set("", `{"policy":"pso","jobs":{"light":{"slotCpu":0.25},"heavy":{"slotCpu":1}}}`)
	request := r.Request(0)
	request.RequestID = "once"
	request.Jobs = []protocol.Job{{ID: "1", Name: "light", Slots: 4}, {ID: "2", Name: "heavy", Slots: 4}}
	answer := r.Ask("prod", request)
	require.Equal(t, []string{"large", "large", "large", "large"}, answer.Jobs[1].Order)
	require.Equal(t, answer, r.Ask("prod", request))
	require.Len(t, r.Decisions(""), 1)
}

func TestAGrantThatNoPollHasShownIsNotTakenForANeighbour(t *testing.T) {
	r := restingRig(t, 0, 2)
	r.Set("", `{"policy":"headroom"}`)
	r.Wait(time.Second)
	request := r.Request(2)
	require.Equal(t, "a a", r.Order("prod", 2))
	r.Wait(time.Second)
	r.Read(2, 2)
	request.TaskManagers[0].FreeSlots = 2
	inputs := servertest.Get[record.Decision](r, "/api/v1/decisions/"+r.Ask("prod", request).DecisionID).Inputs
	require.InDelta(t, 2, float64(inputs.TaskManagers[0].CPUUsage), 1e-9)
}

func TestPoliciesAndSnapshotsSeeBenchmarksLoadAndPods(t *testing.T) {
	r := servertest.NewRig(t, "a", "b")
	pod := &fleet.Pod{PodName: fleet.PodName{Name: "a"}, Node: "a", CPURequest: 0.5, CPULimit: 2}
	r.Builder.Add(servertest.Source(fleet.Kubernetes, "pods"), fleet.Report{})
	r.Record(servertest.Source(fleet.Kubernetes, "pods"), fleet.Report{
		Pods: fleet.IndexPods([]*fleet.Pod{pod}), LoadAverages: map[string]float64{"a": 1.5},
		PodReadings: map[fleet.PodName]*scoring.Reading{
			pod.PodName: {Usage: scoring.Resources{CPU: 0.25}, At: r.Now, Window: servertest.ReadingWindow},
		},
	})
	r.Read(1, 1)
	r.PollFlink("prod", nil, 0, 0)
	require.Equal(t, http.StatusNoContent, r.Call(http.MethodPut, "/api/v1/nodes/a/benchmark", `{"seconds":1}`).Code)
	require.Equal(t, http.StatusNoContent, r.Call(http.MethodPut, "/api/v1/nodes/b/benchmark", `{"seconds":1.6}`).Code)
	require.Equal(t, http.StatusNotFound, r.Call(http.MethodPut, "/api/v1/nodes/typo/benchmark", `{"seconds":1}`).Code)
	require.Equal(t, []string{"a", "a", "b"}, servertest.Get[status.Preview](r, "/api/v1/clusters/prod/preview?slots=3&policy=headroom").Order)

	file := servertest.Get[snapshotfile.File](r, "/api/v1/snapshot?cluster=prod")
	wanted := snapshotfile.TaskManager{ID: "a", Node: "a", Slots: "4", FreeSlots: "4", CPUUsage: "250m", CPURequest: "500m", CPULimit: "2"}
	require.Equal(t, wanted, file.TaskManagers[0])
	require.EqualValues(t, "1.5", file.Nodes[0].LoadAverage)
	require.EqualValues(t, "1.6", file.Nodes[1].BenchmarkSeconds)

	require.Equal(t, http.StatusNoContent, r.Call(http.MethodDelete, "/api/v1/nodes/b/benchmark", nil).Code)
	r.Wait(4 * time.Minute)
	require.Nil(t, r.NodeStatuses()[0].LoadAverage)
	require.Zero(t, r.NodeStatuses()[1].BenchmarkSeconds)
}
