package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"slotwise/internal/protocol"
	"slotwise/internal/record"
)

// Ordering is a decision that is to be made.
type Ordering struct {
	Query     record.Query
	RequestID string
	// Patience is how long to wait for Postgres in all.
	Patience time.Duration
	// WhileReading is called once, during the first read. It may be nil.
	WhileReading func()
	Decide       func(record.State) (record.Change, error)
}

// Decide reads the state in one round trip, has the ordering decide, and writes its change in another.
// Nothing is locked in between. If another decision got in first, it starts again. For a request that
// was already decided it returns the stored answer.
func (s *Store) Decide(ctx context.Context, o Ordering) (protocol.Answer, error) {
	query := o.Query
	trips := &trips{pool: s.pools.orderings, patience: o.Patience, meanwhile: o.WhileReading}
	for {
		var stored protocol.Answer
		reads := s.newOrderingBatch()
		state := s.queueState(reads, query)
		reads.Queue(`SELECT answer FROM decisions WHERE cluster = $1 AND request_id = $2`, query.Cluster, o.RequestID).
			QueryRow(func(row pgx.Row) error { return optional(row.Scan(&stored)) })
		if err := trips.send(ctx, reads); err != nil {
			return protocol.Answer{}, err
		}
		if stored.DecisionID != "" {
			return stored, nil
		}
		change, err := o.Decide(*state)
		if err != nil {
			return protocol.Answer{}, err
		}
		row := rowOf(change.Decision)
		switch err := trips.send(ctx, s.writesOf(row, change, state)); {
		case err == nil:
			s.journal.add(s.Names.Owner(row.Cluster), row, change, true)
			return change.Decision.Answer, nil
		case !isOvertaken(err):
			return protocol.Answer{}, err
		}
	}
}

// forOrderings does not wait for the disk, since the journal keeps a decision until it is safe.
const forOrderings = plannedOnce + `, ` + impatient + `, ` + withoutFlush

func (s *Store) newOrderingBatch() *pgx.Batch {
	if s.pools.areShared {
		return newBatch(forOrderings)
	}
	return &pgx.Batch{}
}

func (s *Store) writesOf(row decisionRow, change record.Change, read *record.State) *pgx.Batch {
	d := change.Decision
	batch := s.newOrderingBatch()
	queueClusterState(batch, d.Cluster, d.DecidedAt, change.ClusterState, read.Version, change.IsOnKubernetes)
	batch.Queue(insertDecision+` VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)`, row.values()...)
	queueShrunk(batch, change.Shrunk)
	queueGranted(batch, grant{d.DecisionID, d.Cluster, d.DecidedAt, change.Granted}, read.Reservations)
	return batch
}

// queueClusterState fails the batch if the version has changed, as the column takes no NULL.
func queueClusterState(batch *pgx.Batch, cluster string, at time.Time, state record.ClusterState, readVersion int64, isOnKubernetes bool) {
	batch.Queue(`
		INSERT INTO clusters AS old (name, memory, requested_at, version, is_on_kubernetes) VALUES ($1, $2, $3, $4::bigint + 1, $5)
		ON CONFLICT (name) DO UPDATE SET memory = excluded.memory, requested_at = excluded.requested_at, is_on_kubernetes = $5,
			version = CASE WHEN old.version = $4 THEN excluded.version END`,
		cluster, state, at, readVersion, isOnKubernetes)
}

// isOvertaken reports whether a write failed because another decision came between it and its read.
func isOvertaken(err error) bool {
	refusal, isPostgres := errors.AsType[*pgconn.PgError](err)
	return isPostgres && (refusal.ColumnName == "version" || refusal.ConstraintName == "reservations_in_turn" ||
		refusal.ConstraintName == "decisions_cluster_request_id_key" || hasCode(err, transactionRollback))
}

// Recall returns the answer that this replica has lately given to a request. It never waits for Postgres.
func (s *Store) Recall(cluster, requestID string) (answer protocol.Answer, isKnown bool) {
	return s.journal.recall(requestKey{cluster, requestID})
}

// KeepDegraded takes a decision that was made without Postgres. It is stored later, with its
// reservations and without its credit.
func (s *Store) KeepDegraded(change record.Change) {
	s.journal.add(s.Names.Owner(change.Decision.Cluster), rowOf(change.Decision), change, false)
}

// RecordOutcome notes the hook's report, and ends the reservations of an ordering that it did not apply.
func (s *Store) RecordOutcome(ctx context.Context, cluster string, outcome protocol.Outcome) error {
	if s.journal.report(requestKey{cluster, outcome.RequestID}, outcome) {
		if !outcome.Applied {
			s.flushForReader(ctx)
		}
		return nil
	}
	// Another replica has made the decision, or this one did long ago.
	return found(s.pool.QueryRow(ctx, `
		WITH reported AS (UPDATE decisions SET outcome = $3 WHERE cluster = $1 AND request_id = $2 RETURNING id),
		     released AS (DELETE FROM reservations WHERE decision_id = (SELECT id FROM reported) AND NOT $4)
		SELECT FROM reported`, cluster, outcome.RequestID, outcome, outcome.Applied).Scan())
}
