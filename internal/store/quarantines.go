package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"slotwise/internal/record"
)

// Quarantine replaces any that the node has.
func (s *Store) Quarantine(ctx context.Context, q record.Quarantine) error {
	_, err := s.pool.Exec(ctx, `
		INSERT INTO quarantines (node, reason, drain, began_at, expires_at) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (node) DO UPDATE SET reason = $2, drain = $3, began_at = $4, expires_at = $5`,
		q.Node, q.Reason, q.Drain, q.BeganAt, q.ExpiresAt)
	return err
}

// EndQuarantine does nothing for a node that has none.
func (s *Store) EndQuarantine(ctx context.Context, node string) error {
	_, err := s.pool.Exec(ctx, `DELETE FROM quarantines WHERE node = $1`, node)
	return err
}

// Quarantines may hold some that have just expired.
func (s *Store) Quarantines(ctx context.Context) (record.Quarantines, error) {
	batch := &pgx.Batch{}
	quarantines := queueQuarantines(batch)
	return quarantines, s.pool.SendBatch(ctx, batch).Close()
}

func queueQuarantines(batch *pgx.Batch) record.Quarantines {
	quarantines := record.Quarantines{}
	batch.Queue(`SELECT node, reason, drain, began_at, expires_at FROM quarantines`).Query(func(rows pgx.Rows) error {
		var q record.Quarantine
		_, err := pgx.ForEachRow(rows, []any{&q.Node, &q.Reason, &q.Drain, &q.BeganAt, &q.ExpiresAt}, func() error {
			quarantines[q.Node] = q
			return nil
		})
		return err
	})
	return quarantines
}
