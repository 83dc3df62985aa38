package store

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"slotwise/internal/record"
	"slotwise/scoring"
)

// selectState is all of the state but its reservations. Most of its parts find nothing, and would cost
// several times as much as statements of their own.
const selectState = `
	SELECT coalesce(version, 0), coalesce(memory, '{}'), (SELECT version FROM rules_version),
		(SELECT answer FROM decisions WHERE cluster = $1 AND request_id = $2),
		to_json(ARRAY(SELECT record FROM moves WHERE is_open AND cluster = $1 AND state NOT IN ('proposed', 'blocked'))),
		(SELECT json_agg(record ORDER BY sequence) FROM stragglers WHERE is_open AND cluster = $1),
		ARRAY(SELECT ` + learnedSlotCPU + ` FROM (SELECT $1 AS cluster, unnest($3::bytea[]) AS name) AS wanted)
	FROM (SELECT) AS always LEFT JOIN clusters ON name = $1`

// State reads in one round trip, and locks nothing.
func (s *Store) State(ctx context.Context, query record.Query) (state record.State, err error) {
	jobNames := slices.Compact(slices.Sorted(slices.Values(query.JobNames)))
	names := make([][]byte, len(jobNames))
	for i, name := range jobNames {
		names[i] = []byte(name)
	}
	var underWay []record.Move
	var learned []pgtype.Float8
	batch := newBatch(byIndex)
	// The version is read before the reservations, so that it shows any decision that their read has missed.
	batch.Queue(selectState, query.Cluster, query.RequestID, names).QueryRow(func(row pgx.Row) error {
		return row.Scan(&state.Version, &state.ClusterState, &state.RulesVersion, &state.Answer, &underWay, &state.Backups, &learned)
	})
	if len(query.Nodes) > 0 {
		queueHeld(batch, query, &state.Reservations)
	}
	err = s.pool.SendBatch(ctx, batch).Close()
	for _, move := range underWay {
		if move.State.IsWithTheHook() {
			state.Move = &move
		}
	}
	state.LearnedSlotCPU = map[string]scoring.Cores{}
	for i, slotCPU := range learned {
		state.LearnedSlotCPU[jobNames[i]] = scoring.Cores(slotCPU.Float64)
	}
	return state, err
}
