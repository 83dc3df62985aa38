package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"slotwise/internal/decision"
	"slotwise/internal/moves"
)

// Question names what a decision needs to read.
type Question struct {
	Cluster string
	// Nodes are those whose reservations and benchmarks matter.
	Nodes    []string
	JobNames []string
	// SkipMemory spares a reader that has no use for it the largest part of the state.
	SkipMemory bool
}

// Decide is one short transaction under the locks of a cluster and its nodes: read the state, call decide, and
// write its change. For a request that was already decided it returns the stored answer.
func (s *Store) Decide(ctx context.Context, question Question, requestID string, decide func(decision.State) (decision.Change, error)) (decision.Answer, error) {
	var answer decision.Answer
	err := s.lockedFor(ctx, question.Cluster, question.Nodes, func(tx transaction, reads *pgx.Batch) error {
		reads.Queue(`SELECT answer FROM decisions WHERE cluster = $1 AND request_id = $2`, question.Cluster, requestID).
			QueryRow(func(row pgx.Row) error { return optional(row.Scan(&answer)) })
		state, err := readState(ctx, tx, reads, question)
		if err != nil || answer.DecisionID != "" {
			return err
		}
		if state.Memory.Choices.Requests == 0 {
			if err := s.admit(ctx, tx, question.Cluster); err != nil {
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
func (s *Store) State(ctx context.Context, question Question) (decision.State, error) {
	return readState(ctx, s.pool, &pgx.Batch{}, question)
}

// Memory returns [ErrNotFound] for a cluster whose hook has not called.
func (s *Store) Memory(ctx context.Context, cluster string) (decision.Memory, error) {
	var memory decision.Memory
	err := s.pool.QueryRow(ctx, selectMemory+` UNION ALL SELECT '{}' FROM hooks WHERE cluster = $1 AND NOT EXISTS (`+selectMemory+`)`, cluster).Scan(&memory)
	return memory, found(err)
}

const selectMemory = `SELECT memory FROM clusters WHERE name = $1`

type batchSender interface {
	SendBatch(context.Context, *pgx.Batch) pgx.BatchResults
}

func readState(ctx context.Context, db batchSender, batch *pgx.Batch, question Question) (decision.State, error) {
	state := decision.State{Reservations: make([]decision.Reservation, 0, 2*len(question.Nodes))}
	var current CurrentSettings
	queueSettings(batch, question.Cluster, &current)
	if !question.SkipMemory {
		batch.Queue(selectMemory, question.Cluster).QueryRow(func(row pgx.Row) error { return optional(row.Scan(&state.Memory)) })
	}
	if len(question.Nodes) > 0 {
		queueHeld(batch, question.Nodes, &state.Reservations)
		state.Benchmarks = queueBenchmarks(batch, question.Nodes)
	}
	if len(question.JobNames) > 0 {
		state.LearnedSlotCPU = queueLearned(batch, question.Cluster, question.JobNames)
	}
	state.Quarantines = queueQuarantines(batch)
	open := queueRecords[moves.Move](batch, `moves WHERE is_open AND cluster = $1`, question.Cluster)
	backups := queueRecords[decision.Straggler](batch, `stragglers WHERE is_open AND cluster = $1`, question.Cluster)
	err := db.SendBatch(ctx, batch).Close()
	state.Settings, state.Backups = current.Settings, *backups
	for _, move := range *open {
		if move.State.IsWithTheHook() {
			state.Move = &move
		}
	}
	return state, err
}

func writes(change decision.Change) *pgx.Batch {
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
	queueGrant(batch, d.DecisionID, d.Cluster, d.DecidedAt, change.Memory, change.Granted)
	return batch
}

func queueGrant(batch *pgx.Batch, id, cluster string, at time.Time, memory decision.Memory, granted []decision.Reservation) {
	batch.Queue(`
		INSERT INTO clusters (name, memory, requested_at) VALUES ($1, $2, $3)
		ON CONFLICT (name) DO UPDATE SET memory = excluded.memory, requested_at = excluded.requested_at`,
		cluster, memory, at)
	queueReservations(batch, id, cluster, at, granted)
}

// RecordOutcome notes the hook's report, and ends the reservations of an ordering that it did not
// apply. The lock makes a report wait for a decision that the hook gave up on.
func (s *Store) RecordOutcome(ctx context.Context, cluster string, outcome decision.Outcome) error {
	if outcome.Applied {
		return found(s.pool.QueryRow(ctx, `UPDATE decisions SET outcome = $3 WHERE cluster = $1 AND request_id = $2 RETURNING `+withoutFlush, cluster, outcome.RequestID, outcome).Scan(nil))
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
