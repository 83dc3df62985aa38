// Package store keeps settings, credit, reservations, decisions, moves and score history in Postgres.
package store

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"slotwise/internal/identity"
	"slotwise/internal/settings"
)

// Errors that callers can act on.
var (
	ErrNotFound = errors.New("not found")
	ErrConflict = errors.New("the settings have changed since they were read")
)

// Store is safe for concurrent use, also by several replicas on one database.
type Store struct {
	// Names start with those that earlier releases stored. Defaults hold wherever no setting is stored.
	// Change either only before the store is used or copied.
	Names    identity.Names
	Defaults settings.Settings

	pools pools
	// pool serves all calls but those of upkeep.
	pool *pgxpool.Pool
}

// Open connects and brings the schema up to date.
func Open(ctx context.Context, url string) (*Store, error) {
	config, err := configOf(url)
	if err != nil {
		return nil, err
	}
	if err := prepareJSON(); err != nil {
		return nil, err
	}
	if err := migrate(ctx, config.ConnConfig); err != nil {
		return nil, err
	}
	opened, err := openPools(ctx, config)
	if err != nil {
		return nil, err
	}
	s := &Store{Defaults: settings.Defaults(), pools: opened, pool: opened.general}
	if err := s.readKeptNames(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Background is the same store on connections of its own, so that a long pass holds up no request.
func (s *Store) Background() *Store { return &Store{s.Names, s.Defaults, s.pools, s.pools.background} }

// ForOrderings is the same for orderings, so that no other request holds them up.
func (s *Store) ForOrderings() *Store { return &Store{s.Names, s.Defaults, s.pools, s.pools.orderings} }

// Close waits a moment for the calls in progress.
func (s *Store) Close() {
	var closing sync.WaitGroup
	for _, pool := range s.pools.all() {
		closing.Go(pool.Close)
	}
	closed := make(chan struct{})
	go func() {
		closing.Wait()
		close(closed)
	}()
	// A pool waits 15 s for a frozen Postgres to let go of a connection.
	select {
	case <-closed:
	case <-time.After(2 * time.Second):
	}
}

// Ping reports whether Postgres answers.
func (s *Store) Ping(ctx context.Context) error { return s.pool.Ping(ctx) }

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
