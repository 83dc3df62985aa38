package store_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"slotwise/internal/pgtest"
	"slotwise/internal/settings"
	"slotwise/internal/store"
	"slotwise/slots"
)

// Each release that changes the schema adds a dump of its own.
func TestTheDataOfEachReleaseOpensWhole(t *testing.T) {
	for _, version := range []int{1, 2} {
		t.Run(fmt.Sprint("schema ", version), func(t *testing.T) {
			ctx, url := t.Context(), postgres.NewDatabase(t)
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

			state, err := s.State(ctx, store.Question{Cluster: "prod", Nodes: []string{"s1", "s2", "s3"}})
			require.NoError(t, err)
			require.Equal(t, replayed.Credit, state.Memory.Credit)
			require.Len(t, state.Reservations, 2)
			scores, err := s.ScoreHistory(ctx, "s1", time.Time{}, stored.DecidedAt, 1)
			require.NoError(t, err)
			require.InDelta(t, 0.5, scores[0].P, 0.01)
			require.NoError(t, count(t, s, "prod", "new", time.Now()))

			if version >= 2 {
				require.Equal(t, slots.Headroom, trial.Settings.OptionsFor("nightly", 0).Policy)
				require.Equal(t, map[string]float64{"s1": 0.8}, state.Benchmarks)
				runs, _, err := s.JobRuns(ctx, "batch", store.Page{Limit: 1})
				require.NoError(t, err)
				require.Equal(t, "nightly", runs[0].Name)
			}
		})
	}
}
