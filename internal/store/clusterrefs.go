package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"slotwise/internal/protocol"
)

// PeekName returns the name that [Store.NameCluster] would, and stores nothing.
func (s *Store) PeekName(ctx context.Context, ref protocol.ClusterRef) (name string, isStored bool, err error) {
	return peekName(ctx, s.pool, ref)
}

type rowReader interface {
	QueryRow(context.Context, string, ...any) pgx.Row
}

func peekName(ctx context.Context, db rowReader, ref protocol.ClusterRef) (name string, isStored bool, err error) {
	var stored *string
	var taken []string
	err = db.QueryRow(ctx, `
		SELECT (SELECT name FROM cluster_homes WHERE namespace = $1 AND cluster_id = $2),
		       ARRAY(SELECT name FROM cluster_homes WHERE starts_with(name, $2))`, ref.Namespace, ref.ClusterID).Scan(&stored, &taken)
	if err != nil || stored != nil {
		return *cmp.Or(stored, new("")), true, err
	}
	name = ref.ClusterID
	for attempt := 1; slices.Contains(taken, name); attempt++ {
		name = ref.ClusterID + "." + ref.Namespace
		if attempt > 1 {
			name = fmt.Sprint(name, ".", attempt)
		}
	}
	return name, false, nil
}

// NameCluster returns the name of the cluster that ref points to: its id, or id.namespace if another cluster
// had that first. A name that the user chose, unless empty, replaces it and is taken from any other.
func (s *Store) NameCluster(ctx context.Context, ref protocol.ClusterRef, chosen string, now time.Time) (string, error) {
	name, isStored, err := s.PeekName(ctx, ref)
	if err != nil || (isStored && cmp.Or(chosen, name) == name) {
		return name, err
	}
	err = s.locked(ctx, namingLock, func(tx transaction, batch *pgx.Batch) error {
		batch.Queue(`DELETE FROM cluster_homes WHERE name = $1 AND (namespace, cluster_id) <> ($2, $3)`,
			chosen, ref.Namespace, ref.ClusterID)
		if err := tx.SendBatch(ctx, batch).Close(); err != nil {
			return err
		}
		name, _, err = peekName(ctx, tx, ref)
		if err != nil {
			return err
		}
		name = cmp.Or(chosen, name)
		if !isStored {
			if err := s.admit(ctx, tx, name); err != nil {
				return err
			}
		}
		_, err := tx.Exec(ctx, `
			INSERT INTO cluster_homes (namespace, cluster_id, name, seen_at) VALUES ($1, $2, $3, $4)
			ON CONFLICT (namespace, cluster_id) DO UPDATE SET name = excluded.name`, ref.Namespace, ref.ClusterID, name, now)
		return err
	})
	return name, err
}

// RecordDiscovered names the clusters, in their order, and forgets those that were discovered
// before and are not among them. A forgotten one keeps its name and settings for when it is back.
// One that is over MaxClusters has no name.
func (s *Store) RecordDiscovered(ctx context.Context, refs []protocol.ClusterRef, now time.Time) ([]string, error) {
	known, err := s.clusterRefs(ctx)
	if err != nil {
		return nil, err
	}
	byRef := make(map[protocol.ClusterRef]string, len(known))
	for name, ref := range known {
		byRef[ref] = name
	}
	names := make([]string, len(refs))
	for i, ref := range refs {
		names[i] = byRef[ref]
		if names[i] != "" {
			continue
		}
		name, err := s.NameCluster(ctx, ref, "", now)
		if err == nil {
			names[i] = name
		} else if !errors.Is(err, ErrTooManyClusters) {
			return nil, err
		}
	}
	_, err = s.pool.Exec(ctx, `
		WITH changed AS (
			UPDATE cluster_homes SET discovered = NOT discovered, seen_at = $2
			WHERE discovered <> (name = ANY($1)) RETURNING name, discovered),
		gone AS (SELECT name FROM changed WHERE NOT discovered),
		silenced AS (DELETE FROM hooks WHERE cluster IN (SELECT name FROM gone))
		DELETE FROM clusters WHERE name IN (SELECT name FROM gone)`, names, now)
	return names, err
}

// clusterRefs are by cluster name.
func (s *Store) clusterRefs(ctx context.Context) (map[string]protocol.ClusterRef, error) {
	rows, _ := s.pool.Query(ctx, `SELECT name, namespace, cluster_id FROM cluster_homes`)
	refs := map[string]protocol.ClusterRef{}
	var name string
	var ref protocol.ClusterRef
	_, err := pgx.ForEachRow(rows, []any{&name, &ref.Namespace, &ref.ClusterID}, func() error {
		refs[name] = ref
		return nil
	})
	return refs, err
}

// ClusterRef is nil for a cluster that is not known to be on Kubernetes.
func (s *Store) ClusterRef(ctx context.Context, cluster string) (*protocol.ClusterRef, error) {
	var ref protocol.ClusterRef
	err := s.pool.QueryRow(ctx, `SELECT namespace, cluster_id FROM cluster_homes WHERE name = $1`, cluster).
		Scan(&ref.Namespace, &ref.ClusterID)
	if err != nil {
		return nil, optional(err)
	}
	return &ref, nil
}
