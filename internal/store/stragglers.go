package store

import (
	"context"
	"hash/crc32"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"slotwise/internal/record"
)

// maxTasksCounted is the total at which a node's counts are halved, so that a repaired node can recover.
const maxTasksCounted = 1000

// stragglerLocks is the high half of an advisory lock's key. The low half stands for the cluster.
const stragglerLocks int64 = 0x736c6f73 << 32

// ChangeStragglers hands change a cluster's open records and those of some jobs, and stores the
// ones that it returns. Replicas take turns, so the limit on backups holds.
func (s *Store) ChangeStragglers(
	ctx context.Context,
	cluster string,
	jobs []string,
	change func([]record.Straggler) []record.Straggler,
) error {
	lock := stragglerLocks + int64(crc32.ChecksumIEEE([]byte(cluster)))
	return s.locked(ctx, lock, func(tx transaction, reads *pgx.Batch) error {
		stored := queueRecords[record.Straggler](reads, `stragglers WHERE cluster = $1 AND (is_open OR job = ANY($2))`, cluster, jobs)
		if err := tx.SendBatch(ctx, reads).Close(); err != nil {
			return err
		}
		writes := &pgx.Batch{}
		for _, r := range change(*stored) {
			writes.Queue(`
				INSERT INTO stragglers (id, cluster, job, is_open, decided_at, record, backup) VALUES ($1, $2, $3, $4, $5, $6, $7)
				ON CONFLICT (id) DO UPDATE SET is_open = $4, decided_at = $5, record = $6, backup = $7`,
				r.ID, cluster, r.Job, r.Backup.IsOpen(), r.DecidedAt, r, r.Backup)
		}
		return commit(ctx, tx, writes)
	})
}

// Stragglers lists those of a cluster, or of the [record.Fleet], and where the page ends.
func (s *Store) Stragglers(ctx context.Context, cluster string, page Page) ([]record.Straggler, int64, error) {
	return listRecords[record.Straggler](ctx, s, "stragglers", cluster, page)
}

// CountTasks adds to the nodes' histories, as one cluster sees them or as the whole [record.Fleet] does.
func (s *Store) CountTasks(ctx context.Context, cluster string, ended map[string]record.TaskHistory, now time.Time) error {
	batch := &pgx.Batch{}
	// In the order of their names, so that two replicas never lock rows in opposite orders.
	for _, node := range slices.Sorted(maps.Keys(ended)) {
		batch.Queue(`
			INSERT INTO node_tasks AS old (node, finished, failed, counted_at) VALUES ($1, $2, $3, $4)
			ON CONFLICT (node) DO UPDATE SET counted_at = $4,
				finished = $2 + (old.finished >> (old.finished + old.failed >= $5)::int),
				failed = $3 + (old.failed >> (old.finished + old.failed >= $5)::int)`,
			record.NodeKey(cluster, node), ended[node].Finished, ended[node].Failed, now, maxTasksCounted)
	}
	return s.pool.SendBatch(ctx, batch).Close()
}

// TaskHistories are by node. Each is the sum of the fleet's counts and the cluster's own.
func (s *Store) TaskHistories(ctx context.Context, cluster string, nodes []string) (map[string]record.TaskHistory, error) {
	nodeOf := map[string]string{}
	for _, node := range nodes {
		nodeOf[record.NodeKey(record.Fleet, node)] = node
		nodeOf[record.NodeKey(cluster, node)] = node
	}
	rows, _ := s.pool.Query(ctx, `SELECT node, finished, failed FROM node_tasks WHERE node = ANY($1)`, slices.Collect(maps.Keys(nodeOf)))
	histories := map[string]record.TaskHistory{}
	var key string
	var counted record.TaskHistory
	_, err := pgx.ForEachRow(rows, []any{&key, &counted.Finished, &counted.Failed}, func() error {
		sum := histories[nodeOf[key]]
		sum.Finished += counted.Finished
		sum.Failed += counted.Failed
		histories[nodeOf[key]] = sum
		return nil
	})
	return histories, err
}
