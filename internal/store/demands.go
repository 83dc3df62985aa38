package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"slotwise/internal/record"
)

// RecordDemands replaces what is stored of these vertices. A job goes by its name, as a new deployment has a new id.
func (s *Store) RecordDemands(ctx context.Context, cluster, jobName string, demands []record.VertexDemand) error {
	batch := newBatch(withoutFlush)
	for _, demand := range demands {
		batch.Queue(`
			INSERT INTO vertex_demands VALUES ($1, sha256($2), $3, $4, $5)
			ON CONFLICT (cluster, job, vertex) DO UPDATE SET measured_at = $4, record = $5`,
			cluster, []byte(jobName), demand.Vertex, demand.MeasuredAt, demand)
	}
	return s.pool.SendBatch(ctx, batch).Close()
}

// Demands lists the vertices that jobs of this name have had, newest first.
func (s *Store) Demands(ctx context.Context, cluster, jobName string) ([]record.VertexDemand, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT record FROM vertex_demands WHERE cluster = $1 AND job = sha256($2) ORDER BY measured_at DESC, vertex`, cluster, []byte(jobName))
	return pgx.CollectRows(rows, pgx.RowTo[record.VertexDemand])
}
