package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"slotwise/internal/protocol"
	"slotwise/internal/record"
	"slotwise/slots"
)

// ErrOvertaken means that a write failed because another decision came between it and its read.
var ErrOvertaken = errors.New("another decision came first")

// Commit writes a decision with all that it changes, in one round trip and one transaction. It may return [ErrOvertaken].
func (s *Store) Commit(ctx context.Context, row DecisionRow, change record.Change, read record.State) error {
	batch := newBatch(byIndex)
	queueClusterState(batch, row.Cluster, row.DecidedAt, change.ClusterState, read.Version, change.IsOnKubernetes)
	batch.Queue(insertDecision+` VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)`, row.values()...)
	batch.Queue(`INSERT INTO evidence VALUES ($1, $2)`, row.DecisionID, row.evidence)
	queueShrunk(batch, change.Shrunk)
	queueGranted(batch, row.grant(), read.Reservations)
	return overtaken(s.pool.SendBatch(ctx, batch).Close())
}

// CommitLate writes a decision that was made without Postgres, with its reservations and without its credit. It allows for a
// row whose first write came through after all. A second decision on one request is stored as "request/decision".
func (s *Store) CommitLate(ctx context.Context, row DecisionRow) error {
	if row.DecisionID == "" {
		return s.RecordOutcome(ctx, row.Cluster, *row.Outcome)
	}
	batch := &pgx.Batch{}
	batch.Queue(insertDecision+`
		SELECT $1::uuid, $2::text, $3::text || CASE WHEN EXISTS (
			SELECT FROM decisions WHERE cluster = $2 AND request_id = $3 AND id <> $1) THEN '/' || $1::uuid ELSE '' END,
			$4, $5, $6, $7, $8, $9, $10, $11, $12
		ON CONFLICT (id) DO UPDATE SET answer = excluded.answer, outcome = coalesce(excluded.outcome, decisions.outcome)`, row.values()...)
	batch.Queue(`INSERT INTO evidence VALUES ($1, $2) ON CONFLICT DO NOTHING`, row.DecisionID, row.evidence)
	if row.Outcome != nil && !row.Outcome.Applied {
		batch.Queue(`UPDATE decisions SET was_dropped = true WHERE id = $1`, row.DecisionID)
		batch.Queue(`DELETE FROM reservations WHERE decision_id = $1`, row.DecisionID)
	} else if time.Since(row.DecidedAt) < slots.ReservationLifetime {
		outOfTurn := func(record.Reservation) *int64 { return nil }
		queueReservations(batch, row.grant(), outOfTurn)
	}
	return overtaken(s.sendForUpkeep(ctx, batch))
}

// queueClusterState fails the batch if the version has changed, as the column takes no NULL.
func queueClusterState(batch *pgx.Batch, cluster string, at time.Time, state record.ClusterState, readVersion int64, isOnKubernetes bool) {
	batch.Queue(`
		INSERT INTO clusters AS old (name, memory, requested_at, version, is_on_kubernetes) VALUES ($1, $2, $3, $4::bigint + 1, $5)
		ON CONFLICT (name) DO UPDATE SET memory = excluded.memory, requested_at = excluded.requested_at, is_on_kubernetes = $5,
			version = CASE WHEN old.version = $4 THEN excluded.version END`,
		cluster, state, at, readVersion, isOnKubernetes)
}

// overtaken turns the errors of a conflict into [ErrOvertaken].
func overtaken(err error) error {
	refusal, isPostgres := errors.AsType[*pgconn.PgError](err)
	if isPostgres && (refusal.ColumnName == "version" || refusal.ConstraintName == "reservations_in_turn" ||
		refusal.ConstraintName == "decisions_cluster_request_id_key" || hasCode(err, transactionRollback)) {
		return fmt.Errorf("%w: %s", ErrOvertaken, refusal.Message)
	}
	return err
}

// RecordOutcome notes the hook's report, and ends the reservations of an ordering that it did not apply.
func (s *Store) RecordOutcome(ctx context.Context, cluster string, outcome protocol.Outcome) error {
	return found(s.pool.QueryRow(ctx, `
		WITH reported AS (UPDATE decisions SET outcome = $3, was_dropped = NOT $4 WHERE cluster = $1 AND request_id = $2 RETURNING id),
		     released AS (DELETE FROM reservations WHERE decision_id = (SELECT id FROM reported) AND NOT $4)
		SELECT FROM reported`, cluster, outcome.RequestID, outcome, outcome.Applied).Scan())
}
