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
func (s *Store) PeekName(ctx context.Context, home protocol.ClusterRef) (name string, isStored bool, err error) {
	return peekName(ctx, s.pool, home)
}

type rowReader interface {
	QueryRow(context.Context, string, ...any) pgx.Row
}

func peekName(ctx context.Context, db rowReader, home protocol.ClusterRef) (name string, isStored bool, err error) {
	var stored *string
	var taken []string
	err = db.QueryRow(ctx, `
		SELECT (SELECT name FROM cluster_homes WHERE namespace = $1 AND cluster_id = $2),
		       ARRAY(SELECT name FROM cluster_homes WHERE starts_with(name, $2))`, home.Namespace, home.ClusterID).Scan(&stored, &taken)
	if err != nil || stored != nil {
		return *cmp.Or(stored, new("")), true, err
	}
	name = home.ClusterID
	for attempt := 1; slices.Contains(taken, name); attempt++ {
		if name = home.ClusterID + "." + home.Namespace; attempt > 1 {
			name = fmt.Sprint(name, ".", attempt)
		}
	}
	return name, false, nil
}

// NameCluster returns the name of the cluster at a home: its id, or id.namespace if another home
// had that first. A name that the user chose, unless empty, replaces it and is taken from any other.
func (s *Store) NameCluster(ctx context.Context, home protocol.ClusterRef, chosen string, now time.Time) (string, error) {
	name, isStored, err := s.PeekName(ctx, home)
	if err != nil || (isStored && cmp.Or(chosen, name) == name) {
		return name, err
	}
	err = s.locked(ctx, namingLock, func(tx transaction, batch *pgx.Batch) error {
		batch.Queue(`DELETE FROM cluster_homes WHERE name = $1 AND (namespace, cluster_id) <> ($2, $3)`, chosen, home.Namespace, home.ClusterID)
		if err := tx.SendBatch(ctx, batch).Close(); err != nil {
			return err
		}
		if name, _, err = peekName(ctx, tx, home); err != nil {
			return err
		}
		if name = cmp.Or(chosen, name); !isStored {
			if err := s.admit(ctx, tx, name); err != nil {
				return err
			}
		}
		_, err := tx.Exec(ctx, `
			INSERT INTO cluster_homes (namespace, cluster_id, name, seen_at) VALUES ($1, $2, $3, $4)
			ON CONFLICT (namespace, cluster_id) DO UPDATE SET name = excluded.name`, home.Namespace, home.ClusterID, name, now)
		return err
	})
	return name, err
}

// RecordDiscovered names the clusters, in their order, and forgets those that were discovered
// before and are not among them. A forgotten one keeps its name and settings for when it is back.
// One that is over MaxClusters has no name.
func (s *Store) RecordDiscovered(ctx context.Context, homes []protocol.ClusterRef, now time.Time) ([]string, error) {
	known, err := s.Homes(ctx)
	if err != nil {
		return nil, err
	}
	byHome := make(map[protocol.ClusterRef]string, len(known))
	for name, home := range known {
		byHome[home] = name
	}
	names := make([]string, len(homes))
	for i, home := range homes {
		if names[i] = byHome[home]; names[i] == "" {
			if names[i], err = s.NameCluster(ctx, home, "", now); errors.Is(err, ErrTooManyClusters) {
				names[i] = ""
			} else if err != nil {
				return nil, err
			}
		}
	}
	_, err = s.pool.Exec(ctx, `
		WITH changed AS (
			UPDATE cluster_homes SET discovered = NOT discovered, seen_at = $2 WHERE discovered <> (name = ANY($1)) RETURNING name, discovered),
		gone AS (SELECT name FROM changed WHERE NOT discovered),
		silenced AS (DELETE FROM hooks WHERE cluster IN (SELECT name FROM gone))
		DELETE FROM clusters WHERE name IN (SELECT name FROM gone)`, names, now)
	return names, err
}

// Homes are by the names of their clusters.
func (s *Store) Homes(ctx context.Context) (map[string]protocol.ClusterRef, error) {
	rows, _ := s.pool.Query(ctx, `SELECT name, namespace, cluster_id FROM cluster_homes`)
	homes := map[string]protocol.ClusterRef{}
	var name string
	var home protocol.ClusterRef
	_, err := pgx.ForEachRow(rows, []any{&name, &home.Namespace, &home.ClusterID}, func() error {
		homes[name] = home
		return nil
	})
	return homes, err
}

// Home is nil for a cluster that is not known to be on Kubernetes.
func (s *Store) Home(ctx context.Context, cluster string) (*protocol.ClusterRef, error) {
	var home protocol.ClusterRef
	err := s.pool.QueryRow(ctx, `SELECT namespace, cluster_id FROM cluster_homes WHERE name = $1`, cluster).Scan(&home.Namespace, &home.ClusterID)
	if err != nil {
		return nil, optional(err)
	}
	return &home, nil
}
