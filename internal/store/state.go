package store

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"slotwise/internal/record"
	"slotwise/internal/settings"
	"slotwise/scoring"
)

// State reads what a decision would.
func (s *Store) State(ctx context.Context, query record.Query) (record.State, error) {
	batch := newBatch(plannedOnce)
	state := s.queueState(batch, query)
	err := s.pool.SendBatch(ctx, batch).Close()
	return *state, err
}

// ClusterState returns [ErrNotFound] for a cluster whose hook has not called.
func (s *Store) ClusterState(ctx context.Context, cluster string) (record.ClusterState, error) {
	var state record.ClusterState
	const stored = `SELECT memory FROM clusters WHERE name = $1`
	const emptyIfCheckedIn = `SELECT '{}' FROM hooks WHERE cluster = $1 AND NOT EXISTS (` + stored + `)`
	err := s.pool.QueryRow(ctx, stored+` UNION ALL `+emptyIfCheckedIn, cluster).Scan(&state)
	return state, found(err)
}

// selectState is all of the state but its reservations. Most of its parts find nothing, and would cost
// several times as much as statements of their own. $2 and $3 are the version of the reader's copy.
const selectState = `
	SELECT coalesce(version, 0), requested_at, CASE WHEN (version, requested_at) <> ($2, $3) AND NOT $4 THEN memory END,
		(SELECT overrides FROM settings_versions WHERE cluster = '' ORDER BY version DESC LIMIT 1),
		(SELECT overrides FROM settings_versions WHERE cluster = $1 AND $1 <> '' ORDER BY version DESC LIMIT 1),
		` + allQuarantines + `,
		to_json(ARRAY(SELECT record FROM moves WHERE is_open AND cluster = $1 ORDER BY sequence)),
		(SELECT json_agg(record ORDER BY sequence) FROM stragglers WHERE is_open AND cluster = $1),
		` + speedsOfSome + `,
		ARRAY(SELECT ` + learnedSlotCPU + ` FROM (SELECT unnest($6::bytea[]) AS wanted) AS names)
	FROM (SELECT) AS always LEFT JOIN clusters ON name = $1`

// queueState fills in the state once the batch has been sent.
func (s *Store) queueState(batch *pgx.Batch, query record.Query) *record.State {
	state := &record.State{}
	query.JobNames = slices.Compact(slices.Sorted(slices.Values(query.JobNames)))
	names := make([][]byte, len(query.JobNames))
	for i, name := range query.JobNames {
		names[i] = []byte(name)
	}
	// The version is read before the reservations, so that it shows any decision that their read has missed.
	batch.Queue(selectState, query.Cluster, query.Copy.Version, query.Copy.WrittenAt, query.SkipClusterState,
		query.Nodes, names, record.SpeedKey(s.Names.Ref(query.Cluster).Namespace, "")).
		QueryRow(func(row pgx.Row) error { return s.scanState(row, query, state) })
	if len(query.Nodes) > 0 {
		queueHeld(batch, query, &state.Reservations)
	}
	return state
}

func (s *Store) scanState(row pgx.Row, query record.Query, state *record.State) error {
	var writtenAt *time.Time
	var changed *record.ClusterState
	var ofTheFleet, ofTheCluster settings.Overrides
	var open []record.Move
	var learned []pgtype.Float8
	err := row.Scan(&state.Version, &writtenAt, &changed, &ofTheFleet, &ofTheCluster,
		&state.Quarantines, &open, &state.Backups, &state.Benchmarks, &state.LearnedSpeeds, &learned)
	if err != nil {
		return err
	}
	if writtenAt != nil {
		state.WrittenAt = *writtenAt
		state.ClusterState = *cmp.Or(changed, &query.Copy.ClusterState)
	}
	for _, move := range open {
		if move.State.IsWithTheHook() {
			state.Move = &move
		}
	}
	state.LearnedSlotCPU = map[string]scoring.Cores{}
	for i, slotCPU := range learned {
		if name := query.JobNames[i]; slotCPU.Valid && name != "" {
			state.LearnedSlotCPU[name] = scoring.Cores(slotCPU.Float64)
		}
	}
	state.Settings, err = withStored(s.Defaults, ofTheFleet, ofTheCluster)
	return err
}
