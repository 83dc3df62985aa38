package server_test

import (
	"log/slog"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"slotwise/internal/identity"
	"slotwise/internal/record"
	"slotwise/internal/server"
	"slotwise/internal/store"
)

// onAnotherReplica makes calls through a new replica, which has no copy of anything.
func (r *rig) onAnotherReplica(calls func()) {
	database, err := store.Open(r.t.Context(), r.databaseURL)
	require.NoError(r.t, err)
	defer database.Close()
	own := r.handler
	defer func() { r.handler = own }()
	r.handler = server.New(server.NewStages(r.stages.Status.Live, database, identity.NewRoster(1000), time.Minute), server.Access{}, "test", slog.New(slog.DiscardHandler))
	calls()
}

func TestADecisionFromTheCopyStandsOnlyIfTheStoredStateIsTheSame(t *testing.T) {
	put := func(r *rig, path, body string) {
		require.Less(r.t, r.call(http.MethodPut, "/api/v1/nodes/"+path, body).Code, 300)
	}
	for name, change := range map[string]func(*rig){
		"nothing has changed":          func(*rig) {},
		"the cluster has asked again":  func(r *rig) { r.order("prod", 2) },
		"another cluster has reserved": func(r *rig) { r.order("other", 4) },
		"a setting is new":             func(r *rig) { r.set("/clusters/prod", `{"policy":"least-load"}`) },
		"a node is in quarantine":      func(r *rig) { put(r, "s1/quarantine", `{"reason":"disk","seconds":600}`) },
		"a node is calibrated":         func(r *rig) { put(r, "s1/benchmark", `{"seconds":3}`) },
	} {
		t.Run(name, func(t *testing.T) {
			lastDecision := func(ask func(r *rig, calls func())) []any {
				r := paperRig(t)
				r.allowDegraded()
				r.order("prod", 3)
				r.order("prod", 3)
				r.onAnotherReplica(func() { change(r) })
				var id string
				ask(r, func() {
					id = r.ask("prod", r.request(3)).DecisionID
					r.decisions("") // This stores the evidence.
				})
				decision, err := r.stages.Store.Decision(t.Context(), id)
				require.NoError(t, err)
				for i := range decision.Inputs.Nodes {
					decision.Inputs.Nodes[i].ReadingStart = time.Time{}
				}
				held, err := r.stages.Store.State(t.Context(), record.Query{Nodes: r.nodes})
				require.NoError(t, err)
				var slotsByID [][2]int64
				for _, reservation := range held.Reservations {
					slotsByID = append(slotsByID, [2]int64{reservation.ID, int64(reservation.Slots)})
				}
				return []any{decision.Inputs, decision.Jobs, slotsByID}
			}
			withNoCopy := lastDecision((*rig).onAnotherReplica)
			require.Equal(t, withNoCopy, lastDecision(func(_ *rig, calls func()) { calls() }))
		})
	}
}

func TestADecisionIsPlannedOnceUnlessTheCopyIsOutOfDate(t *testing.T) {
	r := paperRig(t)
	r.allowDegraded()
	plans := 0
	r.stages.Orderer.Now = func() time.Time {
		plans++ // Each plan reads the clock once.
		return r.now
	}
	plansOfAnOrdering := func() int {
		plans = 0
		r.order("prod", 1)
		return plans
	}
	require.Equal(t, 1, plansOfAnOrdering(), "with no copy")
	require.Equal(t, 1, plansOfAnOrdering(), "with a copy that is right")
	r.onAnotherReplica(func() { r.order("other", 4) })
	require.Equal(t, 2, plansOfAnOrdering(), "with one that lacks a reservation")
}
