package store

import (
	"context"
	"time"

	"slotwise/internal/record"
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

// RecordSpeeds replaces learned speeds.
func (s *Store) RecordSpeeds(ctx context.Context, speeds record.Speeds) error {
	if len(speeds) == 0 {
		return nil
	}
	batch := newBatch(withoutFlush)
	for node, speed := range speeds {
		batch.Queue(`
			INSERT INTO node_speeds (node, measured_at, record, is_trusted) VALUES ($1, $2, $3, true)
			ON CONFLICT (node) DO UPDATE SET measured_at = $2, record = $3, is_trusted = true`,
			node, speed.MeasuredAt, speed)
	}
	return s.pool.SendBatch(ctx, batch).Close()
}
