package api_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"slotwise/flinkapi"
	"slotwise/internal/decision"
	"slotwise/internal/diagnosis"
	"slotwise/internal/fleet"
	"slotwise/internal/mover"
	"slotwise/internal/moves"
	"slotwise/internal/podfit"
	"slotwise/scoring"
)

// streamRig runs a job of two subtasks in the cluster prod. One on a hot node is five times as slow.
type streamRig struct {
	*rig
	mover *mover.Mover
	// cores are by node, and on and records by subtask.
	cores        []scoring.Cores
	on           []string
	records      []float64
	taskManagers []string
	slots        int
	jvmCPU       scoring.Cores
	obstacle     string
}

func newStreamRig(t *testing.T) *streamRig {
	r := &streamRig{rig: newRig(t, "hot", "cool", "spare"), cores: []scoring.Cores{3.8, 0.5, 0}, on: []string{"hot", "cool"}, records: []float64{100, 100}, slots: 4, jvmCPU: 0.2}
	r.mover, r.taskManagers = &mover.Mover{Service: r.service}, r.nodes
	r.describeNodes(nil)
	r.builder.Add(source(fleet.Flink, "prod"), fleet.Report{})
	return r
}

// pass lets time go by, and then has the polls, the survey and the hook take a turn each.
func (r *streamRig) pass(duration time.Duration) {
	r.wait(duration)
	r.read(r.cores...)
	figures := fleet.JobFigures{At: r.now, Vertices: []diagnosis.Vertex{{Name: "Count", IsSource: true}}, JVMCPU: map[string]scoring.Cores{}}
	report := &fleet.FlinkReport{SlotsByJob: map[string]map[string]int{}}
	for i, node := range r.on {
		subtask := diagnosis.Subtask{Index: i, TaskManager: node, Busy: 0.2, RecordsPerSecond: r.records[i]}
		if i == 0 && r.cores[slices.Index(r.nodes, node)] > 3.6 {
			subtask.Busy = 1
		}
		figures.Vertices[0].Subtasks, figures.JVMCPU[node] = append(figures.Vertices[0].Subtasks, subtask), r.jvmCPU
		report.SlotsByJob[node] = map[string]int{"job": 1}
	}
	for _, id := range r.taskManagers {
		report.TaskManagers = append(report.TaskManagers, flinkapi.TaskManager{ID: id, Path: "pekko.tcp://flink@" + id + ":6122/user", Slots: r.slots, FreeSlots: r.slots - len(report.SlotsByJob[id])})
	}
	report.Jobs = []flinkapi.Job{{ID: "job", Name: "stream", State: "RUNNING", Tasks: flinkapi.TaskCounts{Total: 2, Running: 2}}}
	report.Figures = map[string]fleet.JobFigures{"job": figures}
	r.record(source(fleet.Flink, "prod"), fleet.Report{Flink: report})
	require.NoError(r.t, r.mover.Survey(r.t.Context()))
	r.checkIn("jm", nil)
}

// hold lets the hold time go by, and returns the newest move.
func (r *streamRig) hold() moves.Move {
	for _, duration := range []time.Duration{time.Second, 5 * time.Minute, time.Second} {
		r.pass(duration)
	}
	return r.moves()[0]
}

func (r *streamRig) runPods(needs *podfit.Needs) {
	var pods []*fleet.Pod
	for _, id := range r.taskManagers {
		pods = append(pods, &fleet.Pod{PodName: fleet.PodName{Namespace: "flink", Name: id}, Node: id, Running: true, Requests: needs.Requests, Replaceable: needs})
	}
	r.listPods(pods...)
}

func (r *streamRig) checkIn(instance string, report *decision.MoveReport) decision.CheckInReply {
	r.t.Helper()
	message := decision.CheckIn{Instance: instance, Jobs: []decision.Inspection{{ID: "job", Obstacle: r.obstacle}}, Move: report}
	return decode[decision.CheckInReply](r.rig, r.call(http.MethodPost, "/api/v1/clusters/prod/check-ins", message))
}

func (r *streamRig) moves() []moves.Move {
	return get[struct{ Moves []moves.Move }](r.rig, "/api/v1/moves").Moves
}
