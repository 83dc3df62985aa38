package server_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"slotwise/internal/protocol"
	"slotwise/internal/record"
	"slotwise/internal/server"
	"slotwise/internal/server/access"
	"slotwise/internal/store"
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

func TestAClusterWaitsForNoOtherClustersDecision(t *testing.T) {
	r := paperRig(t)
	var during protocol.Answer
	slow := store.Ordering{Query: record.Query{Cluster: "a", Nodes: r.nodes}, RequestID: "slow", Patience: readingWindow}
	slow.Decide = func(record.State) (record.Change, error) {
		during = r.ask("b", r.request(1))
		return record.Change{}, http.ErrAbortHandler
	}
	_, err := r.stages.Store.Decide(t.Context(), slow)
	require.ErrorIs(t, err, http.ErrAbortHandler)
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

func TestDoctorNamesABadLineOfTheTokenFile(t *testing.T) {
	r := paperRig(t)
	path := filepath.Join(t.TempDir(), "auth.csv")
	const good = "sixteen-letters-admin,the admin,,admin\n"
	require.NoError(t, os.WriteFile(path, []byte(good), 0o600))
	tokens, err := access.Load(path, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	r.handler = server.New(r.stages, server.Access{Tokens: tokens}, "test", slog.New(slog.DiscardHandler))
	require.NoError(t, os.WriteFile(path, []byte(good+"short,someone,,admin\n"), 0o600))
	go func() { assert.NoError(t, tokens.Run(t.Context())) }()
	require.Eventually(t, func() bool { return tokens.Problem() != nil }, time.Minute, 10*time.Millisecond)
	require.Regexp(t, `"link":"Tokens","status":"failed","detail":"[^}]*line 2`, r.call(http.MethodGet, "/api/v1/checks", nil, as("admin")).Body)
}
