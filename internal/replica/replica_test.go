package replica_test

import (
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"slotwise/internal/record"
	"slotwise/internal/replica"
	"slotwise/internal/store"
	"slotwise/internal/store/pgtest"
)

var postgres pgtest.Postgres

func TestMain(m *testing.M) { postgres.Main(m) }

func open(t *testing.T, url string) (*replica.Replica, *store.Store) {
	database, err := store.Open(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(database.Close)
	return replica.New(database), database
}

func degraded(t *testing.T, requestID string) store.DecisionRow {
	var d record.Decision
	d.DecisionID, d.Cluster, d.RequestID, d.DecidedAt = uuid.NewString(), "prod", requestID, time.Now()
	d.Explanation.Verdict = "unknown"
	row, err := store.RowOf(record.Change{Decision: d})
	require.NoError(t, err)
	return row
}

func TestABacklogIsStoredOnceAndARefusedDecisionHoldsUpNoOther(t *testing.T) {
	own, database := open(t, postgres.NewDatabase(t))
	const good = 50
	own.Keep(degraded(t, "text takes no \x00"))
	for range good {
		own.Keep(degraded(t, uuid.NewString()))
	}
	require.NoError(t, own.Upkeep(t.Context()))
	require.Equal(t, []int{0, 1}, []int{own.Health().Queued, own.Health().Dropped})
	listed, _, err := database.Decisions(t.Context(), store.Filter{}, store.Page{Limit: 1000})
	require.NoError(t, err)
	require.Len(t, listed, good)
}

func TestTwoAnswersToOneRequestAreBothKept(t *testing.T) {
	own, database := open(t, postgres.NewDatabase(t))
	second := degraded(t, "twice")
	own.Keep(degraded(t, "twice"))
	own.Keep(second)
	require.NoError(t, own.Upkeep(t.Context()))
	stored, err := database.Decision(t.Context(), second.DecisionID)
	require.NoError(t, err)
	require.Equal(t, "twice/"+second.DecisionID, stored.RequestID)
}

func TestOneReplicaLeadsAndAnotherFollowsIt(t *testing.T) {
	for name, end := range map[string]func(*testing.T, *replica.Replica, string){
		"when it stops": func(t *testing.T, leader *replica.Replica, _ string) { require.NoError(t, leader.Finish(t.Context())) },
		"when it dies as the clock steps back": func(t *testing.T, _ *replica.Replica, url string) {
			pgtest.Exec(t, url, `UPDATE lease SET expires_at = expires_at + interval '1 day'`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			url := postgres.NewDatabase(t)
			first, _ := open(t, url)
			second, _ := open(t, url)
			require.NoError(t, first.Upkeep(t.Context()))
			require.NoError(t, second.Upkeep(t.Context()))
			require.Equal(t, []bool{true, false}, []bool{first.IsLeader(), second.IsLeader()})
			end(t, first, url)
			require.Eventually(t, func() bool { return second.Upkeep(t.Context()) == nil && second.IsLeader() }, time.Minute, 50*time.Millisecond)
		})
	}
}
