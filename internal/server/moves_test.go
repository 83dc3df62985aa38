package server_test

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
	"slotwise/scoring"
)

func TestAMoveIsAdviceUntilApprovedAndThenRunsOnce(t *testing.T) {
	r := newStreamRig(t)
	r.pass(time.Second)
	require.Empty(t, r.moves(), "the node has not stayed hot yet")
	move := r.hold()
	require.Equal(t, record.MoveProposed, move.State, move.Reason)
	require.Equal(t, []record.Destination{{Node: "spare", TaskManager: "spare", Slots: 1}}, move.To)
	require.Greater(t, move.GainSeconds, move.CostSeconds)
	require.Nil(t, r.checkIn("jm", nil).Move)

	approval := "/api/v1/moves/" + move.ID + "/approval"
	decode[any](r.rig, r.call(http.MethodPost, approval, nil))
	order := r.checkIn("jm", nil).Move
	require.False(t, order.Restart)
	require.Subset(t, order.Hide, []string{"hot", "cool"}, "without an ordering, Flink still takes the planned slot")
	require.NotContains(t, order.Hide, "spare")
	spare := r.request(1)
	spare.TaskManagers[1].FreeSlots = 3
	require.Equal(t, []string{"spare"}, r.ask("prod", spare).Jobs[0].Order)
	require.True(t, r.checkIn("jm", &protocol.MoveReport{ID: move.ID, Stage: "ready", TaskManagers: []string{"spare"}}).Move.Restart)
	require.Equal(t, http.StatusConflict, r.call(http.MethodDelete, approval, nil).Code, "it is too late to cancel")

	require.Nil(t, r.checkIn("jm", &protocol.MoveReport{ID: move.ID, Stage: "restarted", PauseMillis: 4000}).Move)
	r.on = []string{"spare", "cool"}
	r.cores = []scoring.Cores{3.8, 0.5, 0.5}
	r.pass(30 * time.Second)
	move = r.moves()[0]
	require.Equal(t, record.MoveSucceeded, move.State, move.Reason)
	require.Equal(t, record.MoveResult{Nodes: []string{"spare"}, PauseSeconds: 4, ThroughputBefore: 200, ThroughputAfter: 200}, move.Result)
	require.Equal(t, http.StatusConflict, r.call(http.MethodPost, approval, nil).Code)
}

func TestAJobNeitherMovesInItsCooldownNorGoesBack(t *testing.T) {
	r := newStreamRig(t)
	r.set("/clusters/prod", `{"moves":"auto"}`)
	first := r.hold()
	r.checkIn("jm", &protocol.MoveReport{ID: first.ID, Stage: "restarted"})
	r.on = []string{"spare", "cool"}
	r.cores = []scoring.Cores{0, 0.5, 3.8}
	r.pass(30 * time.Second)
	r.pass(time.Second)
	second := r.hold()
	require.Equal(t, record.MoveBlocked, second.State)
	require.Contains(t, second.Reason, "cooldown")

	r.pass(30 * time.Minute)
	r.pass(time.Second)
	second = r.moves()[0]
	require.True(t, second.State.IsUnderWay(), second.Reason)
	require.Equal(t, "cool", second.To[0].Node, "the idle node is the one that it left")
}

