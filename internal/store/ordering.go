package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"slotwise/internal/protocol"
	"slotwise/internal/record"
)

// Decider makes a decision from the stored state.
type Decider func(record.State) (record.Change, error)

// Decide is one short transaction under the locks of a cluster and its nodes: read the state, call decide, and
// write its change. For a request that was already decided it returns the stored answer.
func (s *Store) Decide(ctx context.Context, query record.Query, requestID string, decide Decider) (protocol.Answer, error) {
	var answer protocol.Answer
	err := s.lockedFor(ctx, query.Cluster, query.Nodes, func(tx transaction, reads *pgx.Batch) error {
		reads.Queue(`SELECT answer FROM decisions WHERE cluster = $1 AND request_id = $2`, query.Cluster, requestID).
			QueryRow(func(row pgx.Row) error { return optional(row.Scan(&answer)) })
		state, err := readState(ctx, tx, reads, query)
		if err != nil || answer.DecisionID != "" {
			return err
		}
		if state.ClusterState.Choices.Requests == 0 {
			if err := s.admit(ctx, tx, query.Cluster); err != nil {
				return err
			}
		}
		change, err := decide(state)
		if err != nil {
			return err
		}
		answer = change.Decision.Answer
		return commit(ctx, tx, writes(change))
	})
	if err == nil {
		s.committedAt.Store(time.Now().UnixNano())
	}
	return answer, err
}

// State reads what a decision would, with no lock.
func (s *Store) State(ctx context.Context, query record.Query) (record.State, error) {
	return readState(ctx, s.pool, &pgx.Batch{}, query)
}

// ClusterState returns [ErrNotFound] for a cluster whose hook has not called.
func (s *Store) ClusterState(ctx context.Context, cluster string) (record.ClusterState, error) {
	var state record.ClusterState
	const emptyIfCheckedIn = `SELECT '{}' FROM hooks WHERE cluster = $1 AND NOT EXISTS (` + selectClusterState + `)`
	err := s.pool.QueryRow(ctx, selectClusterState+` UNION ALL `+emptyIfCheckedIn, cluster).Scan(&state)
	return state, found(err)
}

const selectClusterState = `SELECT memory FROM clusters WHERE name = $1`

type batchSender interface {
	SendBatch(context.Context, *pgx.Batch) pgx.BatchResults
}

func readState(ctx context.Context, db batchSender, batch *pgx.Batch, query record.Query) (record.State, error) {
	state := record.State{Reservations: make([]record.Reservation, 0, 2*len(query.Nodes))}
	var current CurrentSettings
	queueSettings(batch, query.Cluster, &current)
	if !query.SkipClusterState {
		batch.Queue(selectClusterState, query.Cluster).
			QueryRow(func(row pgx.Row) error { return optional(row.Scan(&state.ClusterState)) })
	}
	if len(query.Nodes) > 0 {
		queueHeld(batch, query.Nodes, &state.Reservations)
		state.Benchmarks = queueBenchmarks(batch, query.Nodes)
	}
	if len(query.JobNames) > 0 {
		state.LearnedSlotCPU = queueLearned(batch, query.Cluster, query.JobNames)
	}
	state.Quarantines = queueQuarantines(batch)
	open := queueRecords[record.Move](batch, `moves WHERE is_open AND cluster = $1`, query.Cluster)
	backups := queueRecords[record.Straggler](batch, `stragglers WHERE is_open AND cluster = $1`, query.Cluster)
	err := db.SendBatch(ctx, batch).Close()
	state.Settings = current.Settings
	state.Backups = *backups
	for _, move := range *open {
		if move.State.IsWithTheHook() {
			state.Move = &move
		}
	}
	return state, err
}

func writes(change record.Change) *pgx.Batch {
	d := change.Decision
	batch := &pgx.Batch{}
	queueDecision(batch, d)
	var ended []int64
	for _, r := range change.Shrunk {
		if r.Slots == 0 {
			ended = append(ended, r.ID)
		} else {
			batch.Queue(`UPDATE reservations SET slots = $2 WHERE id = $1`, r.ID, r.Slots)
		}
	}
	if len(ended) > 0 {
		batch.Queue(`DELETE FROM reservations WHERE id = ANY($1)`, ended)
	}
	queueGrant(batch, d.DecisionID, d.Cluster, d.DecidedAt, change.ClusterState, change.Granted)
	return batch
}

func queueGrant(batch *pgx.Batch, id, cluster string, at time.Time, state record.ClusterState, granted []record.Reservation) {
	batch.Queue(`
		INSERT INTO clusters (name, memory, requested_at) VALUES ($1, $2, $3)
		ON CONFLICT (name) DO UPDATE SET memory = excluded.memory, requested_at = excluded.requested_at`,
		cluster, state, at)
	queueReservations(batch, id, cluster, at, granted)
}

// RecordOutcome notes the hook's report, and ends the reservations of an ordering that it did not
// apply. The lock makes a report wait for a decision that the hook gave up on.
func (s *Store) RecordOutcome(ctx context.Context, cluster string, outcome protocol.Outcome) error {
	if outcome.Applied {
		const update = `UPDATE decisions SET outcome = $3 WHERE cluster = $1 AND request_id = $2 RETURNING ` + withoutFlush
		return found(s.pool.QueryRow(ctx, update, cluster, outcome.RequestID, outcome).Scan(nil))
	}
	return s.locked(ctx, orderingLock, func(tx transaction, batch *pgx.Batch) error {
		batch.Queue(`
			WITH reported AS (UPDATE decisions SET outcome = $3 WHERE cluster = $1 AND request_id = $2 RETURNING id),
			     released AS (DELETE FROM reservations WHERE decision_id = (SELECT id FROM reported))
			SELECT FROM reported`, cluster, outcome.RequestID, outcome).
			QueryRow(func(row pgx.Row) error { return found(row.Scan()) })
		return commit(ctx, tx, batch)
	})
}
