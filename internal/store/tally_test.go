package store_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"slotwise/internal/settings"
	"slotwise/internal/store"
	"slotwise/internal/store/pgtest"
)

func TestTheTallyOfAnUnusedModeDoesNotReadEveryDecision(t *testing.T) {
	url := postgres.NewDatabase(t)
	s := open(t, url)
	pgtest.Exec(t, url, `INSERT INTO decisions (id, cluster, request_id, decided_at, mode, answer)
		SELECT gen_random_uuid(), 'prod', n, now(), 'apply', '{}' FROM generate_series(1, 5000) AS n;
		ANALYZE decisions`)

	tally, err := s.Tally(t.Context(), store.Filter{Mode: settings.Shadow})
	require.NoError(t, err)
	require.Zero(t, tally.All)

	// Postgres publishes a connection's statistics when that ends or has been idle.
	s.Close()
	observer := pgtest.Connect(t, url)
	defer observer.Close(t.Context())
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		const usage = `SELECT idx_scan, idx_tup_read FROM pg_stat_user_indexes WHERE indexrelname = 'decisions_by_mode'`
		var scans, rowsRead int
		require.NoError(c, observer.QueryRow(t.Context(), usage).Scan(&scans, &rowsRead))
		require.Positive(c, scans)
		require.Zero(c, rowsRead)
	}, time.Minute, 50*time.Millisecond)
}