func TestAMoveIsWithdrawnUntilItsJobRestarts(t *testing.T) {
	for reason, happen := range map[string]func(*streamRig, record.Move){
		"an operator cancelled it": func(r *streamRig, move record.Move) {
			r.call(http.MethodDelete, "/api/v1/moves/"+move.ID+"/approval", nil)
		},
		"the node has cooled": func(r *streamRig, _ record.Move) {
			r.cores[0] = 1
			r.pass(time.Second)
			r.pass(time.Second)
		},
		"the mode is shadow": func(r *streamRig, _ record.Move) { r.set("", `{"mode":"shadow"}`) },
		"the JobManager was replaced": func(r *streamRig, _ record.Move) {
			require.Nil(t, r.checkIn("successor", nil).Move)
		},
		"the checkpoint failed": func(r *streamRig, move record.Move) {
			r.checkIn("jm", &protocol.MoveReport{ID: move.ID, Stage: "refused", Reason: "the checkpoint failed"})
		},
		"which was not planned": func(r *streamRig, move record.Move) {
			r.checkIn("jm", &protocol.MoveReport{ID: move.ID, Stage: "ready", TaskManagers: []string{"cool"}})
		},
		"the planned slots are no longer free": func(r *streamRig, move record.Move) {
			r.wait(31 * time.Second)
			r.checkIn("jm", &protocol.MoveReport{ID: move.ID, Stage: "preparing"})
		},
		"the job is gone": func(r *streamRig, _ record.Move) {
			r.wait(30 * time.Second)
			r.pollFlink("prod", nil, 0, 0, 0)
			require.NoError(t, r.mover.Survey(t.Context()))
		},
		"which is quarantined": func(r *streamRig, move record.Move) {
			r.quarantine("spare", false)
			r.checkIn("jm", &protocol.MoveReport{ID: move.ID, Stage: "ready", TaskManagers: []string{"spare"}})
		},
	} {
		t.Run(reason, func(t *testing.T) {
			r := newStreamRig(t)
			r.set("", `{"moves":"auto"}`)
			move := r.hold()
			require.Equal(t, record.MovePreparing, move.State, move.Reason)
			happen(r, move)
			require.Nil(t, r.checkIn("jm", nil).Move)
			move = get[record.Move](r.rig, "/api/v1/moves/"+move.ID)
			require.Equal(t, record.MoveRefused, move.State)
			require.Contains(t, move.Reason, reason)
			require.Equal(t, new(0), move.Result.Restarts)
		})
	}
}

func TestWhyThereIsNoMove(t *testing.T) {
	for name, test := range map[string]struct {
		arrange func(*streamRig)
		reason  string
	}{
		"the job has opted out": {func(r *streamRig) { r.set("", `{"jobs":{"stream":{"moves":"off"}}}`) }, "opted out"},
		"the hook objects":      {func(r *streamRig) { r.obstacle = "the job is taking a savepoint" }, "savepoint"},
		"the budget is used up": {func(r *streamRig) { r.set("", `{"movesPerHour":0}`) }, "budget"},
		"the others are hot":    {func(r *streamRig) { r.cores[1], r.cores[2] = 3.8, 3.8 }, "too little"},
		"field case 11: the cool node has a taint": {func(r *streamRig) {
			r.slots, r.taskManagers, r.cores[1] = 1, []string{"hot", "cool"}, 3.9
			r.describeNodes(func(node *core.Node) {
				if node.Name == "spare" {
					node.Spec.Taints = []core.Taint{{Key: "gpu", Effect: core.TaintEffectNoSchedule}}
				}
			})
			r.runPods(podfit.NeedsOf(taskManagerPod("tm", "1")))
		}, "spare has a taint that the pod does not tolerate: gpu:NoSchedule"},
		"field case 12: one TaskManager overloads any node": {func(r *streamRig) { r.jvmCPU = 3.7 }, "resize it"},
		"field case 15: one subtask has ten times the data": {func(r *streamRig) { r.records[0] = 1000 }, "skewed"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newStreamRig(t)
			r.set("", `{"moves":"auto"}`)
			test.arrange(r)
			r.hold()
			all := r.moves()
			require.False(t, slices.ContainsFunc(all, func(move record.Move) bool { return move.State != record.MoveBlocked }))
			require.Contains(t, all[slices.IndexFunc(all, func(move record.Move) bool { return move.From == "hot" })].Reason, test.reason)
		})
	}
}

func TestANativeClustersMoveAsksForANewTaskManager(t *testing.T) {
	r := newStreamRig(t)
	r.slots = 1
	r.taskManagers = []string{"hot", "cool"}
	r.describeNodes(func(*core.Node) {})
	r.runPods(podfit.NeedsOf(taskManagerPod("tm", "1")))
	r.set("", `{"moves":"auto"}`)
	move := r.hold()
	require.Equal(t, []record.Destination{{Node: "spare", Slots: 1}}, move.To)
	require.Subset(t, r.checkIn("jm", nil).Move.Hide, []string{"hot", "cool"})
	require.Equal(t, "spare", r.steer(taskManagerPod("replacement", "1")))
}

