package assignment_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"slotwise/flinkapi"
	"slotwise/internal/diagnosis"
	"slotwise/internal/fleet"
	"slotwise/internal/protocol"
	"slotwise/internal/record"
	"slotwise/internal/server/servertest"
	"slotwise/internal/status"
	"slotwise/internal/status/report"
	"slotwise/scoring"
)

const assignmentsPath = "/api/v1/clusters/prod/assignments"

// fullRig runs a job in all four slots of two pods, which have one core each. Its heavy vertex has two subtasks.
type fullRig struct {
	*servertest.Rig
	heavyOn          []string
	takesAssignments bool
	startedAt        time.Time
	// work multiplies the CPU that the heavy subtasks use.
	work float64
}

func newFullRig(t *testing.T) *fullRig {
	r := &fullRig{Rig: servertest.NewRig(t, "a", "b"), heavyOn: []string{"a", "a"}, takesAssignments: true, work: 1}
	r.startedAt = r.Now.Add(-100 * time.Second)
	r.DescribeNodes(nil)
	r.Builder.Add(servertest.Source(fleet.Flink, "prod"), fleet.Report{})
	pod := func(node string) *fleet.Pod {
		return &fleet.Pod{PodName: fleet.PodName{Namespace: "flink", Name: node}, Node: node, Running: true, CPURequest: 1, CPULimit: 1}
	}
	r.ListPods(pod("a"), pod("b"))
	r.pass(time.Second)
	return r
}

// pass has the job run twice as fast with its heavy subtasks apart.
func (r *fullRig) pass(duration time.Duration) {
	r.Wait(duration)
	rate := 100.0
	if r.heavyOn[0] != r.heavyOn[1] {
		rate = 200
	}
	figures := fleet.JobFigures{At: r.Now, JVMCPU: map[string]scoring.Cores{}}
	vertex := func(id string, onCPU, busy float64, on ...string) fleet.Vertex {
		described := fleet.Vertex{ID: id, Name: "<b>" + id, IsSource: id == "light", Parallelism: len(on)}
		for i, node := range on {
			thread := &fleet.ThreadTime{OnCPU: onCPU, Waiting: busy - onCPU}
			described.Subtasks = append(described.Subtasks, fleet.Subtask{
				Index: i, TaskManager: node, Busy: busy, BackPressured: 1 - busy, Thread: thread,
				RecordsPerSecond: rate, UsualRecordsPerSecond: rate, AgeSeconds: r.Now.Sub(r.startedAt).Seconds(),
			})
			figures.JVMCPU[node] += scoring.Cores(onCPU)
		}
		return described
	}
	figures.Vertices = []fleet.Vertex{vertex("light", 0.02, 0.02, "a", "a", "b", "b"), vertex("heavy", 0.48*r.work*rate/100, 1, r.heavyOn...)}
	r.Read(figures.JVMCPU["a"], figures.JVMCPU["b"])
	r.Record(servertest.Source(fleet.Flink, "prod"), fleet.Report{Flink: &fleet.FlinkReport{
		TaskManagers: []flinkapi.TaskManager{servertest.TaskManagerOn("a", 2, 0), servertest.TaskManagerOn("b", 2, 0)},
		Jobs:         []flinkapi.Job{{ID: "job", Name: "stream", State: "RUNNING", Tasks: flinkapi.TaskCounts{Total: 6, Running: 6}}},
		SlotsByJob:   map[string]map[string]int{"a": {"job": 2}, "b": {"job": 2}},
		Figures:      map[string]fleet.JobFigures{"job": figures},
	}})
	r.Learn()
	require.NoError(r.T, r.Stages.Mover.Survey(r.T.Context()))
	r.checkIn(nil)
}

func (r *fullRig) run(duration time.Duration) {
	for range duration / (20 * time.Second) {
		r.pass(20 * time.Second)
	}
}

