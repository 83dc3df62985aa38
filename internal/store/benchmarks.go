package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// RecordBenchmark replaces a node's benchmark time.
func (s *Store) RecordBenchmark(ctx context.Context, node string, seconds float64, at time.Time) error {
	_, err := s.pool.Exec(ctx, `
		INSERT INTO node_benchmarks (node, seconds, measured_at) VALUES ($1, $2, $3)
		ON CONFLICT (node) DO UPDATE SET seconds = excluded.seconds, measured_at = excluded.measured_at`, node, seconds, at)
	return err
}

// ForgetBenchmark does nothing for a node that has none.
func (s *Store) ForgetBenchmark(ctx context.Context, node string) error {
	_, err := s.pool.Exec(ctx, `DELETE FROM node_benchmarks WHERE node = $1`, node)
	return err
}

func queueBenchmarks(batch *pgx.Batch, nodes []string) map[string]float64 {
	benchmarks := map[string]float64{}
	batch.Queue(`SELECT node, seconds FROM node_benchmarks WHERE node = ANY($1)`, nodes).Query(func(rows pgx.Rows) error {
		var node string
		var seconds float64
		_, err := pgx.ForEachRow(rows, []any{&node, &seconds}, func() error {
			benchmarks[node] = seconds
			return nil
		})
		return err
	})
	return benchmarks
}
