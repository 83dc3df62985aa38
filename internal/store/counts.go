package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// Count is how many things of a kind are in a state.
type Count struct {
	Kind, State string
	Number      int
}

// Counts has the hooks by whether they called since aliveSince, and the moves, holds, steerings and
// backups that are open or came about since a moment.
func (s *Store) Counts(ctx context.Context, aliveSince, since time.Time) ([]Count, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT 'hooks', CASE WHEN seen_at > $1 THEN 'alive' ELSE 'silent' END, count(*) FROM (
			SELECT max(seen_at) AS seen_at FROM (
				SELECT cluster, seen_at FROM hooks UNION ALL SELECT name, requested_at FROM clusters) AS calls
			GROUP BY cluster) AS latest GROUP BY 2
		UNION ALL SELECT 'moves', state, count(*) FROM moves WHERE is_open OR changed_at > $2 GROUP BY 2
		UNION ALL SELECT 'holds', state, count(*) FROM holds WHERE began_at > $2 GROUP BY 2
		UNION ALL SELECT 'backups', backup, count(*) FROM stragglers WHERE decided_at > $2 GROUP BY 2
		UNION ALL SELECT 'steerings', CASE got_node WHEN '' THEN 'pending' WHEN asked_node THEN 'as-asked' ELSE 'elsewhere' END, count(*)
			FROM steerings WHERE decided_at > $2 GROUP BY 2`, aliveSince, since)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Count])
}
