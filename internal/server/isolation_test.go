package server_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"slotwise/internal/protocol"
	"slotwise/internal/record"
)

func TestAConfinedHookReservesAgainstOthersOnlyOnItsOwnTaskManagers(t *testing.T) {
	for name, test := range map[string]struct {
		polledAs      string
		slots         int
		affectsOthers bool
	}{
		"its own":                         {"a", 4, true},
		"its own, with too many slots":    {"a", 1000, false},
		"another cluster's":               {"b", 4, false},
		"another's, with too many slots":  {"b", 1000, false},
		"one that no poll has heard from": {"", 4, false},
	} {
		t.Run(name, func(t *testing.T) {
			r := paperRig(t)
			r.set("", `{"policy":"headroom"}`)
			if test.polledAs != "" {
				r.pollFlink(test.polledAs, nil, 0)
			}
			r.wait(readingWindow)
			claim := r.request(test.slots)
			claim.TaskManagers = []protocol.TaskManager{{ID: "s1", Host: "s1", Slots: test.slots, FreeSlots: test.slots}}
			answer, err := r.stages.Orderer.Order(t.Context(), record.Caller{Cluster: "a", IsConfined: true}, claim)
			require.NoError(t, err)
			require.Len(t, answer.Jobs[0].Order, test.slots)

			require.Equal(t, test.affectsOthers, r.order("b", 1) != "s1")
			own, err := r.stages.Store.State(t.Context(), record.Query{Cluster: "a", Nodes: []string{"s1"}})
			require.NoError(t, err)
			require.Equal(t, "a", own.Reservations[0].Cluster, "it counts for its own cluster either way")
		})
	}
}

func TestALargeOrderingHoldsUpNoOtherCluster(t *testing.T) {
	r := paperRig(t)
	var during protocol.Answer
	var isAsked atomic.Bool
	// An ordering reads the clock when it has its turns and its state.
	r.stages.Views.Now = func() time.Time {
		if isAsked.CompareAndSwap(false, true) {
			during = r.ask("b", r.request(1))
		}
		return r.now
	}
	_, err := r.stages.Orderer.Order(t.Context(), record.Caller{Cluster: "a"}, r.request(1000))
	require.NoError(t, err)
	require.Equal(t, []string{"s1"}, during.Jobs[0].Order)
}

func TestAHugeJobNameIsCut(t *testing.T) {
	r := paperRig(t)
	request := r.request(1)
	request.Jobs[0].Name = strings.Repeat("é", 7<<20)
	stored := get[record.Decision](r, fmt.Sprint("/api/v1/decisions/", r.ask("prod", request).DecisionID))
	require.Equal(t, protocol.CutName(request.Jobs[0].Name), stored.Request.Jobs[0].Name)
	require.LessOrEqual(t, len(stored.Request.Jobs[0].Name), 4<<10)
}
