package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"slotwise/internal/record"
)

// PodDecider chooses a node for a pod, from the stored state and the steerings whose pods have no node yet.
type PodDecider func(state record.State, unplaced []record.Steering) (record.Steered, error)

// Steer is [Store.Decide] for a new pod. steer also gets the cluster's steerings since a moment whose pods
// have no node yet. A dry run writes nothing.
func (s *Store) Steer(
	ctx context.Context,
	query record.Query,
	since time.Time,
	dryRun bool,
	steer PodDecider,
) (record.Steering, error) {
	endTurn, err := s.TakeTurn(ctx, "pods of "+query.Cluster)
	if err != nil {
		return record.Steering{}, err
	}
	defer endTurn()
	for {
		var unplaced []record.Steering
		reads := newBatch(plannedOnce)
		state := s.queueState(reads, query)
		reads.Queue(selectSteerings+` WHERE decided_at > $1 AND got_node = '' AND cluster = $2`, since, query.Cluster).Query(func(rows pgx.Rows) (err error) {
			unplaced, _, err = collectSteerings(rows)
			return err
		})
		if err := s.pool.SendBatch(ctx, reads).Close(); err != nil {
			return record.Steering{}, err
		}
		steered, err := steer(*state, unplaced)
		if err != nil || dryRun {
			return steered.Steering, err
		}
		steering := steered.Steering
		writes := newBatch(plannedOnce + `, ` + impatient)
		queueClusterState(writes, steering.Cluster, steering.DecidedAt, steered.ClusterState, state.Version, true)
		writes.Queue(`INSERT INTO steerings (id, cluster, decided_at, record) VALUES ($1, $2, $3, $4)`,
			steering.ID, steering.Cluster, steering.DecidedAt, steering)
		queueGranted(writes, grant{steering.ID, steering.Cluster, steering.DecidedAt, steered.Granted}, state.Reservations)
		if err := s.pool.SendBatch(ctx, writes).Close(); !isOvertaken(err) {
			return steering, err
		}
	}
}

const selectSteerings = `SELECT record, got_node, sequence FROM steerings`

func collectSteerings(rows pgx.Rows) (steerings []record.Steering, cursor int64, err error) {
	steerings, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (steering record.Steering, err error) {
		err = row.Scan(&steering, &steering.GotNode, &cursor)
		return steering, err
	})
	return steerings, cursor, err
}

// Steerings lists those of a cluster, or of the [Fleet], and where the page ends.
func (s *Store) Steerings(ctx context.Context, cluster string, page Page) ([]record.Steering, int64, error) {
	rows, _ := s.pool.Query(ctx, selectSteerings+` WHERE ($1 = '' OR cluster = $1) AND sequence < $2 ORDER BY sequence DESC LIMIT $3`,
		pgx.QueryExecModeCacheDescribe, cluster, page.before(), page.Limit)
	return collectSteerings(rows)
}

// OpenSteerings lists those since a moment whose pods have no node yet, or still have a reservation.
func (s *Store) OpenSteerings(ctx context.Context, since time.Time) ([]record.Steering, error) {
	rows, _ := s.pool.Query(ctx, selectSteerings+`
		WHERE decided_at > $1 AND (got_node = '' OR EXISTS (SELECT FROM reservations WHERE decision_id = steerings.id))`, since)
	steerings, _, err := collectSteerings(rows)
	return steerings, err
}

// RecordPodPlaced notes the node that a steered pod got, and takes its reservation there.
func (s *Store) RecordPodPlaced(ctx context.Context, id, pod, node string) error {
	_, err := s.pool.Exec(ctx, `
		WITH placed AS (UPDATE steerings SET got_node = $3 WHERE id = $1)
		UPDATE reservations SET task_manager = $2, node = $3, follows = NULL WHERE decision_id = $1`, id, pod, node)
	return err
}

// RecordPodGone ends a steered pod's reservation.
func (s *Store) RecordPodGone(ctx context.Context, id string) error {
	_, err := s.pool.Exec(ctx, `DELETE FROM reservations WHERE decision_id = $1`, id)
	return err
}
