package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"slotwise/internal/record"
)

// CommitSteering is [Store.Commit] for a new pod.
func (s *Store) CommitSteering(ctx context.Context, steered record.Steered, read record.State) error {
	steering, promise := steered.Steering, steered.Steering
	promise.Nodes, promise.Preferred, promise.Avoided = nil, nil, nil
	batch := newBatch(byIndex + `, ` + impatient)
	queueClusterState(batch, steering.Cluster, steering.DecidedAt, steered.ClusterState, read.Version, true)
	batch.Queue(`INSERT INTO steerings (id, cluster, decided_at, asked_node, record, promise) VALUES ($1, $2, $3, $4, $5, $6)`,
		steering.ID, steering.Cluster, steering.DecidedAt, steering.AskedNode, steering, promise)
	queueGranted(batch, grant{steering.ID, steering.Cluster, steering.DecidedAt, steered.Granted}, read.Reservations)
	return overtaken(s.pool.SendBatch(ctx, batch).Close())
}

// selectPromises leaves out the nodes that each steering weighed, which are most of its record.
const selectPromises = `SELECT coalesce(promise, record), got_node, sequence FROM steerings`

// UnplacedSteerings lists a cluster's since a moment whose pods have no node yet.
func (s *Store) UnplacedSteerings(ctx context.Context, cluster string, since time.Time) ([]record.Steering, error) {
	rows, _ := s.pool.Query(ctx, selectPromises+` WHERE decided_at > $1 AND got_node = '' AND cluster = $2`, since, cluster)
	steerings, _, err := collectSteerings(rows)
	return steerings, err
}

func collectSteerings(rows pgx.Rows) (steerings []record.Steering, cursor int64, err error) {
	steerings, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (steering record.Steering, err error) {
		err = row.Scan(&steering, &steering.GotNode, &cursor)
		return steering, err
	})
	return steerings, cursor, err
}

// Steerings lists those of a cluster, or of the [record.Fleet], and where the page ends.
func (s *Store) Steerings(ctx context.Context, cluster string, page Page) ([]record.Steering, int64, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT record, got_node, sequence FROM steerings WHERE ($1 = '' OR cluster = $1) AND sequence < $2 ORDER BY sequence DESC LIMIT $3`,
		cluster, page.before(), page.Limit)
	return collectSteerings(rows)
}

// OpenSteerings lists those since a moment whose pods have no node yet, or still have a reservation.
func (s *Store) OpenSteerings(ctx context.Context, since time.Time) ([]record.Steering, error) {
	rows, _ := s.pool.Query(ctx, selectPromises+`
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