func (r *fullRig) checkIn(move *protocol.MoveReport) protocol.CheckInReply {
	message := protocol.CheckIn{Instance: "jm", Jobs: []protocol.Inspection{{ID: "job", TakesAssignments: r.takesAssignments}}, Move: move}
	return servertest.Decode[protocol.CheckInReply](r.Rig, r.Call(http.MethodPost, "/api/v1/clusters/prod/check-ins", message))
}

func (r *fullRig) moves() []record.Move {
	return servertest.Get[struct{ Moves []record.Move }](r.Rig, "/api/v1/moves").Moves
}

func (r *fullRig) assign(layout protocol.Layout) protocol.Assignment {
	return servertest.Decode[protocol.Assignment](r.Rig, r.Call(http.MethodPost, assignmentsPath, layout))
}

func (r *fullRig) heavyPlaces(layout protocol.Layout) (places []string) {
	assignment := r.assign(layout)
	require.Empty(r.T, assignment.Reason)
	for _, position := range assignment.Slots["heavy"] {
		places = append(places, layout.Slots[position].TaskManager)
	}
	return places
}

func TestAStartIsPlacedByWhatWasMeasuredAndElseByCapacity(t *testing.T) {
	r := newFullRig(t)
	require.True(t, r.checkIn(nil).Assigns)
	require.ElementsMatch(t, []string{"a", "b"}, r.heavyPlaces(servertest.LayoutWith(0, 1)))
	require.Contains(t, r.assign(servertest.LayoutWith(0, 2)).Reason, "never measured")
	r.run(time.Minute)
	require.ElementsMatch(t, []string{"a", "b"}, r.heavyPlaces(servertest.LayoutWith(0, 1)))
	require.Contains(t, r.assign(servertest.LayoutWith(0, 2)).Reason, "clearly better")

	skewed := record.VertexDemand{Demand: diagnosis.Demand{Vertex: "heavy", CPU: []scoring.Cores{0.8, 0.2}}, MeasuredAt: r.Now}
	require.NoError(t, r.Stages.Store.RecordDemands(t.Context(), record.JobName{Cluster: "prod", Name: "stream"}, record.Demands{skewed}, []string{}))
	rescaled := r.heavyPlaces(servertest.LayoutWith(0, 1, 2, 3))
	require.NotEqual(t, rescaled[0], rescaled[1], "these two have the keys of the heavy subtask")
}

func TestANeighbourIsNotTakenForANearlyIdleJob(t *testing.T) {
	r := servertest.NewRig(t, "a")
	r.PollFlink("prod", nil, 0)
	r.Wait(time.Minute)
	r.Read(0)
	r.Wait(time.Second)
	r.PollFlink("prod", nil, 0)
	for range 5 {
		r.Wait(time.Minute)
		subtask := fleet.Subtask{TaskManager: "a", Busy: 0.1, RecordsPerSecond: 1, AgeSeconds: 600}
		vertex := fleet.Vertex{ID: "light", Parallelism: 1, Subtasks: []fleet.Subtask{subtask}}
		r.Record(servertest.Source(fleet.Flink, "prod"), fleet.Report{Flink: &fleet.FlinkReport{
			TaskManagers: []flinkapi.TaskManager{servertest.TaskManagerOn("a", 4, 3)},
			Jobs:         []flinkapi.Job{{ID: "job", Name: "stream", State: "RUNNING", Tasks: flinkapi.TaskCounts{Total: 1, Running: 1}}},
			SlotsByJob:   map[string]map[string]int{"a": {"job": 1}},
			Figures:      map[string]fleet.JobFigures{"job": {At: r.Now, Vertices: []fleet.Vertex{vertex}}},
		}})
		r.Read(3)
		r.Learn()
	}
	require.InDelta(t, 0.2, float64(r.NodeStatuses()[0].TaskManagerCPU), 1e-9)
	require.Empty(t, servertest.Get[struct{ Vertices []record.VertexDemand }](r, "/api/v1/clusters/prod/demands?job=stream").Vertices)
}

