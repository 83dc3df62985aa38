package moves_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"

	"slotwise/internal/control/moves"
	"slotwise/internal/diagnosis"
	"slotwise/internal/fleet"
	"slotwise/internal/fleet/podfit"
	"slotwise/internal/protocol"
	"slotwise/internal/record"
	"slotwise/internal/server/servertest"
	"slotwise/scoring"
)

func TestAMoveIsAdviceUntilApprovedAndThenRunsOnce(t *testing.T) {
	r := servertest.NewStreamRig(t)
	r.Pass(time.Second)
	require.Empty(t, r.Moves(), "the node has not stayed hot yet")
	move := r.Hold()
	require.Equal(t, record.MoveProposed, move.State, move.Reason)
	require.Equal(t, []record.Destination{{Node: "spare", TaskManager: "spare", Slots: 1}}, move.To)
	require.Greater(t, move.GainSeconds, move.CostSeconds)
	require.Nil(t, r.CheckIn("jm", nil).Move)

	approval := "/api/v1/moves/" + move.ID + "/approval"
	servertest.Decode[any](r.Rig, r.Call(http.MethodPost, approval, nil))
	order := r.CheckIn("jm", nil).Move
	require.False(t, order.Restart)
	require.Subset(t, order.Hide, []string{"hot", "cool"}, "without an ordering, Flink still takes the planned slot")
	require.NotContains(t, order.Hide, "spare")
	spare := r.Request(1)
	spare.TaskManagers[1].FreeSlots = 3
	require.Equal(t, []string{"spare"}, r.Ask("prod", spare).Jobs[0].Order)
	require.True(t, r.CheckIn("jm", &protocol.MoveReport{ID: move.ID, Stage: "ready", TaskManagers: []string{"spare"}}).Move.Restart)
	require.Equal(t, http.StatusConflict, r.Call(http.MethodDelete, approval, nil).Code, "it is too late to cancel")

	require.Nil(t, r.CheckIn("jm", &protocol.MoveReport{ID: move.ID, Stage: "restarted", PauseMillis: 4000}).Move)
	r.On = []string{"spare", "cool"}
	r.Cores = []scoring.Cores{3.8, 0.5, 0.5}
	r.Pass(30 * time.Second)
	move = r.Moves()[0]
	require.Equal(t, record.MoveSucceeded, move.State, move.Reason)
	require.Equal(t, record.MoveResult{Nodes: []string{"spare"}, PauseSeconds: 4, ThroughputBefore: 200, ThroughputAfter: 200}, move.Result)
	require.Equal(t, http.StatusConflict, r.Call(http.MethodPost, approval, nil).Code)
}

func TestAJobNeitherMovesInItsCooldownNorGoesBack(t *testing.T) {
	r := servertest.NewStreamRig(t)
	r.Set("/clusters/prod", `{"moves":"auto"}`)
	first := r.Hold()
	r.CheckIn("jm", &protocol.MoveReport{ID: first.ID, Stage: "restarted"})
	r.On = []string{"spare", "cool"}
	r.Cores = []scoring.Cores{0, 0.5, 3.8}
	r.Pass(30 * time.Second)
	r.Pass(time.Second)
	second := r.Hold()
	require.Equal(t, record.MoveBlocked, second.State)
	require.Contains(t, second.Reason, "cooldown")

	r.Pass(30 * time.Minute)
	r.Pass(time.Second)
	second = r.Moves()[0]
	require.True(t, second.State.IsUnderWay(), second.Reason)
	require.Equal(t, "cool", second.To[0].Node, "the idle node is the one that it left")
}

