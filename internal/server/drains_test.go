package server_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"

	"slotwise/flinkapi"
	"slotwise/internal/fleet"
	"slotwise/internal/protocol"
	"slotwise/internal/record"
	"slotwise/internal/status"
	"slotwise/scoring"
)

func newDrainRig(t *testing.T) *streamRig {
	r := newStreamRig(t)
	r.cores = []scoring.Cores{0.5, 0.5, 0}
	return r
}

// newest lets the survey and the hook take enough turns to begin a move, and returns the newest.
func (r *streamRig) newest() record.Move {
	r.pass(time.Second)
	r.pass(time.Second)
	return r.moves()[0]
}

// restart plays the hook's part of a move, after which the job's first subtask is on a node.
func (r *streamRig) restart(move record.Move, node string) {
	require.Equal(r.t, record.MovePreparing, move.State, move.Reason)
	r.checkIn("jm", &protocol.MoveReport{ID: move.ID, Stage: "restarted"})
	r.on[0] = node
	r.pass(30 * time.Second)
}

func (r *rig) drainOf(node string) status.DrainStatus {
	return get[status.DrainStatus](r, "/api/v1/nodes/"+node+"/drain")
}

func TestDrainsFollowEachOtherWithNoApprovalCooldownOrBudget(t *testing.T) {
	r := newDrainRig(t)
	r.set("", `{"movesPerHour":1}`)
	r.quarantine("hot", true)
	first := r.newest()
	require.Equal(t, "drain", first.ApprovedBy)
	job := status.DrainJob{Cluster: "prod", ID: "job", Name: "stream", Slots: 1, Move: first.ID, State: first.State, Reason: first.Reason}
	occupied := status.DrainStatus{Node: "hot", State: status.NodeOccupied, Draining: true, Jobs: []status.DrainJob{job}, Unknown: []string{}}
	occupied.JobManagers = []status.DrainJobManager{}
	require.Equal(t, occupied, r.drainOf("hot"))
	r.restart(first, "spare")
	require.Equal(t, status.NodeEmpty, r.drainOf("hot").State)

	r.call(http.MethodDelete, "/api/v1/nodes/hot/quarantine", nil)
	r.cores[0] = 0
	r.quarantine("spare", true)
	second := r.newest()
	require.Equal(t, []any{record.MovePreparing, "hot"}, []any{second.State, second.To[0].Node}, second.Reason)
}

func TestADrainThatDoesNotWorkIsNotTriedWithoutEnd(t *testing.T) {
	t.Run("after refusals", func(t *testing.T) {
		r := newDrainRig(t)
		r.quarantine("hot", true)
		for _, pause := range []time.Duration{5 * time.Second, 10 * time.Second} {
			r.checkIn("jm", &protocol.MoveReport{ID: r.newest().ID, Stage: "refused", Reason: "the checkpoint failed"})
			r.pass(pause - time.Second)
			require.Regexp(t, "tries again at .*: the checkpoint failed", r.drainOf("hot").Jobs[0].Reason)
		}
		require.Equal(t, record.MovePreparing, r.newest().State)
	})
	t.Run("after two restarts in vain", func(t *testing.T) {
		r := newDrainRig(t)
		decode[any](r.rig, r.call(http.MethodPut, "/api/v1/nodes/hot/quarantine", `{"reason":"new kernel","seconds":3600,"drain":true}`))
		r.restart(r.newest(), "hot")
		r.restart(r.newest(), "hot")
		r.pass(10 * time.Minute)
		require.Equal(t, record.MoveProposed, r.newest().State)
		r.quarantine("hot", true)
		require.Equal(t, record.MovePreparing, r.newest().State, "a new drain starts afresh")
	})
}

func TestAnAutoscalersTaintStartsADrainIfThatIsSet(t *testing.T) {
	for taint, drains := range map[string]bool{
		"karpenter.sh/disrupted": true, "ToBeDeletedByClusterAutoscaler": true, "DeletionCandidateOfClusterAutoscaler": false,
	} {
		t.Run(taint, func(t *testing.T) {
			r := newDrainRig(t)
			r.describeNodes(func(node *core.Node) {
				if node.Name == "hot" {
					node.Spec.Taints = []core.Taint{{Key: taint}}
				}
			})
			r.pass(time.Second)
			require.Empty(t, r.moves())
			r.set("", `{"drainCordonedNodes":true}`)
			r.pass(time.Second)
			require.Equal(t, drains, len(r.moves()) == 1)
			require.Equal(t, drains, r.drainOf("hot").Draining)
		})
	}
}

func TestADrainNamesAJobThatCannotMove(t *testing.T) {
	for reason, arrange := range map[string]func(*streamRig){
		"the mode is off":              func(r *streamRig) { r.set("", `{"mode":"off"}`) },
		"the mode is shadow":           func(r *streamRig) { r.set("", `{"mode":"shadow"}`) },
		"the job takes no checkpoints": func(r *streamRig) { r.obstacle = "the job takes no checkpoints" },
		"no other node has room":       func(r *streamRig) { r.slots, r.taskManagers = 1, []string{"hot", "cool"} },
		"budget of 0":                  func(r *streamRig) { r.set("", `{"movesPerHour":0}`) },
	} {
		t.Run(reason, func(t *testing.T) {
			r := newDrainRig(t)
			arrange(r)
			r.quarantine("hot", true)
			r.pass(time.Second)
			r.pass(time.Second)
			require.Contains(t, r.drainOf("hot").Jobs[0].Reason, reason)
		})
	}
}