func TestSettingsLeaveTheSubtasksToFlink(t *testing.T) {
	for patch, reason := range map[string]string{
		`{"mode":"shadow"}`: "shadow", `{"mode":"off"}`: "off", `{"placeSubtasks":false}`: "placeSubtasks",
	} {
		r := newFullRig(t)
		r.Set("", `{"moves":"auto"}`)
		r.Set("/clusters/prod", patch)
		assignment := r.assign(servertest.LayoutWith(0, 1))
		require.Nil(t, assignment.Slots)
		require.Contains(t, assignment.Reason, reason)
		r.run(7 * time.Minute)
		require.False(t, slices.ContainsFunc(r.moves(), func(move record.Move) bool { return !move.State.IsAdvice() }))
	}
}

func TestABadLayoutIsRefusedByItsField(t *testing.T) {
	r := newFullRig(t)
	for field, layout := range map[string]protocol.Layout{"vertices[1].slots": servertest.LayoutWith(0, 4), "slots[0].subtasks": servertest.LayoutWith(0, 0)} {
		reply := r.Call(http.MethodPost, assignmentsPath, layout)
		require.Equal(t, http.StatusUnprocessableEntity, reply.Code)
		require.Contains(t, reply.Body.String(), field)
	}
}

func TestARebalanceIsAMoveLikeAnyOther(t *testing.T) {
	r := newFullRig(t)
	r.run(4 * time.Minute)
	require.Empty(t, r.moves(), "the hold time has not passed")
	r.takesAssignments = false
	r.run(2 * time.Minute)
	require.Contains(t, r.moves()[0].Reason, "older hook")
	r.takesAssignments = true
	r.run(time.Minute)
	move := r.moves()[0]
	require.Equal(t, []any{record.MoveProposed, true, "a"}, []any{move.State, move.Rebalance, move.From}, move.Reason)
	require.InDelta(t, 1/0.52, move.SpeedUp, 0.01)

	servertest.Decode[any](r.Rig, r.Call(http.MethodPost, "/api/v1/moves/"+move.ID+"/approval", nil))
	order := r.checkIn(nil).Move
	require.Equal(t, []any{true, false, []string{}}, []any{order.Rebalance, order.Restart, order.From})
	require.NotContains(t, r.NodeStatuses()[0].Reason, "vacated")
	require.True(t, r.checkIn(&protocol.MoveReport{ID: move.ID, Stage: "ready"}).Move.Restart)
	r.checkIn(&protocol.MoveReport{ID: move.ID, Stage: "restarted", Restarts: new(1), PauseMillis: 2000})
	r.heavyOn = []string{"a", "b"}
	r.run(time.Minute)
	move = r.moves()[0]
	require.Equal(t, record.MoveSucceeded, move.State, move.Reason)
	require.Equal(t, []float64{400, 800}, []float64{move.Result.ThroughputBefore, move.Result.ThroughputAfter})

	r.run(10 * time.Minute)
	require.Len(t, r.moves(), 1, "a job that is still short of CPU, but well placed, is left alone")
	r.heavyOn = []string{"b", "b"}
	r.run(6 * time.Minute)
	require.Contains(t, r.moves()[0].Reason, "cooldown")
}

func TestAJobsPageShowsItsSubtasksAsTheyAreAndAsPlanned(t *testing.T) {
	r := newFullRig(t)
	const path, page = "/api/v1/clusters/prod/jobs/job", "/job?cluster=prod&id=job"
	require.Contains(t, servertest.Get[status.JobLayout](r.Rig, path).WhyNoPlan, "not been measured")
	require.Contains(t, r.Call(http.MethodGet, page, nil).Body.String(), "of the plan</span><b>?</b>")
	r.run(time.Minute)
	job := servertest.Get[status.JobLayout](r.Rig, path)
	a := job.TaskManagers[0]
	require.InDeltaSlice(t, []float64{1, 0.52, 1 / 0.52}, []float64{a.Now.Load, a.Planned.Load, job.SpeedUp}, 0.01)
	require.Equal(t, []int{4, 3}, []int{len(a.Now.Subtasks), len(a.Planned.Subtasks)})
	html := r.Call(http.MethodGet, page, nil).Body.String()
	require.Contains(t, html, "1.92×")
	require.Contains(t, html, "&lt;b&gt;heavy, subtask 0: 0.48 cores")
	require.Equal(t, http.StatusNotFound, r.Call(http.MethodGet, "/api/v1/clusters/prod/jobs/gone", nil).Code)
	require.Equal(t, http.StatusNotFound, r.Call(http.MethodGet, "/job?cluster=prod&id=gone", nil).Code)
}

