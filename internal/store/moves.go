package store

import (
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"slotwise/internal/record"
)

// ChangeMoves hands change the open moves and those that changed since a moment, oldest first, and
// stores what it returns in their place. One replica at a time does so, and no step is taken twice.
func (s *Store) ChangeMoves(ctx context.Context, since time.Time, change func([]record.Move) ([]record.Move, error)) error {
	return s.locked(ctx, movesLock, func(tx transaction, reads *pgx.Batch) error {
		before := queueRecords[record.Move](reads, `moves WHERE is_open OR changed_at > $1`, since)
		if err := tx.SendBatch(ctx, reads).Close(); err != nil {
			return err
		}
		after, err := change(slices.Clone(*before))
		if err != nil {
			return err
		}
		stored := make(map[string]record.Move, len(*before))
		writes := &pgx.Batch{}
		for _, move := range *before {
			stored[move.ID] = move
		}
		for _, move := range after {
			old, isStored := stored[move.ID]
			delete(stored, move.ID)
			isOpen := move.State.IsAdvice() || move.State.IsUnderWay()
			if !isStored {
				writes.Queue(`INSERT INTO moves (id, cluster, job, is_open, state, changed_at, record) VALUES ($1, $2, $3, $4, $5, $6, $7)`,
					move.ID, move.Cluster, move.Job, isOpen, move.State, move.ChangedAt, move)
			} else if !reflect.DeepEqual(old, move) {
				writes.Queue(`UPDATE moves SET is_open = $2, state = $3, changed_at = $4, record = $5 WHERE id = $1`,
					move.ID, isOpen, move.State, move.ChangedAt, move)
			}
		}
		for id := range stored {
			writes.Queue(`DELETE FROM moves WHERE id = $1`, id)
		}
		return commit(ctx, tx, writes)
	})
}

// OpenMoves lists the advice and the moves that are under way, of a cluster or of the [record.Fleet], oldest first.
func (s *Store) OpenMoves(ctx context.Context, cluster string) ([]record.Move, error) {
	rows, _ := s.pool.Query(ctx, `SELECT record FROM moves WHERE is_open AND ($1 = '' OR cluster = $1) ORDER BY sequence`, cluster)
	return pgx.CollectRows(rows, pgx.RowTo[record.Move])
}

// MovesSince lists those that are open or have changed since a moment, oldest first.
func (s *Store) MovesSince(ctx context.Context, since time.Time) ([]record.Move, error) {
	rows, _ := s.pool.Query(ctx, `SELECT record FROM moves WHERE is_open OR changed_at > $1 ORDER BY sequence`, since)
	return pgx.CollectRows(rows, pgx.RowTo[record.Move])
}

// MovesOfJob lists those that are open or have changed since a moment.
func (s *Store) MovesOfJob(ctx context.Context, cluster, job string, since time.Time) ([]record.Move, error) {
	rows, _ := s.pool.Query(ctx, `SELECT record FROM moves WHERE cluster = $1 AND job = $2 AND (is_open OR changed_at > $3)`, cluster, job, since)
	return pgx.CollectRows(rows, pgx.RowTo[record.Move])
}

// Moves lists those of a cluster, or of the [record.Fleet], and where the page ends.
func (s *Store) Moves(ctx context.Context, cluster string, page Page) ([]record.Move, int64, error) {
	return listRecords[record.Move](ctx, s, "moves", cluster, page)
}

// EndedMoves is [Store.Moves] for those that were approved and have ended, by when they ended.
func (s *Store) EndedMoves(ctx context.Context, cluster string, page Page) ([]record.Move, int64, error) {
	const ended = `(SELECT cluster, record, (extract(epoch FROM changed_at) * 1e6)::bigint AS sequence FROM moves WHERE NOT is_open) AS ended`
	return listRecords[record.Move](ctx, s, ended, cluster, page)
}

// Move returns one move, or [ErrNotFound].
func (s *Store) Move(ctx context.Context, id string) (move record.Move, err error) {
	key, err := uuid.Parse(id)
	if err != nil {
		return move, ErrNotFound
	}
	err = s.pool.QueryRow(ctx, `SELECT record FROM moves WHERE id = $1`, key.String()).Scan(&move)
	return move, found(err)
}
