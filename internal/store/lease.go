package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// TakeLease reports whether the holder has the lease now. One that reaches far beyond its length has lapsed too, as
// Postgres' clock has then stepped back.
func (s *Store) TakeLease(ctx context.Context, holder string, length time.Duration) (isHeld bool, err error) {
	batch := &pgx.Batch{}
	batch.Queue(`
		UPDATE lease SET holder = $1, expires_at = now() + $2::interval
		WHERE holder = $1 OR expires_at NOT BETWEEN now() AND clock_timestamp() + 2 * $2::interval
		RETURNING true`, holder, length).
		QueryRow(func(row pgx.Row) error { return optional(row.Scan(&isHeld)) })
	err = s.sendForUpkeep(ctx, batch)
	return isHeld, err
}

// EndLease does nothing if another holds it.
func (s *Store) EndLease(ctx context.Context, holder string) error {
	_, err := s.pools.upkeep.Exec(ctx, `UPDATE lease SET expires_at = now() WHERE holder = $1`, holder)
	return err
}
