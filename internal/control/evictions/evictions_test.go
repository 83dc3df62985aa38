package evictions_test

import (
	"errors"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"slotwise/internal/fleet"
	"slotwise/internal/record"
	"slotwise/internal/server"
)

func TestAnEvictionWaitsForOneMoveAndIsOnTheRecord(t *testing.T) {
	r := newRig(t)
	require.Equal(t, `Slotwise is moving the Flink job "stream" off the node hot, and allows this eviction in at most 90 s`, r.evict("hot"))
	r.pass(2)
	require.True(t, r.reply.IsHolding)
	require.Contains(t, r.evict("hot"), "at most 88 s")
	r.report("ready", "spare")
	require.True(t, r.reply.Move.Restart)
	require.NotEmpty(t, r.evict("hot"))
	r.report("restarted", "spare")
	require.Empty(t, r.evict("hot"), "the hook's word is enough, though no poll has shown it")

	r.On[0] = "spare"
	r.pass(30)
	require.Empty(t, r.evict("hot"))
	moves, holds := r.Moves(), r.holds()
	require.Len(t, moves, 1)
	require.Equal(t, []any{record.MoveSucceeded, "the eviction of hot"}, []any{moves[0].State, moves[0].Approver})
	require.Len(t, holds, 1)
	require.Equal(t, record.HoldEmptied, holds[0].State)
	require.Equal(t, []record.HeldJob{{ID: "job", Name: "stream", Step: record.HeldMoved, Move: moves[0].ID, PauseSeconds: 4}}, holds[0].Jobs)
	require.Regexp(t, `(?s)slotwise_longest_held_pause_seconds 4\n.*slotwise_recent_holds{state="emptied"} 1`, r.Call(http.MethodGet, "/metrics", nil).Body.String())
	for _, page := range []string{"/moves", "/node?name=hot"} {
		require.Regexp(t, `(?s)emptied.*stood still for 4s`, r.Call(http.MethodGet, page, nil).Body.String())
	}
	var told string
	for len(r.Events.Events) > 0 {
		told += <-r.Events.Events + "\n"
	}
	require.Regexp(t, `EvictionHeld .*\n.*Restarting .*\n.*EvictionReleased .* emptied .* 4.0 s`, told)
}

func TestAnEvictionIsAllowedAtOnce(t *testing.T) {
	for why, arrange := range map[string]func(*rig){
		"the node is not cordoned":     func(r *rig) { r.cordon() },
		"the pod has opted out":        func(r *rig) { r.pods["hot"].Flink.Consent = "false" },
		"the pod is ending":            func(r *rig) { r.pods["hot"].Flink.IsEnding = true },
		"the pod has no task":          func(r *rig) { r.On[0] = "cool" },
		"the mode is shadow":           func(r *rig) { r.Set("/clusters/prod", `{"mode":"shadow"}`) },
		"the hold is 0":                func(r *rig) { r.Set("", `{"evictionHoldSeconds":0}`) },
		"the job's moves are off":      func(r *rig) { r.Set("", `{"jobs":{"stream":{"moves":"off"}}}`) },
		"the job takes no checkpoints": func(r *rig) { r.checkIn.Checkpointing = nil },
		"a budget refuses":             func(r *rig) { r.Stages.Gate.CheckBudgets = func(*fleet.Pod) error { return errors.New("it refuses") } },
		"the hook is silent": func(r *rig) {
			r.checkIn.Instance = ""
			r.Wait(25 * time.Second)
		},
	} {
		t.Run(why, func(t *testing.T) {
			r := newRig(t)
			arrange(r)
			r.pass(4)
			require.Empty(t, r.evict("hot"))
			r.pass(2)
			require.Empty(t, r.holds())
			require.Empty(t, r.Moves())
		})
	}
}

func TestOnlyARealEvictionFromTheAPIServerStartsAHold(t *testing.T) {
	r := newRig(t)
	const secret = "0123456789abcdef"
	withSecret, withNone := r.Serve(server.Access{}).WebhookPort(server.Proof{Secret: secret}), r.Serve(server.Access{}).WebhookPort(server.Proof{})
	plain, dry := reviewOf("hot", "{}"), reviewOf("hot", "{}")
	dry.Request.DryRun = new(true)
	require.Empty(t, r.refusalAt(withNone, server.EvictionsPath, plain))
	require.Empty(t, r.refusalAt(withSecret, server.EvictionsPath, plain))
	require.Empty(t, r.refusalAt(withSecret, server.EvictionsPath+"/guessed", plain))
	const path = server.EvictionsPath + "/" + secret
	require.Empty(t, r.refusalAt(withSecret, path, dry))
	for _, eviction := range []string{`{"deleteOptions":{"dryRun":["All"]}}`, `{"deleteOptions":{"preconditions":{"uid":"another"}}}`, `{"deleteOptions":7}`} {
		require.Empty(t, r.refusalAt(withSecret, path, reviewOf("hot", eviction)), eviction)
	}
	r.pass(2)
	require.Empty(t, r.holds())
	require.NotEmpty(t, r.refusalAt(withSecret, path, reviewOf("hot", `{"apiVersion":"policy/v1beta1","deleteOptions":{"preconditions":{"uid":"uid-hot"}}}`)))
}

