package store_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"slotwise/internal/record"
	"slotwise/internal/settings"
	"slotwise/internal/store"
)

func TestNothingOfOursIsLeftForOtherClientsOfAPooler(t *testing.T) {
	ctx := t.Context()
	url := postgres.NewPooledDatabase(t)
	s := open(t, url)
	var group errgroup.Group
	for i := range 10 {
		group.Go(func() error { return count(t, s, fmt.Sprint("cluster-", i), "first", time.Now()) })
	}
	require.NoError(t, group.Wait())
	_, err := s.PatchSettings(ctx, record.Fleet, settings.Overrides{"delta": []byte("0.5")}, func(int64) bool { return true })
	require.NoError(t, err)
	require.NoError(t, s.Prune(ctx, time.Now(), store.Retention{Age: time.Hour, MaxDecisions: 2, MaxBytes: 1 << 30}))
	s.Close()

	// PgBouncer itself sets the excepted settings, for each client anew.
	const leftovers = `
		SELECT 'the setting ' || name FROM pg_settings WHERE source = 'session'
			AND name NOT IN ('application_name', 'client_encoding', 'DateStyle', 'TimeZone', 'standard_conforming_strings')
		UNION ALL SELECT 'the prepared statement ' || statement FROM pg_prepared_statements
		UNION ALL SELECT 'the lock ' || objid FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()`
	// An open transaction keeps its session, so these clients come to hold each one that the store has used.
	for held, sessions := 0, 1; held < sessions; held++ {
		client, err := pgx.Connect(ctx, url+"&default_query_exec_mode=simple_protocol")
		require.NoError(t, err)
		defer client.Close(ctx)
		tx, err := client.Begin(ctx)
		require.NoError(t, err)
		rows, _ := tx.Query(ctx, leftovers)
		left, err := pgx.CollectRows(rows, pgx.RowTo[string])
		require.NoError(t, err)
		require.Empty(t, left)
		const countSessions = `SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend'`
		require.NoError(t, tx.QueryRow(ctx, countSessions).Scan(&sessions))
	}
}
