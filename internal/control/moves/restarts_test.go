package moves_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"slotwise/internal/control/moves"
	"slotwise/internal/record"
	"slotwise/internal/server/servertest"
)

func TestAMovesReasonIsCheckedAgainJustBeforeItsRestart(t *testing.T) {
	for name, test := range map[string]struct {
		happen   func(*servertest.StreamRig)
		restarts bool
	}{
		"nothing has changed":    {func(*servertest.StreamRig) {}, true},
		"the node has cooled":    {func(r *servertest.StreamRig) { r.Cores[0] = 1 }, false},
		"its readings have gone": {func(r *servertest.StreamRig) { r.WithholdsReadings = true }, false},
		"the job keeps up there": {func(r *servertest.StreamRig) { r.SlowsNothing = true }, false},
	} {
		for _, wasTold := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", and the hook missed the word: ", wasTold), func(t *testing.T) {
				r := servertest.NewStreamRig(t)
				move := r.Hold()
				servertest.Decode[any](r.Rig, r.Approve(move))
				r.CheckIn("jm", nil)
				if wasTold {
					require.True(t, r.IsToldToRestart(move))
				}
				test.happen(r)
				r.WithoutSurveys(200 * time.Second)
				require.Equal(t, test.restarts, r.IsToldToRestart(move))
			})
		}
	}
}

func TestAHoldCountsOnlyTimeThatWasWatched(t *testing.T) {
	watch := func(r *servertest.StreamRig, duration time.Duration) {
		for range duration / (5 * time.Second) {
			r.Pass(5 * time.Second)
		}
	}
	for name, gap := range map[string]func(*servertest.StreamRig){
		"an outage": func(r *servertest.StreamRig) { r.WithoutSurveys(50 * time.Second) },
		"a new leader": func(r *servertest.StreamRig) {
			r.Mover = &moves.Mover{Planner: r.Mover.Planner, Store: r.Mover.Store, Events: r.Mover.Events, LongestGap: r.Mover.LongestGap}
		},
		"a reading that stands still": func(r *servertest.StreamRig) {
			r.WithholdsReadings = true
			watch(r, 100*time.Second)
			r.WithholdsReadings = false
		},
	} {
		for _, before := range []time.Duration{10 * time.Second, 70 * time.Second} {
			t.Run(fmt.Sprint(name, " after ", before), func(t *testing.T) {
				r := servertest.NewStreamRig(t)
				r.Mover.LongestGap = moves.LongestGapAt(5 * time.Second)
				r.Set("", `{"moveHoldSeconds":60}`)
				watch(r, before)
				gap(r)
				r.Set("", `{"moves":"auto"}`)
				watch(r, 55*time.Second)
				require.Empty(t, r.Moves())
				watch(r, 15*time.Second)
				require.Equal(t, record.MovePreparing, r.Moves()[0].State)
			})
		}
	}
}

func TestAnApprovalIsForThePlanThatWasShown(t *testing.T) {
	r := servertest.NewStreamRig(t)
	shown := r.Hold()
	r.Cores[1], r.Cores[2] = 0, 0.5
	r.Pass(time.Second)
	require.Equal(t, shown.ID, r.Moves()[0].ID, "a destination that is about as good changes nothing")

	r.Quarantine("spare", false)
	r.Pass(time.Second)
	changed := r.Moves()[0]
	require.Equal(t, []any{record.MoveProposed, "cool"}, []any{changed.State, changed.To[0].Node})
	reply := r.Approve(shown)
	require.Equal(t, http.StatusConflict, reply.Code)
	require.Contains(t, reply.Body.String(), changed.ID)
	require.Nil(t, r.CheckIn("jm", nil).Move)
	require.Equal(t, record.MoveApproved, servertest.Decode[record.Move](r.Rig, r.Approve(changed)).State)
}

func TestAJobsSettingsHoldWhateverItsNamesLength(t *testing.T) {
	for _, length := range []int{100, 256, 300, 5000, 100_000} {
		t.Run(fmt.Sprint(length), func(t *testing.T) {
			r := servertest.NewStreamRig(t)
			r.JobName = strings.Repeat("é", length)
			sibling := r.JobName + "2"
			r.Set("", fmt.Sprintf(`{"jobs":{%q:{"moves":"off","policy":"headroom"},%q:{"moves":"auto","policy":"headroom"}}}`, r.JobName, sibling))
			require.Contains(t, r.Hold().Reason, "opted out")
			for _, sent := range []string{r.JobName, strings.Repeat("é", min(length, 256))} {
				request := r.Request(1)
				request.Jobs[0].Name = sent
				require.Equal(t, "headroom", r.Ask("other", request).Policy)
			}
			r.JobName = sibling
			require.Equal(t, "auto", r.Newest().ApprovedBy)
		})
	}
}
