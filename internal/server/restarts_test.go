package server_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"slotwise/internal/control/moves"
	"slotwise/internal/protocol"
	"slotwise/internal/record"
)

func (r *streamRig) approve(move record.Move) *httptest.ResponseRecorder {
	return r.call(http.MethodPost, "/api/v1/moves/"+move.ID+"/approval", nil)
}

func (r *streamRig) isToldToRestart(move record.Move) bool {
	order := r.checkIn("jm", &protocol.MoveReport{ID: move.ID, Stage: "ready", TaskManagers: []string{"spare"}}).Move
	return order != nil && order.Restart
}

// withoutSurveys lets time go by with polls alone, as while Postgres is down.
func (r *streamRig) withoutSurveys(duration time.Duration) {
	r.isUnwatched = true
	r.pass(duration)
	r.isUnwatched = false
}

func TestAMovesReasonIsCheckedAgainJustBeforeItsRestart(t *testing.T) {
	for name, test := range map[string]struct {
		happen   func(*streamRig)
		restarts bool
	}{
		"nothing has changed":    {func(*streamRig) {}, true},
		"the node has cooled":    {func(r *streamRig) { r.cores[0] = 1 }, false},
		"its readings have gone": {func(r *streamRig) { r.withholdsReadings = true }, false},
		"the job keeps up there": {func(r *streamRig) { r.slowsNothing = true }, false},
	} {
		for _, wasTold := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", and the hook missed the word: ", wasTold), func(t *testing.T) {
				r := newStreamRig(t)
				move := r.hold()
				decode[any](r.rig, r.approve(move))
				r.checkIn("jm", nil)
				if wasTold {
					require.True(t, r.isToldToRestart(move))
				}
				test.happen(r)
				r.withoutSurveys(200 * time.Second)
				require.Equal(t, test.restarts, r.isToldToRestart(move))
			})
		}
	}
}

func TestAHoldCountsOnlyTimeThatWasWatched(t *testing.T) {
	watch := func(r *streamRig, duration time.Duration) {
		for range duration / (5 * time.Second) {
			r.pass(5 * time.Second)
		}
	}
	for name, gap := range map[string]func(*streamRig){
		"an outage": func(r *streamRig) { r.withoutSurveys(50 * time.Second) },
		"a new leader": func(r *streamRig) {
			r.mover = &moves.Mover{Planner: r.mover.Planner, Store: r.mover.Store, Events: r.mover.Events, LongestGap: r.mover.LongestGap}
		},
		"a reading that stands still": func(r *streamRig) {
			r.withholdsReadings = true
			watch(r, 100*time.Second)
			r.withholdsReadings = false
		},
	} {
		for _, before := range []time.Duration{10 * time.Second, 70 * time.Second} {
			t.Run(fmt.Sprint(name, " after ", before), func(t *testing.T) {
				r := newStreamRig(t)
				r.mover.LongestGap = moves.LongestGapAt(5 * time.Second)
				r.set("", `{"moveHoldSeconds":60}`)
				watch(r, before)
				gap(r)
				r.set("", `{"moves":"auto"}`)
				watch(r, 55*time.Second)
				require.Empty(t, r.moves())
				watch(r, 15*time.Second)
				require.Equal(t, record.MovePreparing, r.moves()[0].State)
			})
		}
	}
}

func TestAnApprovalIsForThePlanThatWasShown(t *testing.T) {
	r := newStreamRig(t)
	shown := r.hold()
	r.cores[1], r.cores[2] = 0, 0.5
	r.pass(time.Second)
	require.Equal(t, shown.ID, r.moves()[0].ID, "a destination that is about as good changes nothing")

	r.quarantine("spare", false)
	r.pass(time.Second)
	changed := r.moves()[0]
	require.Equal(t, []any{record.MoveProposed, "cool"}, []any{changed.State, changed.To[0].Node})
	reply := r.approve(shown)
	require.Equal(t, http.StatusConflict, reply.Code)
	require.Contains(t, reply.Body.String(), changed.ID)
	require.Nil(t, r.checkIn("jm", nil).Move)
	require.Equal(t, record.MoveApproved, decode[record.Move](r.rig, r.approve(changed)).State)
}

func TestAJobsSettingsHoldWhateverItsNamesLength(t *testing.T) {
	for _, length := range []int{100, 256, 300, 5000, 100_000} {
		t.Run(fmt.Sprint(length), func(t *testing.T) {
			r := newStreamRig(t)
			r.jobName = strings.Repeat("é", length)
			sibling := r.jobName + "2"
			r.set("", fmt.Sprintf(`{"jobs":{%q:{"moves":"off","policy":"headroom"},%q:{"moves":"auto","policy":"headroom"}}}`, r.jobName, sibling))
			require.Contains(t, r.hold().Reason, "opted out")
			for _, sent := range []string{r.jobName, strings.Repeat("é", min(length, 256))} {
				request := r.request(1)
				request.Jobs[0].Name = sent
				require.Equal(t, "headroom", r.ask("other", request).Policy)
			}
			r.jobName = sibling
			require.Equal(t, "auto", r.newest().ApprovedBy)
		})
	}
}