func TestADrainNeverTakesUnknownForEmpty(t *testing.T) {
	restarting := []flinkapi.Job{{ID: "job", Name: "stream", State: "RESTARTING"}}
	for why, happen := range map[string]func(*streamRig){
		"can't be polled: connection refused": (*streamRig).failPoll,
		"has yet to be polled afresh": func(r *streamRig) {
			r.wait(time.Second)
			r.quarantine("spare", true)
		},
		"new has not been polled yet":          func(r *streamRig) { r.builder.Add(source(fleet.Flink, "new"), fleet.Report{}) },
		"Flink has not said by which jobs":     func(r *streamRig) { r.pollFlink("prod", nil, 0, 0, 1) },
		"is starting or restarting":            func(r *streamRig) { r.pollFlink("prod", restarting, 0, 0, 0) },
		"restarting, and may land on the node": func(r *streamRig) { r.pollFlink("prod", restarting, 0) },
		"its node is not known": func(r *streamRig) {
			report := &fleet.FlinkReport{TaskManagers: []flinkapi.TaskManager{taskManagerOn("alias", 4, 3)}}
			r.record(source(fleet.Flink, "prod"), fleet.Report{Flink: report})
		},
		"the cluster unlisted is not polled": func(r *streamRig) {
			decode[any](r.rig, r.call(http.MethodPost, "/api/v1/clusters/unlisted/check-ins", protocol.CheckIn{Instance: "jm"}))
		},
		"the TaskManager pod etl/starting": func(r *streamRig) {
			r.listPods(&fleet.Pod{PodName: fleet.PodName{Namespace: "etl", Name: "starting"}, Node: "spare", Flink: &fleet.FlinkPod{}})
		},
		"the TaskManager pod etl/stray": func(r *streamRig) {
			r.listPods(&fleet.Pod{PodName: fleet.PodName{Namespace: "etl", Name: "stray"}, Node: "spare", Running: true, Flink: &fleet.FlinkPod{}})
		},
	} {
		t.Run(why, func(t *testing.T) {
			r := newDrainRig(t)
			r.quarantine("spare", true)
			r.pass(time.Second)
			require.Equal(t, status.NodeEmpty, r.drainOf("spare").State)
			happen(r)
			drain := r.drainOf("spare")
			require.Equal(t, status.NodeUnknown, drain.State)
			require.Contains(t, strings.Join(drain.Unknown, "\n"), why)
		})
	}
	require.Equal(t, http.StatusNotFound, newDrainRig(t).call(http.MethodGet, "/api/v1/nodes/typo/drain", nil).Code)
}

func TestAMoveIsJudgedByWhereItsOwnRestartPutTheJob(t *testing.T) {
	for landedOn, wanted := range map[string]record.MoveState{"spare": record.MoveSucceeded, "hot": record.MoveIneffective} {
		r := newDrainRig(t)
		r.quarantine("hot", true)
		id := r.newest().ID
		r.checkIn("jm", &protocol.MoveReport{ID: id, Stage: "restarted", TaskManagers: []string{landedOn}, Restarts: new(1)})
		r.pass(30 * time.Second)
		move := get[record.Move](r.rig, "/api/v1/moves/"+id)
		require.Equal(t, wanted, move.State, move.Reason)
		require.Contains(t, move.Reason, "again")
	}
}

func TestADrainTakesAnUnplannedNodeOnlyIfThatHasMoreRoom(t *testing.T) {
	for coresOfThePlanned, wanted := range map[scoring.Cores]record.MoveState{0.2: record.MoveRefused, 1: record.MoveRestarting} {
		r := newDrainRig(t)
		r.quarantine("hot", true)
		move := r.newest()
		require.True(t, move.GoesTo("spare"))
		r.cores[2] = coresOfThePlanned
		r.pass(time.Second)
		r.checkIn("jm", &protocol.MoveReport{ID: move.ID, Stage: "ready", TaskManagers: []string{"cool"}})
		require.Equal(t, wanted, r.moves()[0].State)
	}
}

func TestAJobManagerKeepsItsNodeFromBeingSafeToStop(t *testing.T) {
	for name, run := range map[string]func(*streamRig, bool){
		"shop/etl": func(r *streamRig, isHighlyAvailable bool) {
			r.listPods(jobManagerOf("shop/etl", "spare"))
			r.discover("etl.shop", &fleet.FlinkReport{JobManager: fleet.JobManager{IsHighlyAvailable: isHighlyAvailable}})
		},
		"spare": func(r *streamRig, isHighlyAvailable bool) {
			report := &fleet.FlinkReport{JobManager: fleet.JobManager{Host: "spare", IsHighlyAvailable: isHighlyAvailable}}
			r.record(source(fleet.Flink, "prod"), fleet.Report{Flink: report})
		},
	} {
		for isHighlyAvailable, ifAccepted := range map[bool]status.DrainState{false: status.NodeOccupied, true: status.NodeEmpty} {
			r := newDrainRig(t)
			r.quarantine("spare", true)
			r.pass(time.Second)
			run(r, isHighlyAvailable)
			drain := r.drainOf("spare")
			require.Equal(t, []any{status.NodeOccupied, name}, []any{drain.State, drain.JobManagers[0].Name})
			require.Equal(t, isHighlyAvailable, strings.Contains(drain.JobManagers[0].Remedy, "--accept-ha"))
			require.Equal(t, ifAccepted, get[status.DrainStatus](r.rig, "/api/v1/nodes/spare/drain?acceptHighAvailability=true").State)
			require.Contains(t, r.call(http.MethodGet, "/node?name=spare", nil).Body.String(), "The JobManager "+name+" runs here")
		}
	}
}
