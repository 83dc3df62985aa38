package store

import (
	"context"
	"maps"
	"net"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"slotwise/internal/protocol"
	"slotwise/internal/record"
)

// hookRunsKept bounds the rows of a JobManager that crashes in a loop.
const hookRunsKept = 20

// RecordCheckIn notes that a hook is alive, and what it said of its jobs.
func (s *Store) RecordCheckIn(ctx context.Context, caller record.Caller, checkIn protocol.CheckIn, now time.Time) error {
	jobs := map[string]protocol.Inspection{}
	for _, job := range checkIn.Jobs {
		jobs[job.ID] = job
	}
	// Only the port is the hook's word, so that no hook can send the service to another host.
	restAddress := ""
	if checkIn.RESTPort > 0 {
		restAddress = net.JoinHostPort(caller.Host, strconv.Itoa(checkIn.RESTPort))
	}
	_, err := s.pool.Exec(ctx, `
		WITH forgotten AS (
			DELETE FROM hooks WHERE ctid = ANY(ARRAY(
				SELECT ctid FROM hooks WHERE cluster = $1 AND instance <> $2 ORDER BY seen_at DESC OFFSET $9)))
		INSERT INTO hooks (cluster, instance, seen_at, jobs, requests_with_no_free_slot, speculation_is_off, rest_address, is_on_kubernetes, checkpointing)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $10)
		ON CONFLICT (cluster, instance) DO UPDATE SET seen_at = $3, jobs = $4, rest_address = $7, is_on_kubernetes = $8, checkpointing = $10,
			requests_with_no_free_slot = hooks.requests_with_no_free_slot + $5
		RETURNING `+withoutFlush,
		caller.Cluster, checkIn.Instance, now, jobs, checkIn.RequestsWithNoFreeSlot, checkIn.SpeculationIsOff, restAddress,
		caller.IsOnKubernetes, hookRunsKept-1, checkIn.Checkpointing)
	return err
}

// Hook is empty for a cluster whose hook has not checked in.
func (s *Store) Hook(ctx context.Context, cluster string, now time.Time) (record.Hook, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT seen_at, speculation_is_off, CASE WHEN seen_at > $2 THEN jobs END, requests_with_no_free_slot
		FROM hooks WHERE cluster = $1 ORDER BY seen_at`, cluster, now.Add(-record.HookSilence))
	hook := record.Hook{Jobs: map[string]protocol.Inspection{}}
	var one record.Hook
	_, err := pgx.ForEachRow(rows, []any{&hook.SeenAt, &hook.SpeculationIsOff, &one.Jobs, &one.RequestsWithNoFreeSlot}, func() error {
		maps.Copy(hook.Jobs, one.Jobs)
		hook.RequestsWithNoFreeSlot += one.RequestsWithNoFreeSlot
		one = record.Hook{}
		return nil
	})
	return hook, err
}

// CheckpointingJobs has, by cluster, the ids of the jobs of which a hook that was seen since a moment can take a checkpoint.
func (s *Store) CheckpointingJobs(ctx context.Context, seenSince time.Time) (map[string][]string, error) {
	rows, _ := s.pool.Query(ctx, `SELECT cluster, checkpointing FROM hooks WHERE seen_at > $1 AND checkpointing IS NOT NULL`, seenSince)
	byCluster := map[string][]string{}
	var cluster string
	var jobs []string
	_, err := pgx.ForEachRow(rows, []any{&cluster, &jobs}, func() error {
		byCluster[cluster] = append(byCluster[cluster], jobs...)
		return nil
	})
	return byCluster, err
}

// LastRESTAddress is that of the cluster's JobManager that checked in last. It is "" if none is alive.
func (s *Store) LastRESTAddress(ctx context.Context, cluster string, now time.Time) (address string, err error) {
	err = s.pool.QueryRow(ctx, `
		SELECT coalesce((SELECT rest_address FROM hooks WHERE cluster = $1 AND seen_at > $2 ORDER BY seen_at DESC LIMIT 1), '')`,
		cluster, now.Add(-record.HookSilence)).Scan(&address)
	return address, err
}

// LiveHook is a JobManager that checks in. Its address is empty if it does not tell its port.
type LiveHook struct{ Cluster, RESTAddress string }

// LiveHooksOutsideKubernetes are in the order of their clusters.
func (s *Store) LiveHooksOutsideKubernetes(ctx context.Context, now time.Time) ([]LiveHook, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT DISTINCT cluster, rest_address FROM hooks WHERE seen_at > $1 AND NOT is_on_kubernetes ORDER BY 1, 2`, now.Add(-record.HookSilence))
	return pgx.CollectRows(rows, pgx.RowToStructByPos[LiveHook])
}
