package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"slotwise/internal/record"
)

// A long run follows its latest samples, since a streaming job's load changes.
const maxSamplesAveraged = 40

// RecordJobSamples folds one reading of each job into its run. A reading that is already in, by
// this replica or another, is skipped.
func (s *Store) RecordJobSamples(ctx context.Context, cluster string, samples []record.JobRun) error {
	if len(samples) == 0 {
		return nil
	}
	batch := newBatch(withoutFlush)
	for _, run := range samples {
		// An upsert would use up a sequence number each time, and retention counts by them.
		batch.Queue(`
			WITH updated AS (
				UPDATE job_runs SET read_at = $5, slots = greatest(slots, $6), samples = least(samples + 1, $8),
				                    slot_cpu = slot_cpu + ($7 - slot_cpu) / least(samples + 1, $8)
				WHERE cluster = $1 AND id = $2 AND read_at < $5)
			INSERT INTO job_runs (cluster, id, name, began_at, read_at, slots, slot_cpu, samples)
			SELECT $1, $2, $3, $4, $5, $6, $7, 1 WHERE NOT EXISTS (SELECT FROM job_runs WHERE cluster = $1 AND id = $2)
			ON CONFLICT DO NOTHING`,
			cluster, run.ID, []byte(run.Name), run.BeganAt, run.ReadAt, run.Slots, run.SlotCPU, maxSamplesAveraged)
	}
	return s.pool.SendBatch(ctx, batch).Close()
}

// JobRuns lists a cluster's runs, and where the page ends.
func (s *Store) JobRuns(ctx context.Context, cluster string, page Page) (runs []record.JobRun, cursor int64, err error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT id, name, began_at, read_at, slots, slot_cpu, sequence FROM job_runs
		WHERE cluster = $1 AND sequence < $2 ORDER BY sequence DESC LIMIT $3`, cluster, page.before(), page.Limit)
	runs, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (record.JobRun, error) {
		var run record.JobRun
		var name []byte
		err := row.Scan(&run.ID, &name, &run.BeganAt, &run.ReadAt, &run.Slots, &run.SlotCPU, &cursor)
		run.Name = string(name)
		return run, err
	})
	return runs, cursor, err
}

// learnedSlotCPU is the mean slot CPU of the last three runs with the cluster and the name of the row wanted.
const learnedSlotCPU = `(SELECT avg(slot_cpu) FROM (
	SELECT slot_cpu FROM job_runs WHERE cluster = wanted.cluster AND sha256(name) = sha256(wanted.name) AND wanted.name <> ''
	ORDER BY sequence DESC LIMIT 3) AS latest)`
