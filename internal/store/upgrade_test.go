package store_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"slotwise/internal/protocol"
	"slotwise/internal/record"
	"slotwise/internal/settings"
	"slotwise/internal/store"
	"slotwise/internal/store/pgtest"
	"slotwise/slots"
)

// Each release that changes the schema adds a dump of its own, which test/release records.
func TestMigrationsKeepEveryValueOfEachRelease(t *testing.T) {
	dumps, err := filepath.Glob("testdata/schema-*.sql")
	require.NoError(t, err)
	require.Contains(t, dumps, "testdata/schema-6.sql")
	require.Contains(t, dumps, "testdata/schema-12.sql")
	for _, path := range dumps {
		t.Run(filepath.Base(path), func(t *testing.T) {
			url := postgres.NewDatabase(t)
			dump, err := os.ReadFile(path)
			require.NoError(t, err)
			pgtest.Exec(t, url, string(dump))
			before := readTables(t, url)
			open(t, url)
			after := readTables(t, url)

			for table, rows := range before {
				// The run that wrote schema 12 had no sign-in and no slow node.
				if table != "sessions" && table != "node_speeds" {
					assert.NotEmpty(t, rows, "the dump has no row in %s", table)
				}
				for _, row := range rows {
					assert.True(t, hasRow(after[table], row), "%s has lost or changed the row %v", table, row)
				}
			}
		})
	}
}

func TestStoredClustersKeepTheirNamesAndSettings(t *testing.T) {
	url := postgres.NewDatabase(t)
	dump, err := os.ReadFile("testdata/schema-12.sql")
	require.NoError(t, err)
	pgtest.Exec(t, url, string(dump))
	s := open(t, url)

	for ref, wanted := range map[protocol.ClusterRef]struct {
		name  string
		mode  settings.Mode
		delta float64
	}{
		{Namespace: "live", ClusterID: "etl"}:    {"etl", settings.Shadow, 0.1},
		{Namespace: "test", ClusterID: "etl"}:    {"etl.test", settings.Shadow, 0.2},
		{Namespace: "live", ClusterID: "orders"}: {"prod", settings.Shadow, 0.3},
		{Namespace: "new", ClusterID: "prod"}:    {"prod.new", settings.Apply, 0.9},
		// A cluster outside Kubernetes has the name orders.eu.
		{Namespace: "eu", ClusterID: "orders"}: {"orders.eu_", settings.Apply, 0.9},
	} {
		require.Equal(t, wanted.name, s.Names.Of(ref))
		require.Equal(t, ref, s.Names.Ref(wanted.name))
		current, err := s.Settings(t.Context(), wanted.name)
		require.NoError(t, err)
		require.Equal(t, []any{wanted.mode, wanted.delta}, []any{current.Settings.Mode, current.Settings.Delta}, wanted.name)
	}
}

// row is by column.
type row = map[string]any

// readTables returns all rows, by table.
func readTables(t *testing.T, url string) map[string][]row {
	connection := pgtest.Connect(t, url)
	listed, _ := connection.Query(t.Context(), `SELECT tablename FROM pg_tables WHERE schemaname = 'public'`)
	names, err := pgx.CollectRows(listed, pgx.RowTo[string])
	require.NoError(t, err)
	tables := map[string][]row{}
	for _, name := range names {
		rows, _ := connection.Query(t.Context(), `SELECT * FROM `+name)
		tables[name], err = pgx.CollectRows(rows, pgx.RowToMap)
		require.NoError(t, err)
	}
	return tables
}

// hasRow ignores columns that were added.
func hasRow(rows []row, wanted row) bool {
	return slices.ContainsFunc(rows, func(candidate row) bool {
		for column, value := range wanted {
			if kept, exists := candidate[column]; !exists || !reflect.DeepEqual(value, kept) {
				return false
			}
		}
		return true
	})
}

func TestTheDataOfTheFirstReleasesCanBeUsed(t *testing.T) {
	for _, version := range []int{1, 2} {
		t.Run(fmt.Sprint("schema ", version), func(t *testing.T) {
			ctx := t.Context()
			url := postgres.NewDatabase(t)
			dump, err := os.ReadFile(fmt.Sprintf("testdata/schema-%d.sql", version))
			require.NoError(t, err)
			pgtest.Exec(t, url, string(dump))
			pgtest.Exec(t, url, `UPDATE decisions SET evidence = replace(evidence::text, 'ETL', 'ETL\u0000')::json`)
			s := open(t, url)

			trial, err := s.Settings(ctx, "trial")
			require.NoError(t, err)
			require.Equal(t, []any{0.7, settings.Shadow}, []any{trial.Settings.Delta, trial.Settings.Mode})
			summaries, _, err := s.Decisions(ctx, store.Filter{Cluster: "prod", Job: "bob", Node: "s1"}, store.Page{Limit: 10})
			require.NoError(t, err)
			stored, err := s.Decision(ctx, summaries[0].DecisionID)
			require.NoError(t, err)
			require.Equal(t, "Bob's ETL\x00", stored.Request.Jobs[0].Name)
			require.True(t, stored.Outcome.Applied)
			replayed, err := slots.Plan(stored.Inputs)
			require.NoError(t, err)
			require.Equal(t, stored.Jobs, replayed.Jobs)

			state, err := s.State(ctx, record.Query{Cluster: "prod", Nodes: []string{"s1", "s2", "s3"}})
			require.NoError(t, err)
			require.Equal(t, replayed.Credit, state.ClusterState.Credit)
			require.Len(t, state.Reservations, 2)
			scores, err := s.ScoreHistory(ctx, "s1", time.Time{}, stored.DecidedAt, 1)
			require.NoError(t, err)
			require.InDelta(t, 0.5, scores[0].P, 0.01)
			require.NoError(t, count(t, s, "prod", "new", time.Now()))

			if version >= 2 {
				require.Equal(t, slots.Headroom, trial.Settings.OptionsFor("nightly", 0).Policy)
				require.Equal(t, map[string]float64{"s1": 0.8}, benchmarks(t, s))
				runs, _, err := s.JobRuns(ctx, "batch", store.Page{Limit: 1})
				require.NoError(t, err)
				require.Equal(t, "nightly", runs[0].Name)
			}
		})
	}
}
