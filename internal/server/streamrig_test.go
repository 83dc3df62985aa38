package server_test

import (
	"errors"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"slotwise/flinkapi"
	"slotwise/internal/control/moves"
	"slotwise/internal/fleet"
	"slotwise/internal/fleet/podfit"
	"slotwise/internal/protocol"
	"slotwise/internal/record"
	"slotwise/scoring"
)

// streamRig runs a job of two subtasks in the cluster prod. One on a hot node, or on the slow node, is five times as slow.
type streamRig struct {
	*rig
	mover *moves.Mover
	// cores are by node, and on and records by subtask.
	cores             []scoring.Cores
	on                []string
	records           []float64
	taskManagers      []string
	slots             int
	jvmCPU            scoring.Cores
	obstacle          string
	slowNode          string
	withholdsReadings bool
	// Unless slowsAllOnHotNodes is set, only the first subtask feels a hot node.
	slowsAllOnHotNodes, slowsNothing bool
	// isUnwatched leaves out the survey and the hook's turn.
	isUnwatched bool
	jobName     string
}

func newStreamRig(t *testing.T) *streamRig {
	r := &streamRig{
		rig:     newRig(t, "hot", "cool", "spare"),
		cores:   []scoring.Cores{3.8, 0.5, 0},
		on:      []string{"hot", "cool"},
		records: []float64{100, 100},
		slots:   4,
		jvmCPU:  0.2,
		jobName: "stream",
	}
	r.mover = r.stages.Mover
	r.taskManagers = r.nodes
	r.describeNodes(nil)
	r.builder.Add(source(fleet.Flink, "prod"), fleet.Report{})
	return r
}

// pass lets time go by, and then has the polls, the survey and the hook take a turn each.
func (r *streamRig) pass(duration time.Duration) {
	r.wait(duration)
	if !r.withholdsReadings {
		r.read(r.cores...)
	}
	vertex := fleet.Vertex{ID: "count", Name: "Count", IsSource: true, Parallelism: len(r.on)}
	figures := fleet.JobFigures{At: r.now, Vertices: []fleet.Vertex{vertex}, JVMCPU: map[string]scoring.Cores{}}
	report := &fleet.FlinkReport{SlotsByJob: map[string]map[string]int{}}
	for i, node := range r.on {
		subtask := fleet.Subtask{
			Index: i, TaskManager: node, Busy: 0.2, RecordsPerSecond: r.records[i], UsualRecordsPerSecond: r.records[i], AgeSeconds: 600,
		}
		feelsHeat := (i == 0 || r.slowsAllOnHotNodes) && !r.slowsNothing
		if node == r.slowNode || (feelsHeat && r.cores[slices.Index(r.nodes, node)] > 3.6) {
			subtask.Busy = 1
		}
		figures.Vertices[0].Subtasks = append(figures.Vertices[0].Subtasks, subtask)
		figures.JVMCPU[node] = r.jvmCPU
		report.SlotsByJob[node] = map[string]int{"job": report.SlotsByJob[node]["job"] + 1}
	}
	for _, id := range r.taskManagers {
		report.TaskManagers = append(report.TaskManagers, taskManagerOn(id, r.slots, r.slots-report.SlotsByJob[id]["job"]))
	}
	report.Jobs = []flinkapi.Job{{ID: "job", Name: protocol.CutName(r.jobName), State: "RUNNING", Tasks: flinkapi.TaskCounts{Total: 2, Running: 2}}}
	report.Figures = map[string]fleet.JobFigures{"job": figures}
	r.record(source(fleet.Flink, "prod"), fleet.Report{Flink: report})
	if r.isUnwatched {
		return
	}
	require.NoError(r.t, r.mover.Survey(r.t.Context()))
	r.checkIn("jm", nil)
}

func (r *streamRig) failPoll() {
	r.builder.Record(fleet.Poll{Source: source(fleet.Flink, "prod"), Began: r.now, Ended: r.now, Err: errors.New("connection refused")})
}

// hold lets the hold time go by, and returns the newest move.
func (r *streamRig) hold() record.Move {
	for _, duration := range []time.Duration{time.Second, 5 * time.Minute, time.Second} {
		r.pass(duration)
	}
	return r.moves()[0]
}

func (r *streamRig) runPods(needs *podfit.Needs) {
	var pods []*fleet.Pod
	for _, id := range r.taskManagers {
		name := fleet.PodName{Namespace: "flink", Name: id}
		pods = append(pods, &fleet.Pod{PodName: name, Node: id, Running: true, Requests: needs.Requests, Replaceable: needs})
	}
	r.listPods(pods...)
}

func (r *streamRig) checkIn(instance string, report *protocol.MoveReport) protocol.CheckInReply {
	r.t.Helper()
	message := protocol.CheckIn{Instance: instance, Jobs: []protocol.Inspection{{ID: "job", Obstacle: r.obstacle}}, Move: report}
	return decode[protocol.CheckInReply](r.rig, r.call(http.MethodPost, "/api/v1/clusters/prod/check-ins", message))
}

func (r *streamRig) moves() []record.Move {
	return get[struct{ Moves []record.Move }](r.rig, "/api/v1/moves").Moves
}