func TestAMoveIsWithdrawnUntilItsJobRestarts(t *testing.T) {
	for reason, happen := range map[string]func(*servertest.StreamRig, record.Move){
		"an operator cancelled it": func(r *servertest.StreamRig, move record.Move) {
			r.Call(http.MethodDelete, "/api/v1/moves/"+move.ID+"/approval", nil)
		},
		"the node has cooled": func(r *servertest.StreamRig, _ record.Move) {
			r.Cores[0] = 1
			r.Pass(time.Second)
			r.Pass(time.Second)
		},
		"the mode is shadow": func(r *servertest.StreamRig, _ record.Move) { r.Set("", `{"mode":"shadow"}`) },
		"the JobManager was replaced": func(r *servertest.StreamRig, _ record.Move) {
			require.Nil(t, r.CheckIn("successor", nil).Move)
		},
		"the checkpoint failed": func(r *servertest.StreamRig, move record.Move) {
			r.CheckIn("jm", &protocol.MoveReport{ID: move.ID, Stage: "refused", Reason: "the checkpoint failed"})
		},
		"which was not planned": func(r *servertest.StreamRig, move record.Move) {
			r.CheckIn("jm", &protocol.MoveReport{ID: move.ID, Stage: "ready", TaskManagers: []string{"cool"}})
		},
		"the planned slots are no longer free": func(r *servertest.StreamRig, move record.Move) {
			r.Wait(31 * time.Second)
			r.CheckIn("jm", &protocol.MoveReport{ID: move.ID, Stage: "preparing"})
		},
		"the job is gone": func(r *servertest.StreamRig, _ record.Move) {
			r.Wait(30 * time.Second)
			r.PollFlink("prod", nil, 0, 0, 0)
			require.NoError(t, r.Mover.Survey(t.Context()))
		},
		"which is quarantined": func(r *servertest.StreamRig, move record.Move) {
			r.Quarantine("spare", false)
			r.CheckIn("jm", &protocol.MoveReport{ID: move.ID, Stage: "ready", TaskManagers: []string{"spare"}})
		},
	} {
		t.Run(reason, func(t *testing.T) {
			r := servertest.NewStreamRig(t)
			r.Set("", `{"moves":"auto"}`)
			move := r.Hold()
			require.Equal(t, record.MovePreparing, move.State, move.Reason)
			happen(r, move)
			require.Nil(t, r.CheckIn("jm", nil).Move)
			move = servertest.Get[record.Move](r.Rig, "/api/v1/moves/"+move.ID)
			require.Equal(t, record.MoveRefused, move.State)
			require.Contains(t, move.Reason, reason)
			require.Equal(t, new(0), move.Result.Restarts)
		})
	}
}

func TestWhyThereIsNoMove(t *testing.T) {
	for name, test := range map[string]struct {
		arrange func(*servertest.StreamRig)
		reason  string
	}{
		"the job has opted out": {func(r *servertest.StreamRig) { r.Set("", `{"jobs":{"stream":{"moves":"off"}}}`) }, "opted out"},
		"the hook objects":      {func(r *servertest.StreamRig) { r.Obstacle = "the job is taking a savepoint" }, "savepoint"},
		"the budget is used up": {func(r *servertest.StreamRig) { r.Set("", `{"movesPerHour":0}`) }, "budget"},
		"the others are hot":    {func(r *servertest.StreamRig) { r.Cores[1], r.Cores[2] = 3.8, 3.8 }, "too little"},
		"field case 11: the cool node has a taint": {func(r *servertest.StreamRig) {
			r.Slots, r.TaskManagers, r.Cores[1] = 1, []string{"hot", "cool"}, 3.9
			r.DescribeNodes(func(node *core.Node) {
				if node.Name == "spare" {
					node.Spec.Taints = []core.Taint{{Key: "gpu", Effect: core.TaintEffectNoSchedule}}
				}
			})
			r.RunPods(podfit.NeedsOf(servertest.TaskManagerPod("tm", "1")))
		}, "spare has a taint that the pod does not tolerate: gpu:NoSchedule"},
		"field case 12: one TaskManager overloads any node": {func(r *servertest.StreamRig) { r.JvmCPU = 3.7 }, "resize it"},
		"field case 15: one subtask has ten times the data": {func(r *servertest.StreamRig) { r.Records[0] = 1000 }, "skewed"},
	} {
		t.Run(name, func(t *testing.T) {
			r := servertest.NewStreamRig(t)
			r.Set("", `{"moves":"auto"}`)
			test.arrange(r)
			r.Hold()
			all := r.Moves()
			require.False(t, slices.ContainsFunc(all, func(move record.Move) bool { return move.State != record.MoveBlocked }))
			require.Contains(t, all[slices.IndexFunc(all, func(move record.Move) bool { return move.From == "hot" })].Reason, test.reason)
		})
	}
}

func TestANativeClustersMoveAsksForANewTaskManager(t *testing.T) {
	r := servertest.NewStreamRig(t)
	r.Slots = 1
	r.TaskManagers = []string{"hot", "cool"}
	r.DescribeNodes(func(*core.Node) {})
	r.RunPods(podfit.NeedsOf(servertest.TaskManagerPod("tm", "1")))
	r.Set("", `{"moves":"auto"}`)
	move := r.Hold()
	require.Equal(t, []record.Destination{{Node: "spare", Slots: 1}}, move.To)
	require.Subset(t, r.CheckIn("jm", nil).Move.Hide, []string{"hot", "cool"})
	require.Equal(t, "spare", r.Steer(servertest.TaskManagerPod("replacement", "1")))
}

func TestAClusterShowsItsDiagnosisItsHookAndItsChoices(t *testing.T) {
	r := servertest.NewStreamRig(t)
	r.Pass(time.Second)
	r.Order("prod", 1)
	r.Order("prod", 12)
	status := r.Cluster("prod")
	require.Equal(t, record.Choices{Requests: 2, WithoutChoice: 1}, status.Choices)
	require.Equal(t, diagnosis.HotNode, status.Jobs[0].Diagnosis.Verdict)
	require.InDelta(t, 0.95, status.Jobs[0].Diagnosis.Evidence.NodeCPU, 1e-9)
	require.True(t, status.Hook.Alive)
	r.Wait(time.Minute)
	require.False(t, r.Cluster("prod").Hook.Alive)
}

