package store

import (
	"context"
	"maps"
	"time"

	"github.com/jackc/pgx/v5"

	"slotwise/internal/protocol"
	"slotwise/internal/record"
)

// RecordCheckIn notes that a hook is alive, and what it said of its jobs.
func (s *Store) RecordCheckIn(ctx context.Context, cluster string, checkIn protocol.CheckIn, now time.Time) error {
	if err := s.admit(ctx, s.pool, cluster); err != nil {
		return err
	}
	jobs := map[string]protocol.Inspection{}
	for _, job := range checkIn.Jobs {
		jobs[job.ID] = job
	}
	_, err := s.pool.Exec(ctx, `
		INSERT INTO hooks (cluster, instance, seen_at, jobs, requests_with_no_free_slot, speculation_is_off)
		VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (cluster, instance) DO UPDATE SET seen_at = excluded.seen_at, jobs = excluded.jobs,
			requests_with_no_free_slot = hooks.requests_with_no_free_slot + excluded.requests_with_no_free_slot
		RETURNING `+withoutFlush,
		cluster, checkIn.Instance, now, jobs, checkIn.RequestsWithNoFreeSlot, checkIn.SpeculationIsOff)
	return err
}

// Hook is empty for a cluster whose hook has not checked in.
func (s *Store) Hook(ctx context.Context, cluster string, now time.Time) (record.Hook, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT seen_at, speculation_is_off, jobs, requests_with_no_free_slot FROM hooks WHERE cluster = $1 ORDER BY seen_at`, cluster)
	hook := record.Hook{Jobs: map[string]protocol.Inspection{}}
	var one record.Hook
	_, err := pgx.ForEachRow(rows, []any{&hook.SeenAt, &hook.SpeculationIsOff, &one.Jobs, &one.RequestsWithNoFreeSlot}, func() error {
		if record.IsAlive(hook.SeenAt, now) {
			maps.Copy(hook.Jobs, one.Jobs)
		}
		hook.RequestsWithNoFreeSlot += one.RequestsWithNoFreeSlot
		one = record.Hook{}
		return nil
	})
	return hook, err
}
