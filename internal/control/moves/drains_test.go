package moves_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"

	"slotwise/flinkapi"
	"slotwise/internal/fleet"
	"slotwise/internal/plan"
	"slotwise/internal/protocol"
	"slotwise/internal/record"
	"slotwise/internal/server/servertest"
	"slotwise/internal/status"
	"slotwise/scoring"
)

func newDrainRig(t *testing.T) *servertest.StreamRig {
	r := servertest.NewStreamRig(t)
	r.Cores = []scoring.Cores{0.5, 0.5, 0}
	return r
}

func TestDrainsFollowEachOtherWithNoApprovalCooldownOrBudget(t *testing.T) {
	r := newDrainRig(t)
	r.Set("", `{"movesPerHour":1}`)
	r.Quarantine("hot", true)
	first := r.Newest()
	require.Equal(t, "drain", first.ApprovedBy)
	job := status.DrainJob{Cluster: "prod", ID: "job", Name: "stream", Slots: 1, Move: first.ID, State: first.State, Reason: first.Reason}
	occupied := status.DrainStatus{Node: "hot", State: status.NodeOccupied, Draining: true, Jobs: []status.DrainJob{job}, Unknown: []string{}}
	occupied.JobManagers = []status.DrainJobManager{}
	require.Equal(t, occupied, r.DrainOf("hot"))
	r.Restart(first, "spare")
	require.Equal(t, status.NodeEmpty, r.DrainOf("hot").State)

	r.Call(http.MethodDelete, "/api/v1/nodes/hot/quarantine", nil)
	r.Cores[0] = 0
	r.Quarantine("spare", true)
	second := r.Newest()
	require.Equal(t, []any{record.MovePreparing, "hot"}, []any{second.State, second.To[0].Node}, second.Reason)
}

// Otherwise each job of a session cluster would wait for a new plan after the last one's move.
func TestAKeptPlanNamesTheLastPollThatConfirmedIt(t *testing.T) {
	r := newDrainRig(t)
	r.Quarantine("hot", true)
	for range 3 {
		r.Pass(5 * time.Second)
		planned, err := r.Stages.Mover.Plan(t.Context(), r.Snapshot(), plan.Job{Cluster: "prod", ID: "job"})
		require.NoError(t, err)
		require.Equal(t, r.Snapshot().Clusters["prod"].PolledAt, planned.PolledAt)
	}
}

func TestADrainThatDoesNotWorkIsNotTriedWithoutEnd(t *testing.T) {
	t.Run("after refusals", func(t *testing.T) {
		r := newDrainRig(t)
		r.Quarantine("hot", true)
		for _, pause := range []time.Duration{5 * time.Second, 10 * time.Second} {
			r.CheckIn("jm", &protocol.MoveReport{ID: r.Newest().ID, Stage: "refused", Reason: "the checkpoint failed"})
			r.Pass(pause - time.Second)
			require.Regexp(t, "tries again at .*: the checkpoint failed", r.DrainOf("hot").Jobs[0].Reason)
		}
		require.Equal(t, record.MovePreparing, r.Newest().State)
	})
	t.Run("after two restarts in vain", func(t *testing.T) {
		r := newDrainRig(t)
		servertest.Decode[any](r.Rig, r.Call(http.MethodPut, "/api/v1/nodes/hot/quarantine", `{"reason":"new kernel","seconds":3600,"drain":true}`))
		r.Restart(r.Newest(), "hot")
		r.Restart(r.Newest(), "hot")
		r.Pass(10 * time.Minute)
		require.Equal(t, record.MoveProposed, r.Newest().State)
		r.Quarantine("hot", true)
		require.Equal(t, record.MovePreparing, r.Newest().State, "a new drain starts afresh")
	})
}