func TestAHoldThatHasBegunOutlastsABudgetAndAReplicaButNotTheDatabase(t *testing.T) {
	r := newRig(t)
	r.holdAndPrepare()
	r.StartReplica(time.Minute)
	r.Mover = r.Stages.Mover
	require.Empty(t, r.evict("hot"), "this replica has read no hold yet")
	r.Stages.Gate.CheckBudgets = func(*fleet.Pod) error { return errors.New("it refuses") }
	r.pass(1)
	require.Contains(t, r.evict("hot"), "at most 87 s")
	require.Len(t, r.Moves(), 1)
	r.Wait(5 * time.Second)
	require.Empty(t, r.evict("hot"))
}

func TestAnUncordonCallsTheMoveOffAndTheNextDrainBeginsAnew(t *testing.T) {
	for _, stage := range []string{"preparing", "ready"} {
		r := newRig(t)
		r.holdAndPrepare()
		r.report(stage, "spare")
		r.cordon()
		r.checkIn.Move.Stage = "restarting"
		r.pass(1)
		require.Nil(t, r.reply.Move, stage)
		require.Equal(t, record.HoldCalledOff, r.holds()[0].State)
		r.cordon("hot")
		require.Contains(t, r.evict("hot"), "at most 90 s")
	}
}

func TestAMoveThatIsTooSlowGivesWayToACheckpointAndThenToTheEviction(t *testing.T) {
	r := newRig(t)
	r.Set("", `{"evictionHoldSeconds":20}`)
	r.holdAndPrepare()
	r.pass(13)
	require.Empty(t, r.reply.Checkpoints)
	r.pass(2)
	r.finishCheckpoint("")
	require.NotEmpty(t, r.evict("hot"), "the move may still be in time")
	r.pass(2)
	require.Empty(t, r.evict("hot"))
	r.pass(10)
	require.Empty(t, r.evict("hot"))
	require.Equal(t, record.HoldTimedOut, r.holds()[0].State)
	require.Len(t, r.Moves(), 1)
	require.Equal(t, record.MoveRefused, r.Moves()[0].State)
}

func TestAJobThatCannotMoveTakesACheckpoint(t *testing.T) {
	for failure, wanted := range map[string]record.HoldState{"": record.HoldCheckpointed, "the disk is full": record.HoldGivenUp} {
		r := newRig(t)
		r.Slots, r.TaskManagers = 1, []string{"hot", "cool"}
		r.pass(1)
		require.NotEmpty(t, r.evict("hot"))
		r.pass(3)
		require.Contains(t, r.evict("hot"), `is taking a checkpoint of the Flink job "stream"`)
		r.finishCheckpoint(failure)
		require.Empty(t, r.evict("hot"))
		require.Equal(t, wanted, r.holds()[0].State)
		require.Contains(t, r.holds()[0].Jobs[0].Reason, "no other node has room")

		delete(r.pods, "hot")
		r.listPods()
		r.pass(1)
		r.PollFlink("prod", nil)
		r.Wait(11 * time.Second)
		r.pass(1)
		require.Equal(t, []any{12.0, true}, []any{r.holds()[0].LongestPause(), r.holds()[0].IsClosed})
	}
}

func TestAJobWhoseJobManagerIsEvictedTooIsRestartedOnlyByThat(t *testing.T) {
	r := newRig(t)
	r.cordon("hot", "spare")
	require.NotEmpty(t, r.evict("hot"))
	require.Contains(t, r.evict(jobManager), "is taking a checkpoint")
	r.pass(2)
	r.finishCheckpoint("")
	require.Empty(t, r.evict("hot")+r.evict(jobManager))
	require.False(t, slices.ContainsFunc(r.Moves(), record.Move.WasMade))
}

func TestOneRestartLeavesAllCordonedNodes(t *testing.T) {
	r := newRig(t)
	r.cordon("hot", "cool")
	r.holdAndPrepare()
	require.ElementsMatch(t, []string{"hot", "cool"}, r.reply.Move.From)
}

func TestTheNextNodesEvictionDoesNotWaitForTheLastMovesFigures(t *testing.T) {
	r := newRig(t)
	r.holdAndPrepare()
	r.report("ready", "spare")
	r.report("restarted", "spare")
	r.On[0] = "spare"
	r.cordon("cool")
	require.NotEmpty(t, r.evict("cool"))
	r.pass(3)
	require.Equal(t, []string{"cool"}, r.reply.Move.From)
	require.Equal(t, record.MoveSucceeded, r.Moves()[1].State)
}
