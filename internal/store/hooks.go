package store

import (
	"context"
	"maps"
	"time"

	"github.com/jackc/pgx/v5"

	"slotwise/internal/protocol"
	"slotwise/internal/record"
)

// RecordCheckIn notes that a hook is alive, and what it said of its jobs. restAddress is its JobManager's, or "".
func (s *Store) RecordCheckIn(ctx context.Context, cluster, restAddress string, checkIn protocol.CheckIn, now time.Time) error {
	if err := s.admit(ctx, s.pool, cluster); err != nil {
		return err
	}
	jobs := map[string]protocol.Inspection{}
	for _, job := range checkIn.Jobs {
		jobs[job.ID] = job
	}
	_, err := s.pool.Exec(ctx, `
		INSERT INTO hooks (cluster, instance, seen_at, jobs, requests_with_no_free_slot, speculation_is_off, rest_address)
		VALUES ($1, $2, $3, $4, $5, $6, $7)
		ON CONFLICT (cluster, instance) DO UPDATE SET seen_at = excluded.seen_at, jobs = excluded.jobs, rest_address = excluded.rest_address,
			requests_with_no_free_slot = hooks.requests_with_no_free_slot + excluded.requests_with_no_free_slot
		RETURNING `+withoutFlush,
		cluster, checkIn.Instance, now, jobs, checkIn.RequestsWithNoFreeSlot, checkIn.SpeculationIsOff, restAddress)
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

// LastRESTAddress is that of the cluster's JobManager that checked in last. It is "" if none is alive.
func (s *Store) LastRESTAddress(ctx context.Context, cluster string, now time.Time) (address string, err error) {
	err = s.pool.QueryRow(ctx, `
		SELECT coalesce((SELECT rest_address FROM hooks WHERE cluster = $1 AND seen_at > $2 ORDER BY seen_at DESC LIMIT 1), '')`,
		cluster, now.Add(-record.HookSilence)).Scan(&address)
	return address, err
}

// ClustersWithLiveHooks are by name.
func (s *Store) ClustersWithLiveHooks(ctx context.Context, now time.Time) ([]string, error) {
	rows, _ := s.pool.Query(ctx, `SELECT DISTINCT cluster FROM hooks WHERE seen_at > $1 ORDER BY cluster`, now.Add(-record.HookSilence))
	return pgx.CollectRows(rows, pgx.RowTo[string])
}
