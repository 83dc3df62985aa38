package store

import (
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"slotwise/internal/record"
)

// BeginHolds leaves out each whose pod has an open hold, so that replicas share the first one's clock. It returns the others.
func (s *Store) BeginHolds(ctx context.Context, holds []record.Hold) (begun []record.Hold, err error) {
	if len(holds) == 0 {
		return nil, nil
	}
	err = s.locked(ctx, holdsLock, func(tx transaction, batch *pgx.Batch) error {
		for _, hold := range holds {
			batch.Queue(`
				INSERT INTO holds (id, pod_uid, cluster, node, began_at, is_open, state, record) VALUES ($1, $2, $3, $4, $5, true, $6, $7)
				ON CONFLICT DO NOTHING RETURNING record`, hold.ID, hold.PodUID, hold.Cluster, hold.Node, hold.BeganAt, hold.State, hold).
				Query(func(rows pgx.Rows) (err error) {
					begun, err = pgx.AppendRows(begun, rows, pgx.RowTo[record.Hold])
					return err
				})
		}
		return commit(ctx, tx, batch)
	})
	return begun, err
}

// OpenHolds are oldest first.
func (s *Store) OpenHolds(ctx context.Context) ([]record.Hold, error) {
	rows, _ := s.pool.Query(ctx, `SELECT record FROM holds WHERE is_open ORDER BY sequence`)
	return pgx.CollectRows(rows, pgx.RowTo[record.Hold])
}

// ChangeHolds hands change the open holds of a cluster or of the [record.Fleet], and stores what it has changed in them.
func (s *Store) ChangeHolds(ctx context.Context, cluster string, change func([]record.Hold)) error {
	return s.locked(ctx, holdsLock, func(tx transaction, reads *pgx.Batch) error {
		before := queueRecords[record.Hold](reads, `holds WHERE is_open AND ($1 = '' OR cluster = $1)`, cluster)
		if err := tx.SendBatch(ctx, reads).Close(); err != nil {
			return err
		}
		after, writes := slices.Clone(*before), &pgx.Batch{}
		for i := range after {
			after[i].Jobs = slices.Clone(after[i].Jobs)
		}
		change(after)
		for i, hold := range after {
			if !reflect.DeepEqual(hold, (*before)[i]) {
				writes.Queue(`UPDATE holds SET is_open = $2, state = $3, longest_pause = nullif($4::float8, 0), record = $5 WHERE id = $1`,
					hold.ID, !hold.IsClosed, hold.State, hold.LongestPause(), hold)
			}
		}
		return commit(ctx, tx, writes)
	})
}

// Holds lists those of a cluster, or of the [record.Fleet], and where the page ends.
func (s *Store) Holds(ctx context.Context, cluster string, page Page) ([]record.Hold, int64, error) {
	return listRecords[record.Hold](ctx, s, "holds", cluster, page)
}

// HoldsOn lists the latest on a node, newest first.
func (s *Store) HoldsOn(ctx context.Context, node string, limit int) ([]record.Hold, error) {
	rows, _ := s.pool.Query(ctx, `SELECT record FROM holds WHERE node = $1 ORDER BY sequence DESC LIMIT $2`, storable(node), limit)
	return pgx.CollectRows(rows, pgx.RowTo[record.Hold])
}

// LongestHeldPause is that of a job whose hold began since a moment. It is nil if none is known.
func (s *Store) LongestHeldPause(ctx context.Context, since time.Time) (seconds *float64, err error) {
	err = s.pool.QueryRow(ctx, `SELECT max(longest_pause) FROM holds WHERE began_at > $1`, since).Scan(&seconds)
	return seconds, err
}
