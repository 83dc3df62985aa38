package store_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"slotwise/internal/protocol"
	"slotwise/internal/record"
	"slotwise/internal/settings"
	"slotwise/internal/store"
	"slotwise/internal/store/pgtest"
	"slotwise/scoring"
	"slotwise/slots"
)

var postgres pgtest.Postgres

func TestMain(m *testing.M) { postgres.Main(m) }

func open(t *testing.T, url string) *store.Store {
	s, err := store.Open(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(s.Close)
	return s
}

var noSlots = record.Evidence{Inputs: slots.Request{Options: slots.DefaultOptions()}}

// commit decides as an ordering does, until no other decision comes first.
func commit(t *testing.T, s *store.Store, query record.Query, decide func(record.State) record.Change) error {
	for {
		state, err := s.State(t.Context(), query)
		if err != nil || state.Answer != nil {
			return err
		}
		change := decide(state)
		row, err := store.RowOf(change)
		if err == nil {
			err = s.Commit(t.Context(), row, change, state)
		}
		if !errors.Is(err, store.ErrOvertaken) {
			return err
		}
	}
}

func benchmarks(t *testing.T, s *store.Store) map[string]float64 {
	rules, err := s.Rules(t.Context())
	require.NoError(t, err)
	return rules.Benchmarks
}

// count stores a decision that adds 1 to a balance and reserves a slot.
func count(t *testing.T, s *store.Store, cluster, requestID string, at time.Time) error {
	query := record.Query{Cluster: cluster, Nodes: []string{"n1"}, RequestID: requestID}
	return commit(t, s, query, func(state record.State) record.Change {
		return record.Change{
			Decision: record.Decision{Evidence: noSlots, Summary: record.Summary{
				Answer:    protocol.Answer{DecisionID: uuid.NewString()},
				Cluster:   cluster,
				RequestID: requestID,
				DecidedAt: at,
			}},
			ClusterState: record.ClusterState{Credit: slots.Credit{"n1": {Balance: state.ClusterState.Credit["n1"].Balance + 1}}},
			Granted:      []record.Reservation{{Reservation: slots.Reservation{Node: "n1", Slots: 1}}},
		}
	})
}

func TestANewerSchemaIsRefused(t *testing.T) {
	url := postgres.NewDatabase(t)
	open(t, url)
	pgtest.Exec(t, url, "INSERT INTO goose_db_version (version_id, is_applied) VALUES (999, true)")
	_, err := store.Open(t.Context(), url)
	require.ErrorContains(t, err, "schema version 999, which is newer than this binary's")
}

func TestConcurrentRequestsOnTwoReplicasAreEachChargedOnce(t *testing.T) {
	url := postgres.NewDatabase(t)
	replicas := []*store.Store{open(t, url), open(t, url)}
	var group errgroup.Group
	for i := range 40 {
		group.Go(func() error { return count(t, replicas[i%2], "prod", fmt.Sprint(i/2), time.Now()) })
	}
	require.NoError(t, group.Wait())
	state, err := replicas[0].State(t.Context(), record.Query{Cluster: "prod"})
	require.NoError(t, err)
	require.EqualValues(t, 20, state.ClusterState.Credit["n1"].Balance)
}

func TestClustersThatShareANodeSeeEachOthersReservations(t *testing.T) {
	s := open(t, postgres.NewDatabase(t))
	seen := make([]int, 24)
	var group errgroup.Group
	for i := range seen {
		query := record.Query{Cluster: fmt.Sprint(i), Nodes: []string{"shared"}}
		for own := range i % 3 * 100 {
			query.Nodes = append(query.Nodes, fmt.Sprint(i, "-", own))
		}
		group.Go(func() error {
			return commit(t, s, query, func(state record.State) (change record.Change) {
				seen[i] = len(state.Reservations)
				change.Granted = []record.Reservation{{Job: "job", Reservation: slots.Reservation{Node: "shared", Slots: 1}}}
				change.Decision.DecisionID = uuid.NewString()
				change.Decision.Cluster = query.Cluster
				return change
			})
		})
	}
	require.NoError(t, group.Wait())
	require.Len(t, slices.Compact(slices.Sorted(slices.Values(seen))), len(seen))
}

func TestRetentionBoundsEveryTable(t *testing.T) {
	ctx := t.Context()
	s := open(t, postgres.NewDatabase(t))
	now := time.Now()
	old := now.Add(-2 * time.Hour)
	require.NoError(t, count(t, s, "gone", "old", old))
	for _, id := range []string{"1", "2", "3"} {
		require.NoError(t, count(t, s, "prod", id, now))
	}
	recorded := []record.NodeScore{{Node: "n1", RecordedAt: old}, {Node: "n1", RecordedAt: now.Add(-time.Minute)}}
	require.NoError(t, s.RecordScores(ctx, recorded))
	for range 105 {
		_, err := s.PatchSettings(ctx, record.Fleet, settings.Overrides{"delta": []byte("0.5")}, func(int64) bool { return true })
		require.NoError(t, err)
	}

	require.NoError(t, s.Prune(ctx, now, store.Retention{Age: time.Hour, MaxDecisions: 2, MaxBytes: 1 << 30}))
	decisions, _, err := s.Decisions(ctx, store.Filter{}, store.Page{Limit: 10})
	require.NoError(t, err)
	require.Len(t, decisions, 2)
	require.Equal(t, "3", decisions[0].RequestID)
	clusters, err := s.StoredClusters(ctx)
	require.NoError(t, err)
	require.Equal(t, []store.StoredCluster{{Name: "prod"}}, clusters)
	scores, err := s.ScoreHistory(ctx, "n1", time.Time{}, now, 10)
	require.NoError(t, err)
	require.Len(t, scores, 1)
	state, err := s.State(ctx, record.Query{Nodes: []string{"n1"}})
	require.NoError(t, err)
	require.Len(t, state.Reservations, 3)

	require.NoError(t, s.Prune(ctx, now.AddDate(1, 0, 0), store.Retention{Age: time.Hour, MaxDecisions: 2, MaxBytes: 1 << 30}))
	versions, err := s.SettingsHistory(ctx, nil, store.Page{Limit: 1000})
	require.NoError(t, err)
	require.Len(t, versions, 100)
	require.EqualValues(t, 105, versions[0].Version)
}

func TestRetentionKeepsWhatIsLearnedOfMonthlyJobsAndOfLiveNodes(t *testing.T) {
	ctx := t.Context()
	s := open(t, postgres.NewDatabase(t))
	now := time.Now()
	longAgo := now.AddDate(0, -2, 0)
	samples := []record.JobRun{{ID: "old", ReadAt: longAgo}, {ID: "monthly", ReadAt: now.AddDate(0, -1, 0)}}
	require.NoError(t, s.RecordJobSamples(ctx, "prod", samples))
	require.NoError(t, s.RecordBenchmark(ctx, "gone", 1, longAgo))
	require.NoError(t, s.RecordBenchmark(ctx, "live", 2, longAgo))
	require.NoError(t, s.RecordScores(ctx, []record.NodeScore{{Node: "live", RecordedAt: now}}))

	require.NoError(t, s.Prune(ctx, now, store.Retention{Age: time.Hour, MaxDecisions: 10, MaxBytes: 1 << 30}))
	runs, _, err := s.JobRuns(ctx, "prod", store.Page{Limit: 10})
	require.NoError(t, err)
	require.Len(t, runs, 1)
	require.Equal(t, "monthly", runs[0].ID)
	require.Equal(t, map[string]float64{"live": 2}, benchmarks(t, s))
}

func TestOldScoresAreThinned(t *testing.T) {
	ctx := t.Context()
	s := open(t, postgres.NewDatabase(t))
	now := time.Now()
	require.NoError(t, s.RecordScores(ctx, nil))
	for age, isDetail := range map[time.Duration]bool{5: false, 4: true, 1: true} {
		require.NoError(t, s.RecordScores(ctx, []record.NodeScore{{Node: "n1", RecordedAt: now.Add(-age * time.Hour), IsDetail: isDetail}}))
	}
	require.NoError(t, s.Prune(ctx, now, store.Retention{Age: 24 * time.Hour, MaxDecisions: 1, MaxBytes: 1 << 30}))
	scores, err := s.ScoreHistory(ctx, "n1", time.Time{}, now, 10)
	require.NoError(t, err)
	require.Len(t, scores, 2)
	require.WithinDuration(t, now.Add(-5*time.Hour), scores[1].RecordedAt, time.Second)
}

func TestAnOldDecisionShowsNoPicksThatWereNotMade(t *testing.T) {
	s := open(t, postgres.NewDatabase(t))
	for picked, wantedPicks := range map[string]int{"idle": 1, "busy": 0} {
		var d record.Decision
		d.DecisionID, d.RequestID, d.Inputs = uuid.NewString(), picked, slots.Request{Options: slots.DefaultOptions(), Jobs: []slots.Job{{ID: "job", Slots: 1}}}
		d.Request.Jobs, d.Jobs = []protocol.Job{{ID: "job"}}, []slots.JobOrder{{ID: "job", Order: []string{picked}}}
		for name, used := range map[string]scoring.Cores{"idle": 0, "busy": 3} {
			d.Inputs.Nodes = append(d.Inputs.Nodes, slots.Node{Name: name, Allocatable: scoring.Resources{CPU: 4, Memory: 1}, Usage: &scoring.Resources{CPU: used}})
			d.Inputs.TaskManagers = append(d.Inputs.TaskManagers, slots.TaskManager{ID: name, Node: name, Slots: 1, FreeSlots: 1})
		}
		require.NoError(t, commit(t, s, record.Query{}, func(record.State) record.Change { return record.Change{Decision: d} }))
		stored, err := s.Decision(t.Context(), d.DecisionID)
		require.NoError(t, err)
		require.Len(t, stored.Explanation.Picks, wantedPicks)
	}
}
