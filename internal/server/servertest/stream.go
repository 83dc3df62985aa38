package servertest

import (
	"errors"
	"net/http"
	"net/http/httptest"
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
	"slotwise/internal/status"
	"slotwise/scoring"
)

// Newest lets the survey and the hook take enough turns to begin a move, and returns the newest.
func (r *StreamRig) Newest() record.Move {
	r.Pass(time.Second)
	r.Pass(time.Second)
	return r.Moves()[0]
}

// Restart plays the hook's part of a move, after which the job's first subtask is on a node.
func (r *StreamRig) Restart(move record.Move, node string) {
	require.Equal(r.T, record.MovePreparing, move.State, move.Reason)
	r.CheckIn("jm", &protocol.MoveReport{ID: move.ID, Stage: "restarted"})
	r.On[0] = node
	r.Pass(30 * time.Second)
}

func (r *Rig) DrainOf(node string) status.DrainStatus {
	return Get[status.DrainStatus](r, "/api/v1/nodes/"+node+"/drain")
}

func (r *StreamRig) Approve(move record.Move) *httptest.ResponseRecorder {
	return r.Call(http.MethodPost, "/api/v1/moves/"+move.ID+"/approval", nil)
}

func (r *StreamRig) IsToldToRestart(move record.Move) bool {
	order := r.CheckIn("jm", &protocol.MoveReport{ID: move.ID, Stage: "ready", TaskManagers: []string{"spare"}}).Move
	return order != nil && order.Restart
}

// WithoutSurveys lets time go by with polls alone, as while Postgres is down.
func (r *StreamRig) WithoutSurveys(duration time.Duration) {
	r.isUnwatched = true
	r.Pass(duration)
	r.isUnwatched = false
}

func (r *StreamRig) LearnFor(length time.Duration) {
	for range length / (10 * time.Second) {
		r.Pass(10 * time.Second)
		r.Learn()
	}
}

// StreamRig runs a job of two subtasks in the cluster prod. One on a hot node, or on the slow node, is five times as slow.
type StreamRig struct {
	*Rig
	Mover *moves.Mover
	// Cores are by node, and on and records by subtask.
	Cores             []scoring.Cores
	On                []string
	Records           []float64
	TaskManagers      []string
	Slots             int
	JvmCPU            scoring.Cores
	Obstacle          string
	SlowNode          string
	WithholdsReadings bool
	// Unless slowsAllOnHotNodes is set, only the first subtask feels a hot node.
	SlowsAllOnHotNodes, SlowsNothing bool
	// isUnwatched leaves out the survey and the hook's turn.
	isUnwatched bool
	JobName     string
	Backlog     *fleet.Backlog
}

func NewStreamRig(t *testing.T) *StreamRig {
	r := &StreamRig{
		Rig:     NewRig(t, "hot", "cool", "spare"),
		Cores:   []scoring.Cores{3.8, 0.5, 0},
		On:      []string{"hot", "cool"},
		Records: []float64{100, 100},
		Slots:   4,
		JvmCPU:  0.2,
		JobName: "stream",
	}
	r.Mover = r.Stages.Mover
	r.TaskManagers = r.Nodes
	r.DescribeNodes(nil)
	r.Builder.Add(Source(fleet.Flink, "prod"), fleet.Report{})
	return r
}

// Pass lets time go by, and then has the polls, the survey and the hook take a turn each.
func (r *StreamRig) Pass(duration time.Duration) {
	r.Wait(duration)
	if !r.WithholdsReadings {
		r.Read(r.Cores...)
	}
	vertex := fleet.Vertex{ID: "count", Name: "Count", IsSource: true, Parallelism: len(r.On)}
	figures := fleet.JobFigures{At: r.Now, Vertices: []fleet.Vertex{vertex}, JVMCPU: map[string]scoring.Cores{}, Backlog: r.Backlog}
	report := &fleet.FlinkReport{SlotsByJob: map[string]map[string]int{}}
	for i, node := range r.On {
		subtask := fleet.Subtask{
			Index: i, TaskManager: node, Busy: 0.2, RecordsPerSecond: r.Records[i], UsualRecordsPerSecond: r.Records[i], AgeSeconds: 600,
		}
		feelsHeat := (i == 0 || r.SlowsAllOnHotNodes) && !r.SlowsNothing
		if node == r.SlowNode || (feelsHeat && r.Cores[slices.Index(r.Nodes, node)] > 3.6) {
			subtask.Busy = 1
		}
		figures.Vertices[0].Subtasks = append(figures.Vertices[0].Subtasks, subtask)
		figures.JVMCPU[node] = r.JvmCPU
		report.SlotsByJob[node] = map[string]int{"job": report.SlotsByJob[node]["job"] + 1}
	}
	for _, id := range r.TaskManagers {
		report.TaskManagers = append(report.TaskManagers, TaskManagerOn(id, r.Slots, r.Slots-report.SlotsByJob[id]["job"]))
	}
	report.Jobs = []flinkapi.Job{{ID: "job", Name: protocol.CutName(r.JobName), State: "RUNNING", Tasks: flinkapi.TaskCounts{Total: 2, Running: 2}}}
	report.Figures = map[string]fleet.JobFigures{"job": figures}
	r.Record(Source(fleet.Flink, "prod"), fleet.Report{Flink: report})
	if r.isUnwatched {
		return
	}
	require.NoError(r.T, r.Mover.Survey(r.T.Context()))
	r.CheckIn("jm", nil)
}

func (r *StreamRig) FailPoll() {
	r.Builder.Record(fleet.Poll{Source: Source(fleet.Flink, "prod"), Began: r.Now, Ended: r.Now, Err: errors.New("connection refused")})
}

// Hold lets the hold time go by, and returns the newest move.
func (r *StreamRig) Hold() record.Move {
	for _, duration := range []time.Duration{time.Second, 5 * time.Minute, time.Second} {
		r.Pass(duration)
	}
	return r.Moves()[0]
}

func (r *StreamRig) RunPods(needs *podfit.Needs) {
	var pods []*fleet.Pod
	for _, id := range r.TaskManagers {
		name := fleet.PodName{Namespace: "flink", Name: id}
		pods = append(pods, &fleet.Pod{PodName: name, Node: id, Running: true, Requests: needs.Requests, Replaceable: needs})
	}
	r.ListPods(pods...)
}

func (r *StreamRig) CheckIn(instance string, report *protocol.MoveReport) protocol.CheckInReply {
	r.T.Helper()
	message := protocol.CheckIn{Instance: instance, Jobs: []protocol.Inspection{{ID: "job", Obstacle: r.Obstacle}}, Move: report}
	return Decode[protocol.CheckInReply](r.Rig, r.Call(http.MethodPost, "/api/v1/clusters/prod/check-ins", message))
}

func (r *StreamRig) Moves() []record.Move {
	return Get[struct{ Moves []record.Move }](r.Rig, "/api/v1/moves").Moves
}

func (r *StreamRig) MovesOf(cluster string) []record.Move {
	return slices.DeleteFunc(r.Moves(), func(move record.Move) bool { return move.Cluster != cluster })
}
