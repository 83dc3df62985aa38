package store

import (
	"context"

	"slotwise/internal/record"
)

// RecordDemands replaces what is stored of these vertices, except what other jobs that still run have stored.
func (s *Store) RecordDemands(ctx context.Context, job record.JobName, demands record.Demands, runningIDs []string) error {
	batch := newBatch(withoutFlush)
	for _, demand := range demands {
		batch.Queue(`
			WITH replaced AS (
				DELETE FROM vertex_demands WHERE cluster = $1 AND job = sha256($2) AND vertex = $3 AND run <> $4 AND run <> ALL($7))
			INSERT INTO vertex_demands (cluster, job, vertex, run, measured_at, record) VALUES ($1, sha256($2), $3, $4, $5, $6)
			ON CONFLICT (cluster, job, vertex, run) DO UPDATE SET measured_at = $5, record = $6`,
			job.Cluster, []byte(job.Name), demand.Vertex, demand.Job, demand.MeasuredAt, demand, runningIDs)
	}
	return s.pool.SendBatch(ctx, batch).Close()
}

const demandsOfWanted = `(SELECT json_agg(record ORDER BY measured_at DESC, vertex) FROM vertex_demands
	WHERE cluster = wanted.cluster AND job = sha256(wanted.name))`

// Demands are those of a name, whether or not such a job runs.
func (s *Store) Demands(ctx context.Context, job record.JobName) (demands record.Demands, err error) {
	const query = `SELECT ` + demandsOfWanted + ` FROM (SELECT $1::text AS cluster, $2::bytea AS name) AS wanted`
	err = s.pool.QueryRow(ctx, query, job.Cluster, []byte(job.Name)).Scan(&demands)
	return demands, err
}
