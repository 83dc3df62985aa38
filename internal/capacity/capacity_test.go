package capacity

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"

	"slotwise/flinkapi"
	"slotwise/internal/fleet"
	"slotwise/internal/fleet/podfit"
	"slotwise/internal/protocol"
	"slotwise/internal/record"
	"slotwise/internal/settings"
	"slotwise/scoring"
	"slotwise/slots"
)

var now = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// facts describe the node "n" of 4 cores. Its TaskManager "tm" has one slot of each job.
type facts struct {
	usage       scoring.Cores
	unavailable string
	taint       string
	jobs        []string
	// podCPU and jvmCPU are 0 where no source gives them.
	podCPU, jvmCPU scoring.Cores
	hasJustStarted bool
	// wasNeverIdle is a node that the service has only seen with Flink at work.
	wasNeverIdle bool
}

func (f facts) view() *View {
	machine := fleet.Machine{Name: "n", Capacity: 4, Allocatable: scoring.Resources{CPU: 4, Memory: 1 << 30}, Unavailable: f.unavailable}
	machine.Offer = podfit.OfferOf(&core.Node{Spec: core.NodeSpec{Taints: []core.Taint{{Key: f.taint}}}})
	readingOf := func(cpu scoring.Cores) scoring.Reading {
		return scoring.Reading{Usage: scoring.Resources{CPU: cpu}, At: now, Window: 15 * time.Second}
	}
	pod := &fleet.Pod{PodName: fleet.PodName{Name: "tm"}, Node: "n"}
	report := fleet.Report{
		Machines: []fleet.Machine{machine},
		Readings: map[string]scoring.Reading{"n": readingOf(f.usage)},
		Pods:     fleet.IndexPods([]*fleet.Pod{pod}),
		Flink:    f.flink(),
	}
	if f.podCPU > 0 {
		report.PodReadings = map[fleet.PodName]*scoring.Reading{pod.PodName: new(readingOf(f.podCPU))}
	}
	began := now.Add(-time.Minute)
	if f.hasJustStarted {
		began = now
	}
	var builder fleet.Builder
	id := fleet.SourceID{Kind: fleet.Flink, Name: "etl"}
	builder.Add(id, fleet.Report{})
	builder.Record(fleet.Poll{Source: id, Began: began, Ended: now, Report: report})
	snapshot := builder.Snapshot()
	if !f.wasNeverIdle {
		snapshot.Node("n").CPUWithoutFlink = new(scoring.Cores)
	}
	return &View{settings: settings.Defaults(), cluster: "etl", snapshot: snapshot, now: now, known: &record.Knowledge{}}
}

func (f facts) flink() *fleet.FlinkReport {
	report := &fleet.FlinkReport{
		TaskManagers: []flinkapi.TaskManager{{ID: "tm", Slots: 4, FreeSlots: 4 - len(f.jobs)}},
		SlotsByJob:   map[string]map[string]int{"tm": {}},
		Figures:      map[string]fleet.JobFigures{},
	}
	for _, name := range f.jobs {
		job := flinkapi.Job{ID: name, Name: name, State: "RUNNING"}
		job.Tasks.Running = 1
		report.Jobs = append(report.Jobs, job)
		report.SlotsByJob["tm"][name] = 1
		if f.jvmCPU > 0 {
			report.Figures[name] = fleet.JobFigures{At: now, JVMCPU: map[string]scoring.Cores{"tm": f.jvmCPU}}
		}
	}
	return report
}

func TestEachFilterGivesItsReason(t *testing.T) {
	const beingRemoved = "about to be removed by the autoscaler"
	for name, test := range map[string]struct {
		facts
		move            *record.Move
		quarantineUntil time.Time
		want            string
	}{
		"a healthy node passes, however busy": {facts: facts{usage: 4, taint: "dedicated"}},
		"a quarantine that has ended is void": {quarantineUntil: now},
		"a quarantine":                        {quarantineUntil: now.Add(time.Second), want: "quarantined: bad disk"},
		"a move off the node":                 {move: &record.Move{From: "n"}, want: "being vacated by a move"},
		"a move off another node is no cause": {move: &record.Move{From: "other"}},
		"a cordon":                            {facts: facts{unavailable: "cordoned"}, want: "cordoned"},
		"Karpenter's taint":                   {facts: facts{taint: "karpenter.sh/disrupted"}, want: beingRemoved},
		"the cluster autoscaler's taint":      {facts: facts{taint: "ToBeDeletedByClusterAutoscaler"}, want: beingRemoved},
	} {
		t.Run(name, func(t *testing.T) {
			view := test.view()
			view.state.Move = test.move
			view.Known().Quarantines = record.Quarantines{"n": {Reason: "bad disk", ExpiresAt: test.quarantineUntil}}
			require.Equal(t, test.want, view.Filter("n").Reason, "for pods")
			require.Equal(t, test.want != "", view.Assess("n", false).State == slots.Unavailable, "for moves and backups")
			request, err := Locate(view.Snapshot(), "", protocol.Request{TaskManagers: []protocol.TaskManager{{ID: "tm"}}})
			require.NoError(t, err)
			inputs, _ := view.Inputs(request)
			require.Equal(t, test.want, inputs.Nodes[0].Unavailable, "for slots")
		})
	}
}

func TestANodeIsHotFromTheThresholdWhileItsReadingIsValid(t *testing.T) {
	require.False(t, facts{usage: 3.5}.view().IsHot("n"))
	view := facts{usage: 3.6}.view()
	require.True(t, view.IsHot("n"))
	require.False(t, view.IsHot("unknown"))
	view.now = now.Add(time.Hour)
	require.False(t, view.IsHot("n"))
}

func TestTaskManagerCPU(t *testing.T) {
	one := []string{"a"}
	for name, test := range map[string]struct {
		facts
		want scoring.Cores
	}{
		"the pod's reading comes first":           {facts{usage: 4, jobs: one, podCPU: 2, jvmCPU: 3}, 2},
		"the JVM's own figure comes second":       {facts{usage: 4, jobs: one, jvmCPU: 3, wasNeverIdle: true}, 3},
		"but not for work newer than the reading": {facts{usage: 0.5, jobs: one, jvmCPU: 3, hasJustStarted: true}, 0.5},
		"an estimate is at most slotCpu a slot":   {facts{usage: 4, jobs: one}, 1},
		"an idle TaskManager is charged nothing":  {facts{usage: 4}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			view := test.view()
			cpu, reading := view.TaskManagerCPU(&view.Polled().TaskManagers[0])
			require.NotNil(t, reading)
			require.Equal(t, test.want, cpu)
		})
	}
}

func TestJobsShareATaskManagersCPUByWhatWasLearnedOfThem(t *testing.T) {
	view := facts{jobs: []string{"heavy", "light"}}.view()
	view.known.Jobs = map[record.JobName]record.JobHistory{{Cluster: "etl", Name: "heavy"}: {SlotCPU: 1.5}, {Cluster: "etl", Name: "light"}: {SlotCPU: 0.5}}
	require.Equal(t, map[string]scoring.Cores{"heavy": 0.75, "light": 0.25}, view.SplitByJob(&view.Polled().TaskManagers[0], 1))
}