func TestAnAutoscalersTaintStartsADrainIfThatIsSet(t *testing.T) {
	for taint, drains := range map[string]bool{
		"karpenter.sh/disrupted": true, "ToBeDeletedByClusterAutoscaler": true, "DeletionCandidateOfClusterAutoscaler": false,
	} {
		t.Run(taint, func(t *testing.T) {
			r := newDrainRig(t)
			r.DescribeNodes(func(node *core.Node) {
				if node.Name == "hot" {
					node.Spec.Taints = []core.Taint{{Key: taint}}
				}
			})
			r.Pass(time.Second)
			require.Empty(t, r.Moves())
			r.Set("", `{"drainCordonedNodes":true}`)
			r.Pass(time.Second)
			require.Equal(t, drains, len(r.Moves()) == 1)
			require.Equal(t, drains, r.DrainOf("hot").Draining)
		})
	}
}

func TestADrainNamesAJobThatCannotMove(t *testing.T) {
	for reason, arrange := range map[string]func(*servertest.StreamRig){
		"the mode is off":              func(r *servertest.StreamRig) { r.Set("", `{"mode":"off"}`) },
		"the mode is shadow":           func(r *servertest.StreamRig) { r.Set("", `{"mode":"shadow"}`) },
		"the job takes no checkpoints": func(r *servertest.StreamRig) { r.Obstacle = "the job takes no checkpoints" },
		"no other node has room":       func(r *servertest.StreamRig) { r.Slots, r.TaskManagers = 1, []string{"hot", "cool"} },
		"budget of 0":                  func(r *servertest.StreamRig) { r.Set("", `{"movesPerHour":0}`) },
	} {
		t.Run(reason, func(t *testing.T) {
			r := newDrainRig(t)
			arrange(r)
			r.Quarantine("hot", true)
			r.Pass(time.Second)
			r.Pass(time.Second)
			require.Contains(t, r.DrainOf("hot").Jobs[0].Reason, reason)
		})
	}
}

func TestADrainNeverTakesUnknownForEmpty(t *testing.T) {
	restarting := []flinkapi.Job{{ID: "job", Name: "stream", State: "RESTARTING"}}
	for why, happen := range map[string]func(*servertest.StreamRig){
		"can't be polled: connection refused": (*servertest.StreamRig).FailPoll,
		"has yet to be polled afresh": func(r *servertest.StreamRig) {
			r.Wait(time.Second)
			r.Quarantine("spare", true)
		},
		"new has not been polled yet":          func(r *servertest.StreamRig) { r.Builder.Add(servertest.Source(fleet.Flink, "new"), fleet.Report{}) },
		"Flink has not said by which jobs":     func(r *servertest.StreamRig) { r.PollFlink("prod", nil, 0, 0, 1) },
		"is starting or restarting":            func(r *servertest.StreamRig) { r.PollFlink("prod", restarting, 0, 0, 0) },
		"restarting, and may land on the node": func(r *servertest.StreamRig) { r.PollFlink("prod", restarting, 0) },
		"its node is not known": func(r *servertest.StreamRig) {
			report := &fleet.FlinkReport{TaskManagers: []flinkapi.TaskManager{servertest.TaskManagerOn("alias", 4, 3)}}
			r.Record(servertest.Source(fleet.Flink, "prod"), fleet.Report{Flink: report})
		},
		"the cluster unlisted is not polled": func(r *servertest.StreamRig) {
			servertest.Decode[any](r.Rig, r.Call(http.MethodPost, "/api/v1/clusters/unlisted/check-ins", protocol.CheckIn{Instance: "jm"}))
		},
		"the TaskManager pod etl/starting": func(r *servertest.StreamRig) {
			r.ListPods(&fleet.Pod{PodName: fleet.PodName{Namespace: "etl", Name: "starting"}, Node: "spare", Flink: &fleet.FlinkPod{}})
		},
		"the TaskManager pod etl/stray": func(r *servertest.StreamRig) {
			r.ListPods(&fleet.Pod{PodName: fleet.PodName{Namespace: "etl", Name: "stray"}, Node: "spare", Running: true, Flink: &fleet.FlinkPod{}})
		},
	} {
		t.Run(why, func(t *testing.T) {
			r := newDrainRig(t)
			r.Quarantine("spare", true)
			r.Pass(time.Second)
			require.Equal(t, status.NodeEmpty, r.DrainOf("spare").State)
			happen(r)
			drain := r.DrainOf("spare")
			require.Equal(t, status.NodeUnknown, drain.State)
			require.Contains(t, strings.Join(drain.Unknown, "\n"), why)
		})
	}
	require.Equal(t, http.StatusNotFound, newDrainRig(t).Call(http.MethodGet, "/api/v1/nodes/typo/drain", nil).Code)
}