func TestAClusterShowsItsDiagnosisItsHookAndItsChoices(t *testing.T) {
	r := newStreamRig(t)
	r.pass(time.Second)
	r.order("prod", 1)
	r.order("prod", 12)
	status := r.cluster("prod")
	require.Equal(t, record.Choices{Requests: 2, WithoutChoice: 1}, status.Choices)
	require.Equal(t, diagnosis.HotNode, status.Jobs[0].Diagnosis.Verdict)
	require.InDelta(t, 0.95, status.Jobs[0].Diagnosis.Evidence.NodeCPU, 1e-9)
	require.True(t, status.Hook.Alive)
	r.wait(time.Minute)
	require.False(t, r.cluster("prod").Hook.Alive)
}

func TestAMoveWhoseJobIsGoneEndsSoon(t *testing.T) {
	r := newStreamRig(t)
	r.set("/clusters/prod", `{"moves":"auto"}`)
	r.checkIn("jm", &protocol.MoveReport{ID: r.hold().ID, Stage: "restarted"})
	r.wait(30 * time.Second)
	r.pollFlink("prod", nil, 0, 0, 0)
	require.NoError(t, (&moves.Mover{Planner: r.mover.Planner, Store: r.stages.Store, Events: r.mover.Events}).Survey(t.Context()))
	require.Equal(t, "the job was gone before it could be checked", r.moves()[0].Reason)
}

func TestACancelledMoveCountsForNothing(t *testing.T) {
	r := newStreamRig(t)
	r.set("", `{"moves":"auto","movesPerHour":1}`)
	decode[any](r.rig, r.call(http.MethodDelete, "/api/v1/moves/"+r.hold().ID+"/approval", nil))
	r.pass(30 * time.Second)
	next := r.moves()[0]
	require.Equal(t, record.MoveProposed, next.State, "Slotwise does not overrule the operator at once")
	approved := decode[record.Move](r.rig, r.call(http.MethodPost, "/api/v1/moves/"+next.ID+"/approval", nil))
	require.Equal(t, record.MoveApproved, approved.State)
}

func TestTheHoldAndTheProposalOutlastABlip(t *testing.T) {
	for name, blip := range map[string]func(*streamRig){
		"one poll of Flink fails": func(r *streamRig) {
			r.failPoll()
			require.NoError(t, r.mover.Survey(t.Context()))
		},
		"one reading is cool": func(r *streamRig) {
			r.cores[0] = 1
			r.pass(time.Second)
			r.withholdsReadings = true
			r.pass(40 * time.Second)
			r.cores[0], r.withholdsReadings = 3.8, false
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newStreamRig(t)
			r.pass(time.Second)
			r.pass(3 * time.Minute)
			blip(r)
			r.pass(2 * time.Minute)
			r.pass(time.Second)
			proposed := r.moves()[0]
			require.Equal(t, record.MoveProposed, proposed.State, proposed.Reason)
			blip(r)
			require.Equal(t, []record.Move{proposed}, r.moves())
			r.pass(time.Second)
			require.Equal(t, []any{proposed.ID, record.MoveProposed}, []any{r.moves()[0].ID, r.moves()[0].State})
		})
	}
}

func TestOneMoveLeavesTwoHotNodes(t *testing.T) {
	r := newStreamRig(t)
	r.cores, r.on, r.records = []scoring.Cores{3.8, 3.8, 0}, []string{"hot", "cool", "spare"}, []float64{100, 100, 100}
	r.slowsAllOnHotNodes = true
	move := r.hold()
	require.Equal(t, record.MoveProposed, move.State, move.Reason)
	require.Equal(t, []string{"hot", "cool"}, move.Sources())
	require.Equal(t, []record.Destination{{Node: "spare", TaskManager: "spare", Slots: 2}}, move.To)
}

func TestTheRecordHasWhatTheHookSaw(t *testing.T) {
	r := newStreamRig(t)
	r.set("", `{"moves":"auto"}`)
	id := r.hold().ID
	r.checkIn("jm", &protocol.MoveReport{ID: id, Stage: "ready", TaskManagers: []string{"spare"}})
	r.checkIn("jm", &protocol.MoveReport{ID: id, Stage: "restarted", TaskManagers: []string{"cool"}, Restarts: new(2), PauseMillis: 500})
	require.Equal(t, record.MoveResult{Nodes: []string{"cool"}, Restarts: new(2), PauseSeconds: 0.5, ThroughputBefore: 200}, r.moves()[0].Result)
}

