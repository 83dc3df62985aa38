package store

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"slotwise/internal/record"
	"slotwise/internal/settings"
)

// IsOutage tells a Postgres that can't work from one that refuses what it was given.
func IsOutage(err error) bool {
	var refusal *pgconn.PgError
	if errors.As(err, &refusal) {
		const badData, brokenConstraint, overALimit = "22", "23", "54"
		return !slices.Contains([]string{badData, brokenConstraint, overALimit}, refusal.Code[:2])
	}
	return err != nil && !errors.Is(err, ErrTooManyClusters) && !errors.Is(err, ErrNotFound)
}

// Answers reports whether Postgres answers a ping, or commits an ordering, within a time.
func (s *Store) Answers(within time.Duration) bool {
	began := time.Now()
	ping := s.probes.DoChan("", func() (any, error) {
		ctx, cancel := context.WithTimeout(context.Background(), max(within, 2*time.Second))
		defer cancel()
		return nil, s.probe.Ping(ctx)
	})
	select {
	case result := <-ping:
		return result.Err == nil || errors.As(result.Err, new(*pgconn.PgError))
	case <-time.After(within):
		return s.committedAt.Load() > began.UnixNano()
	}
}

// Rules are what operators have set, for all clusters.
type Rules struct {
	Quarantines record.Quarantines
	// overrides are by level.
	overrides map[string]settings.Overrides
}

// Settings are those in force for a cluster.
func (r Rules) Settings(cluster string) (settings.Settings, error) {
	inherited, err := settings.Defaults().With(r.overrides[Fleet])
	if err != nil {
		return inherited, err
	}
	return inherited.With(r.overrides[cluster])
}

// Rules reads them as they are now.
func (s *Store) Rules(ctx context.Context) (Rules, error) {
	batch := &pgx.Batch{}
	rules := Rules{Quarantines: queueQuarantines(batch), overrides: map[string]settings.Overrides{}}
	const latest = `SELECT max(version) FROM settings_versions GROUP BY cluster`
	batch.Queue(`SELECT cluster, overrides FROM settings_versions WHERE version IN (` + latest + `)`).Query(func(rows pgx.Rows) error {
		var level string
		var overrides settings.Overrides
		_, err := pgx.ForEachRow(rows, []any{&level, &overrides}, func() error {
			rules.overrides[level] = overrides
			overrides = nil
			return nil
		})
		return err
	})
	return rules, s.pool.SendBatch(ctx, batch).Close()
}

// StoreDegraded adds a decision that was made during an outage, with its reservations and without
// its credit. If the request has a decision already, that one stands and nothing is charged again.
func (s *Store) StoreDegraded(ctx context.Context, change record.Change) error {
	d := change.Decision
	return s.lockedFor(ctx, d.Cluster, nil, func(tx transaction, reads *pgx.Batch) error {
		var isStored bool
		// This decision may already be stored, if its commit succeeded but the reply was lost.
		reads.Queue(`UPDATE decisions SET answer = $2, outcome = coalesce($3, outcome) WHERE id = $1`, d.DecisionID, d.Answer, d.Outcome)
		reads.Queue(`SELECT EXISTS (SELECT FROM decisions WHERE cluster = $1 AND request_id = $2)`, d.Cluster, d.RequestID).
			QueryRow(func(row pgx.Row) error { return row.Scan(&isStored) })
		if err := tx.SendBatch(ctx, reads).Close(); err != nil || isStored {
			return err
		}
		writes := &pgx.Batch{}
		queueDecision(writes, d)
		if d.Outcome == nil || d.Outcome.Applied {
			queueReservations(writes, d.DecisionID, d.Cluster, d.DecidedAt, change.Granted)
		}
		return commit(ctx, tx, writes)
	})
}