func TestAMoveIsJudgedByWhereItsOwnRestartPutTheJob(t *testing.T) {
	for landedOn, wanted := range map[string]record.MoveState{"spare": record.MoveSucceeded, "hot": record.MoveIneffective} {
		r := newDrainRig(t)
		r.Quarantine("hot", true)
		id := r.Newest().ID
		r.CheckIn("jm", &protocol.MoveReport{ID: id, Stage: "restarted", TaskManagers: []string{landedOn}, Restarts: new(1)})
		r.Pass(30 * time.Second)
		move := servertest.Get[record.Move](r.Rig, "/api/v1/moves/"+id)
		require.Equal(t, wanted, move.State, move.Reason)
		require.Contains(t, move.Reason, "again")
	}
}

func TestADrainTakesAnUnplannedNodeOnlyIfThatHasMoreRoom(t *testing.T) {
	for coresOfThePlanned, wanted := range map[scoring.Cores]record.MoveState{0.2: record.MoveRefused, 1: record.MoveRestarting} {
		r := newDrainRig(t)
		r.Quarantine("hot", true)
		move := r.Newest()
		require.True(t, move.GoesTo("spare"))
		r.Cores[2] = coresOfThePlanned
		r.Pass(time.Second)
		r.CheckIn("jm", &protocol.MoveReport{ID: move.ID, Stage: "ready", TaskManagers: []string{"cool"}})
		require.Equal(t, wanted, r.Moves()[0].State)
	}
}

func TestAJobManagerKeepsItsNodeFromBeingSafeToStop(t *testing.T) {
	for name, run := range map[string]func(*servertest.StreamRig, bool){
		"shop/etl": func(r *servertest.StreamRig, isHighlyAvailable bool) {
			r.ListPods(servertest.JobManagerOf("shop/etl", "spare"))
			r.Discover("etl.shop", &fleet.FlinkReport{JobManager: fleet.JobManager{IsHighlyAvailable: isHighlyAvailable}})
		},
		"spare": func(r *servertest.StreamRig, isHighlyAvailable bool) {
			report := &fleet.FlinkReport{JobManager: fleet.JobManager{Host: "spare", IsHighlyAvailable: isHighlyAvailable}}
			r.Record(servertest.Source(fleet.Flink, "prod"), fleet.Report{Flink: report})
		},
	} {
		for isHighlyAvailable, ifAccepted := range map[bool]status.DrainState{false: status.NodeOccupied, true: status.NodeEmpty} {
			r := newDrainRig(t)
			r.Quarantine("spare", true)
			r.Pass(time.Second)
			run(r, isHighlyAvailable)
			drain := r.DrainOf("spare")
			require.Equal(t, []any{status.NodeOccupied, name}, []any{drain.State, drain.JobManagers[0].Name})
			require.Equal(t, isHighlyAvailable, strings.Contains(drain.JobManagers[0].Remedy, "--accept-ha"))
			require.Equal(t, ifAccepted, servertest.Get[status.DrainStatus](r.Rig, "/api/v1/nodes/spare/drain?acceptHighAvailability=true").State)
			require.Contains(t, r.Call(http.MethodGet, "/node?name=spare", nil).Body.String(), "The JobManager "+name+" runs here")
		}
	}
}