func (r *fullRig) reported() report.Job {
	return servertest.Get[report.Report](r.Rig, "/api/v1/report").Jobs[0]
}

func TestAGainIsNotJudgedByWhatAnEarlierRunUsed(t *testing.T) {
	r := newFullRig(t)
	const page, warning = "/job?cluster=prod&id=job", "before the job last started"
	r.run(time.Minute)
	require.InDelta(t, 1/0.52, r.reported().SpeedUp, 0.01)
	require.NotContains(t, r.Call(http.MethodGet, page, nil).Body.String(), warning)

	r.Wait(time.Second)
	r.heavyOn, r.startedAt = []string{"a", "b"}, r.Now
	r.run(time.Minute)
	require.Equal(t, "unknown", r.reported().Gain())
	require.Contains(t, r.reported().How, "since it started")
	require.Contains(t, r.Call(http.MethodGet, page, nil).Body.String(), warning)

	r.run(time.Minute)
	require.Equal(t, "none", r.reported().Gain())
	require.NotContains(t, r.Call(http.MethodGet, page, nil).Body.String(), warning)
}

func TestDemandsThatChangeClearlyAreStoredAtOnce(t *testing.T) {
	r := newFullRig(t)
	heavyCPU := func() scoring.Cores {
		stored, err := r.Stages.Store.Demands(t.Context(), record.JobName{Cluster: "prod", Name: "stream"})
		require.NoError(t, err)
		return stored[slices.IndexFunc(stored, func(demand record.VertexDemand) bool { return demand.Vertex == "heavy" })].CPU[0]
	}
	r.run(time.Minute)
	r.work = 0.9
	r.run(time.Minute)
	require.InDelta(t, 0.48, float64(heavyCPU()), 1e-9)
	r.work = 0.1
	r.run(time.Minute)
	require.Less(t, float64(heavyCPU()), 0.8*0.48)
}

func TestAssignmentsAndPagesGoOnThroughAnOutage(t *testing.T) {
	r := newFullRig(t)
	r.run(time.Minute)
	r.CutOff()
	require.True(t, r.checkIn(nil).Assigns)
	require.True(t, r.checkIn(&protocol.MoveReport{ID: "ended", Stage: "restarted"}).Assigns)
	moving := protocol.CheckIn{Instance: "jm", Move: &protocol.MoveReport{ID: "open", Stage: "restarting"}}
	require.Equal(t, http.StatusServiceUnavailable, r.Call(http.MethodPost, "/api/v1/clusters/prod/check-ins", moving).Code, "a reply would end the move")
	require.Contains(t, r.assign(servertest.LayoutWith(0, 2)).Reason, "clearly better", "it still knows the demands")
	require.ElementsMatch(t, []string{"a", "b"}, r.heavyPlaces(servertest.LayoutWith(0, 1)))
	for page, wanted := range map[string]string{"/job?cluster=prod&id=job": "1.92×", "/report": "1.92×", "/": "1.92×", "/nodes": "node?name=a", "/cluster?name=prod": "unknown"} {
		r.reported()
		reply := r.Call(http.MethodGet, page, nil)
		require.Equal(t, http.StatusOK, reply.Code, page)
		require.Contains(t, reply.Body.String(), wanted, page)
	}
}
