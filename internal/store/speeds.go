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

// speedsOfSome are the two parts of [record.Speeds] for the nodes $5, with those of the namespace whose keys start with $7.
// A learned speed that is usual matters only beside a benchmark.
const speedsOfSome = `
	(SELECT json_object_agg(node, seconds) FROM node_benchmarks WHERE node = ANY($5)),
	(SELECT json_object_agg(node, record) FROM (
		SELECT node, record FROM node_speeds
		WHERE stands_out AND node = ANY($5 || ARRAY(SELECT $7::text || unnest($5::text[]) WHERE $7 <> ''))
		UNION ALL
		SELECT key, (SELECT record FROM node_speeds WHERE node = key AND NOT stands_out)
		FROM node_benchmarks AS calibrated, LATERAL (SELECT calibrated.node UNION SELECT $7 || calibrated.node) AS keys (key)
		WHERE node = ANY($5)) AS learned WHERE record IS NOT NULL)`

// Speeds reads those of all nodes. Unless withUsual is set, it leaves out the learned speeds that change no plan.
func (s *Store) Speeds(ctx context.Context, withUsual bool) (speeds record.Speeds, err error) {
	err = s.pool.QueryRow(ctx, `
		SELECT (SELECT json_object_agg(node, seconds) FROM node_benchmarks),
			(SELECT json_object_agg(node, record) FROM node_speeds 
			WHERE $1 OR stands_out OR substring(node FROM strpos(node, '/') + 1) IN (SELECT node FROM node_benchmarks))`,
		withUsual).Scan(&speeds.Benchmarks, &speeds.LearnedSpeeds)
	return speeds, err
}

// LearnedSpeed is nil if nothing was learned of the node.
func (s *Store) LearnedSpeed(ctx context.Context, node string) (speed *record.LearnedSpeed, err error) {
	err = s.pool.QueryRow(ctx, `SELECT record FROM node_speeds WHERE node = $1`, node).Scan(&speed)
	return speed, optional(err)
}

// RecordSpeeds replaces learned speeds, by their [record.SpeedKey].
func (s *Store) RecordSpeeds(ctx context.Context, speeds map[string]record.LearnedSpeed) error {
	if len(speeds) == 0 {
		return nil
	}
	batch := newBatch(withoutFlush)
	for node, speed := range speeds {
		batch.Queue(`
			INSERT INTO node_speeds VALUES ($1, $2, $3, $4) ON CONFLICT (node) DO UPDATE SET stands_out = $2, measured_at = $3, record = $4`,
			node, speed.At(speed.MeasuredAt) != 1, speed.MeasuredAt, speed)
	}
	return s.pool.SendBatch(ctx, batch).Close()
}