func TestAHookThatMayScaleDownGetsTheWorstNodesFirst(t *testing.T) {
	r := newStreamRig(t)
	r.pass(time.Second)
	order := func() *protocol.ScaleDownOrder {
		checkIn := protocol.CheckIn{Instance: "jm", MayScaleDown: true}
		return decode[protocol.CheckInReply](r.rig, r.call(http.MethodPost, "/api/v1/clusters/prod/check-ins", checkIn)).ScaleDown
	}
	require.Equal(t, &protocol.ScaleDownOrder{WorstFirst: []string{"hot", "cool", "spare"}, Leave: []string{"hot"}}, order())
	r.cores[1], r.cores[2] = 4, 0.1
	r.listPods(&fleet.Pod{PodName: fleet.PodName{Name: "cool"}, Node: "cool", Running: true})
	r.wait(time.Second)
	own := scoring.Reading{Usage: scoring.Resources{CPU: 3.8, Memory: 1 << 30}, At: r.now, Window: readingWindow}
	r.builder.Add(source(fleet.MetricsServer, "pods"), fleet.Report{})
	r.record(source(fleet.MetricsServer, "pods"), fleet.Report{PodReadings: map[fleet.PodName]*scoring.Reading{{Name: "cool"}: &own}})
	r.pass(time.Second)
	require.Equal(t, []string{"hot"}, order().Leave, "the job itself fills the second node")
	require.Equal(t, "hot", order().WorstFirst[0])
	r.quarantine("spare", false)
	require.Equal(t, &protocol.ScaleDownOrder{WorstFirst: []string{"spare", "hot", "cool"}, Leave: []string{"spare", "hot"}}, order())
	r.set("", `{"mode":"shadow"}`)
	require.Nil(t, order())
}

func TestAMoveWaitsUntilTheHeatHasCostAsMuchAsARestart(t *testing.T) {
	r := newStreamRig(t)
	r.set("", `{"moveHoldSeconds":1}`)
	for range 3 {
		r.pass(2 * time.Second)
	}
	require.Equal(t, record.CostsMore, r.moves()[0].ReasonCode)
	r.pass(20 * time.Second)
	require.Equal(t, record.AwaitsApproval, r.moves()[0].ReasonCode)
}

func TestTheJobManagersPodIsToldOfARestartAndItsResult(t *testing.T) {
	r := newStreamRig(t)
	r.builder.Names.Fix("prod", protocol.ClusterRef{Namespace: "flink", ClusterID: "prod"})
	pods := []*fleet.Pod{jobManagerOf("flink/prod", "cool")}
	for _, node := range r.nodes {
		pods = append(pods, podOf("flink/"+node, node, nil))
	}
	r.listPods(pods...)
	r.set("", `{"moves":"auto"}`)
	move := r.hold()
	require.Empty(t, r.events.Events, "nothing has been done to the job yet")
	require.True(t, r.isToldToRestart(move))
	require.True(t, r.isToldToRestart(move))
	r.restart(move, "spare")
	require.Len(t, r.events.Events, 2)
	require.Regexp(t, "^Normal Restarting Move "+move.ID+" of the job stream: .*to leave hot.*moves=auto", <-r.events.Events)
	require.Contains(t, <-r.events.Events, "MoveSucceeded")
}

func TestAScaleDownGivesUpAnIdleSmallNodeBeforeAHalfIdleLargeOne(t *testing.T) {
	r := newRig(t, "small", "large")
	machines := []fleet.Machine{{Name: "small", Capacity: 2}, {Name: "large", Capacity: 16}}
	for i := range machines {
		machines[i].Allocatable = scoring.Resources{CPU: machines[i].Capacity, Memory: 8 << 30}
	}
	r.record(source(fleet.Kubernetes, "nodes"), fleet.Report{Machines: machines})
	r.read(0, 8)
	r.pollFlink("prod", nil, 0, 0)
	reply := r.call(http.MethodPost, "/api/v1/clusters/prod/check-ins", protocol.CheckIn{Instance: "jm", MayScaleDown: true})
	require.Equal(t, []string{"small", "large"}, decode[protocol.CheckInReply](r, reply).ScaleDown.WorstFirst)
}
