package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"slotwise/internal/record"
	"slotwise/scoring"
)

// RecordScores skips a node and moment that another replica has recorded.
func (s *Store) RecordScores(ctx context.Context, scores []record.NodeScore) error {
	// One statement, as a fleet has thousands of nodes.
	columns := make([][]any, 13)
	for _, n := range scores {
		var cpu, memory any
		if n.Usage != nil {
			cpu, memory = float64(n.Usage.CPU), int64(n.Usage.Memory)
		}
		row := []any{
			n.Node,
			n.RecordedAt,
			string(n.State),
			n.C,
			n.M,
			n.P,
			float64(n.Allocatable.CPU),
			int64(n.Allocatable.Memory),
			cpu,
			memory,
			float64(n.TaskManagerCPU),
			n.IsDetail,
			n.IsFlinkUnread,
		}
		for i, value := range row {
			columns[i] = append(columns[i], value)
		}
	}
	arguments := make([]any, len(columns))
	for i := range columns {
		arguments[i] = columns[i]
	}
	_, err := s.pool.Exec(ctx, `
		INSERT INTO node_scores (node, recorded_at, state, cpu_share, memory_share, score,
			allocatable_cpu, allocatable_memory, used_cpu, used_memory, task_manager_cpu, is_detail, is_flink_unread)
		SELECT * FROM unnest($1::text[], $2::timestamptz[], $3::text[], $4::float8[], $5::float8[], $6::float8[],
			$7::float8[], $8::bigint[], $9::float8[], $10::bigint[], $11::float8[], $12::boolean[], $13::boolean[])
		ON CONFLICT DO NOTHING`, arguments...)
	return err
}

// ScoreHistory lists a node's scores between two moments, newest first.
func (s *Store) ScoreHistory(ctx context.Context, node string, since, before time.Time, limit int) ([]record.NodeScore, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT recorded_at, state, cpu_share, memory_share, score, allocatable_cpu, allocatable_memory,
			used_cpu, used_memory, task_manager_cpu, is_flink_unread
		FROM node_scores WHERE node = $1 AND recorded_at < $2 AND recorded_at >= $4 ORDER BY recorded_at DESC LIMIT $3`,
		node, before, limit, since)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (record.NodeScore, error) {
		n := record.NodeScore{Node: node}
		var cpu *scoring.Cores
		var memory *scoring.Bytes
		err := row.Scan(&n.RecordedAt, &n.State, &n.C, &n.M, &n.P, &n.Allocatable.CPU, &n.Allocatable.Memory,
			&cpu, &memory, &n.TaskManagerCPU, &n.IsFlinkUnread)
		if cpu != nil && memory != nil {
			n.Usage = &scoring.Resources{CPU: *cpu, Memory: *memory}
		}
		return n, err
	})
}

// LastScoredAt is nil if no score is stored.
func (s *Store) LastScoredAt(ctx context.Context) (at *time.Time, err error) {
	err = s.pool.QueryRow(ctx, `SELECT max(recorded_at) FROM node_scores`).Scan(&at)
	return at, err
}