func TestAMoveWhoseJobIsGoneEndsSoon(t *testing.T) {
	r := servertest.NewStreamRig(t)
	r.Set("/clusters/prod", `{"moves":"auto"}`)
	r.CheckIn("jm", &protocol.MoveReport{ID: r.Hold().ID, Stage: "restarted"})
	r.Wait(30 * time.Second)
	r.PollFlink("prod", nil, 0, 0, 0)
	require.NoError(t, (&moves.Mover{Planner: r.Mover.Planner, Store: r.Stages.Store, Events: r.Mover.Events}).Survey(t.Context()))
	require.Equal(t, "the job was gone before it could be checked", r.Moves()[0].Reason)
}

func TestACancelledMoveCountsForNothing(t *testing.T) {
	r := servertest.NewStreamRig(t)
	r.Set("", `{"moves":"auto","movesPerHour":1}`)
	servertest.Decode[any](r.Rig, r.Call(http.MethodDelete, "/api/v1/moves/"+r.Hold().ID+"/approval", nil))
	r.Pass(30 * time.Second)
	next := r.Moves()[0]
	require.Equal(t, record.MoveProposed, next.State, "Slotwise does not overrule the operator at once")
	approved := servertest.Decode[record.Move](r.Rig, r.Call(http.MethodPost, "/api/v1/moves/"+next.ID+"/approval", nil))
	require.Equal(t, record.MoveApproved, approved.State)
}

func TestTheHoldAndTheProposalOutlastABlip(t *testing.T) {
	for name, blip := range map[string]func(*servertest.StreamRig){
		"one poll of Flink fails": func(r *servertest.StreamRig) {
			r.FailPoll()
			require.NoError(t, r.Mover.Survey(t.Context()))
		},
		"one reading is cool": func(r *servertest.StreamRig) {
			r.Cores[0] = 1
			r.Pass(time.Second)
			r.WithholdsReadings = true
			r.Pass(40 * time.Second)
			r.Cores[0], r.WithholdsReadings = 3.8, false
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := servertest.NewStreamRig(t)
			r.Pass(time.Second)
			r.Pass(3 * time.Minute)
			blip(r)
			r.Pass(2 * time.Minute)
			r.Pass(time.Second)
			proposed := r.Moves()[0]
			require.Equal(t, record.MoveProposed, proposed.State, proposed.Reason)
			blip(r)
			require.Equal(t, []record.Move{proposed}, r.Moves())
			r.Pass(time.Second)
			require.Equal(t, []any{proposed.ID, record.MoveProposed}, []any{r.Moves()[0].ID, r.Moves()[0].State})
		})
	}
}

func TestOneMoveLeavesTwoHotNodes(t *testing.T) {
	r := servertest.NewStreamRig(t)
	r.Cores, r.On, r.Records = []scoring.Cores{3.8, 3.8, 0}, []string{"hot", "cool", "spare"}, []float64{100, 100, 100}
	r.SlowsAllOnHotNodes = true
	move := r.Hold()
	require.Equal(t, record.MoveProposed, move.State, move.Reason)
	require.Equal(t, []string{"hot", "cool"}, move.Sources())
	require.Equal(t, []record.Destination{{Node: "spare", TaskManager: "spare", Slots: 2}}, move.To)
}

func TestTheRecordHasWhatTheHookSaw(t *testing.T) {
	r := servertest.NewStreamRig(t)
	r.Set("", `{"moves":"auto"}`)
	id := r.Hold().ID
	r.CheckIn("jm", &protocol.MoveReport{ID: id, Stage: "ready", TaskManagers: []string{"spare"}})
	r.CheckIn("jm", &protocol.MoveReport{ID: id, Stage: "restarted", TaskManagers: []string{"cool"}, Restarts: new(2), PauseMillis: 500})
	require.Equal(t, record.MoveResult{Nodes: []string{"cool"}, Restarts: new(2), PauseSeconds: 0.5, ThroughputBefore: 200}, r.Moves()[0].Result)
}

