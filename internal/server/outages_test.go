package server_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"slotwise/internal/control/ordering"
	"slotwise/internal/protocol"
	"slotwise/internal/store"
)

// cutOff gives the service a closed store, and returns what puts the working one back.
func (r *rig) cutOff() (restore func()) {
	working := r.stages.Store
	closed, err := store.Open(r.t.Context(), postgres.NewDatabase(r.t))
	require.NoError(r.t, err)
	closed.Close()
	r.stages.Orderer.DatabaseDeadline = time.Minute
	r.stages.Orderer.Store = closed
	return func() {
		r.stages.Orderer.Store = working
		require.NoError(r.t, r.stages.Orderer.CatchUp(r.t.Context()))
	}
}

func TestDegradedOrderingsGoOnFromTheCopyAndTheirCreditIsDiscarded(t *testing.T) {
	r := paperRig(t)
	r.set("/clusters/trial", `{"mode":"shadow"}`)
	before, during := r.request(3), r.request(3)
	before.RequestID, during.RequestID = "before", "during"
	first := r.ask("prod", before)

	restore := r.cutOff()
	degraded := r.ask("prod", during)
	require.True(t, degraded.Degraded)
	require.Equal(t, []string{"s2", "s1", "s3"}, degraded.Jobs[0].Order)
	require.Equal(t, degraded, r.ask("prod", during))
	outcome := protocol.Outcome{RequestID: "during", Applied: true}
	require.Equal(t, http.StatusNoContent, r.call(http.MethodPost, "/api/v1/clusters/prod/outcomes", outcome).Code)
	require.False(t, r.ask("trial", r.request(1)).Apply)
	r.ask("prod", before)

	restore()
	require.Equal(t, first, r.ask("prod", before))
	stored := r.decisions("?cluster=prod")
	require.Len(t, stored, 2)
	require.Equal(t, degraded, stored[0].Answer)
	require.True(t, stored[0].Outcome.Applied)
	require.Equal(t, "s2 s1 s3", r.order("prod", 3))
}

func TestDegradedOrderingsReserveAndTheirQueueIsBounded(t *testing.T) {
	r := paperRig(t)
	r.set("", `{"policy":"headroom"}`)
	r.cutOff()
	require.Equal(t, "s1 s3 s1 s1", r.order("prod", 4))
	require.NotEqual(t, "s1", r.order("other", 1))

	large := r.request(0)
	for i := len(large.TaskManagers); i < 10_000; i++ {
		large.TaskManagers = append(large.TaskManagers, protocol.TaskManager{ID: fmt.Sprint(i), Host: "s1"})
	}
	for range 3 {
		_, err := r.stages.Orderer.Order(t.Context(), "large", large)
		require.NoError(t, err)
	}
	require.Equal(t, ordering.Outage{IsOn: true, Queued: 2, Dropped: 3}, r.stages.Orderer.Outage())
}
