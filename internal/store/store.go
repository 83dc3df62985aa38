// Package store keeps settings, credit, reservations, decisions, moves and score history in Postgres.
package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
	"golang.org/x/sync/singleflight"

	"slotwise/migrations"
)

// Errors that callers can act on.
var (
	ErrNotFound        = errors.New("not found")
	ErrTooManyClusters = errors.New("the service has as many clusters as --max-clusters allows")
	ErrConflict        = errors.New("the settings have changed since they were read")
)

// Store is safe for concurrent use, also by several replicas on one database.
type Store struct {
	// MaxClusters bounds those that register themselves. 0 is no bound.
	MaxClusters int

	pool *pgxpool.Pool
	// probe is a separate connection, so that a busy pool is not mistaken for an outage.
	probe       *pgxpool.Pool
	probes      singleflight.Group
	committedAt atomic.Int64
}

// Open connects and brings the schema up to date.
func Open(ctx context.Context, url string) (*Store, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	// Enough that the background passes leave some for orderings.
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = 10
	}
	// Connecting would cost a quiet cluster's next ordering much of the hook's deadline.
	config.MinConns = max(config.MinConns, min(2, config.MaxConns))
	config.AfterConnect = func(ctx context.Context, connection *pgx.Conn) error {
		useFastJSON(connection)
		// Reservations come and go faster than Postgres' statistics follow, and a plan made for an
		// empty table would stay in use. A plain index scan also skips dead rows for good.
		_, err := connection.Exec(ctx, `SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off`)
		return err
	}
	if err := prepareJSON(); err != nil {
		return nil, err
	}
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	if err := migrate(ctx, pool); err != nil {
		pool.Close()
		return nil, err
	}
	config = config.Copy()
	config.MinConns, config.MaxConns = 1, 1
	probe, err := pgxpool.NewWithConfig(ctx, config)
	return &Store{pool: pool, probe: probe}, err
}

// Close waits for the calls in progress.
func (s *Store) Close() {
	s.pool.Close()
	s.probe.Close()
}

// Ping reports whether Postgres answers.
func (s *Store) Ping(ctx context.Context) error { return s.pool.Ping(ctx) }

func migrate(ctx context.Context, pool *pgxpool.Pool) error {
	db := stdlib.OpenDB(*pool.Config().ConnConfig)
	defer db.Close()
	const retrySeconds, retries = 1, 300
	locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(retrySeconds, retries))
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectPostgres, db, migrations.Files, goose.WithSessionLocker(locker))
	if err != nil {
		return err
	}
	stored, err := provider.GetDBVersion(ctx)
	if err != nil {
		return fmt.Errorf("reading the schema's version: %w", err)
	}
	sources := provider.ListSources()
	if known := sources[len(sources)-1].Version; stored > known {
		return fmt.Errorf("the database has schema version %d, which is newer than this binary's %d: "+
			"upgrade slotwise, or restore a backup from before the last upgrade", stored, known)
	}
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("migrating the schema: %w", err)
	}
	return nil
}

// optional lets a query find nothing.
func optional(err error) error {
	if errors.Is(err, pgx.ErrNoRows) {
		return nil
	}
	return err
}

// found turns a query that found nothing into [ErrNotFound].
func found(err error) error {
	if errors.Is(err, pgx.ErrNoRows) {
		return ErrNotFound
	}
	return err
}