func TestAHookThatMayScaleDownGetsTheWorstNodesFirst(t *testing.T) {
	r := servertest.NewStreamRig(t)
	r.Pass(time.Second)
	order := func() *protocol.ScaleDownOrder {
		checkIn := protocol.CheckIn{Instance: "jm", MayScaleDown: true}
		return servertest.Decode[protocol.CheckInReply](r.Rig, r.Call(http.MethodPost, "/api/v1/clusters/prod/check-ins", checkIn)).ScaleDown
	}
	require.Equal(t, &protocol.ScaleDownOrder{WorstFirst: []string{"hot", "cool", "spare"}, Leave: []string{"hot"}}, order())
	r.Cores[1], r.Cores[2] = 4, 0.1
	r.ListPods(&fleet.Pod{PodName: fleet.PodName{Name: "cool"}, Node: "cool", Running: true})
	r.Wait(time.Second)
	own := scoring.Reading{Usage: scoring.Resources{CPU: 3.8, Memory: 1 << 30}, At: r.Now, Window: servertest.ReadingWindow}
	r.Builder.Add(servertest.Source(fleet.MetricsServer, "pods"), fleet.Report{})
	r.Record(servertest.Source(fleet.MetricsServer, "pods"), fleet.Report{PodReadings: map[fleet.PodName]*scoring.Reading{{Name: "cool"}: &own}})
	r.Pass(time.Second)
	require.Equal(t, []string{"hot"}, order().Leave, "the job itself fills the second node")
	require.Equal(t, "hot", order().WorstFirst[0])
	r.Quarantine("spare", false)
	require.Equal(t, &protocol.ScaleDownOrder{WorstFirst: []string{"spare", "hot", "cool"}, Leave: []string{"spare", "hot"}}, order())
	r.Set("", `{"mode":"shadow"}`)
	require.Nil(t, order())
}

func TestAMoveWaitsUntilTheHeatHasCostAsMuchAsARestart(t *testing.T) {
	r := servertest.NewStreamRig(t)
	r.Set("", `{"moveHoldSeconds":1}`)
	for range 3 {
		r.Pass(2 * time.Second)
	}
	require.Equal(t, record.CostsMore, r.Moves()[0].ReasonCode)
	r.Pass(20 * time.Second)
	require.Equal(t, record.AwaitsApproval, r.Moves()[0].ReasonCode)
}

func TestTheJobManagersPodIsToldOfARestartAndItsResult(t *testing.T) {
	r := servertest.NewStreamRig(t)
	r.Builder.Names.Fix("prod", protocol.ClusterRef{Namespace: "flink", ClusterID: "prod"})
	pods := []*fleet.Pod{servertest.JobManagerOf("flink/prod", "cool")}
	for _, node := range r.Nodes {
		pods = append(pods, servertest.PodOf("flink/"+node, node, nil))
	}
	r.ListPods(pods...)
	r.Set("", `{"moves":"auto"}`)
	move := r.Hold()
	require.Empty(t, r.Events.Events, "nothing has been done to the job yet")
	require.True(t, r.IsToldToRestart(move))
	require.True(t, r.IsToldToRestart(move))
	r.Restart(move, "spare")
	require.Len(t, r.Events.Events, 2)
	require.Regexp(t, "^Normal Restarting Move "+move.ID+" of the job stream: .*to leave hot.*moves=auto", <-r.Events.Events)
	require.Contains(t, <-r.Events.Events, "MoveSucceeded")
}

func TestAScaleDownGivesUpAnIdleSmallNodeBeforeAHalfIdleLargeOne(t *testing.T) {
	r := servertest.NewRig(t, "small", "large")
	machines := []fleet.Machine{{Name: "small", Capacity: 2}, {Name: "large", Capacity: 16}}
	for i := range machines {
		machines[i].Allocatable = scoring.Resources{CPU: machines[i].Capacity, Memory: 8 << 30}
	}
	r.Record(servertest.Source(fleet.Kubernetes, "nodes"), fleet.Report{Machines: machines})
	r.Read(0, 8)
	r.PollFlink("prod", nil, 0, 0)
	reply := r.Call(http.MethodPost, "/api/v1/clusters/prod/check-ins", protocol.CheckIn{Instance: "jm", MayScaleDown: true})
	require.Equal(t, []string{"small", "large"}, servertest.Decode[protocol.CheckInReply](r, reply).ScaleDown.WorstFirst)
}

func TestAMovesGainIsUnknownIfTheInputChangedMeanwhile(t *testing.T) {
	for input, wanted := range map[float64]float64{300: 1.5, 100: 0} {
		r := servertest.NewStreamRig(t)
		r.Set("", `{"moves":"auto"}`)
		r.Backlog = &fleet.Backlog{Records: 9000, Input: new(300.0), Growth: new(100.0)}
		move := r.Hold()
		r.Backlog, r.Records = &fleet.Backlog{Input: &input, Growth: new(0.0)}, []float64{input / 2, input / 2}
		r.Restart(move, "spare")
		require.Equal(t, record.MoveSucceeded, r.Moves()[0].State)
		require.InDelta(t, wanted, r.Moves()[0].Result.SpeedUp(), 1e-9)
	}
}
