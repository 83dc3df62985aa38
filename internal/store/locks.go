package store

import (
	"context"
	"hash/crc32"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Advisory locks. The high bytes spell "slot", to stay clear of other users of the database.
const (
	orderingLock int64 = 0x736c6f74<<32 + iota
	settingsLock
	retentionLock
	namingLock
	movesLock
	stragglersLock
)

// transaction is a connection whose first batch begins a transaction.
type transaction = *pgxpool.Conn

// locked runs work in a transaction that holds an advisory lock. The batch starts with the
// statements that begin it and take the lock, so that what work adds costs no further round trip.
// Work must send that batch first, and may end with [commit].
func (s *Store) locked(ctx context.Context, key int64, work func(transaction, *pgx.Batch) error) error {
	return s.holding(ctx, work, `pg_advisory_xact_lock($1)`, key)
}

// lockedFor is locked for one cluster and its nodes. Orderings that share neither can't affect
// each other, so they run side by side. Whoever takes the fleet's lock still waits for them all.
func (s *Store) lockedFor(ctx context.Context, cluster string, nodes []string, work func(transaction, *pgx.Batch) error) error {
	// Postgres has room for about 64 locks a connection.
	const maxLocks = 128
	const namespace = 0x736c6f75 << 32
	if len(nodes) >= maxLocks {
		return s.locked(ctx, orderingLock, work)
	}
	keys := make([]int64, 0, len(nodes)+1)
	for _, name := range append([]string{"cluster/" + cluster}, nodes...) {
		keys = append(keys, namespace+int64(crc32.ChecksumIEEE([]byte(name))))
	}
	slices.Sort(keys) // All take them in one order, so that none can deadlock.
	const locks = `pg_advisory_xact_lock_shared($1), (SELECT count(pg_advisory_xact_lock(key)) FROM unnest($2::bigint[]) AS key)`
	return s.holding(ctx, work, locks, orderingLock, keys)
}

func (s *Store) holding(ctx context.Context, work func(transaction, *pgx.Batch) error, locks string, keys ...any) error {
	return s.pool.AcquireFunc(ctx, func(tx transaction) error {
		batch := &pgx.Batch{}
		// Each statement must see what the lock's last holder wrote, whatever the database's default.
		batch.Queue(`BEGIN ISOLATION LEVEL READ COMMITTED`)
		// A frozen replica must not keep the lock from the others.
		batch.Queue(`SELECT set_config('idle_in_transaction_session_timeout', '10s', true), `+locks, keys...)
		switch err := work(tx, batch); {
		case tx.Conn().PgConn().TxStatus() == 'I':
			return err
		case err != nil:
			_, _ = tx.Exec(ctx, `ROLLBACK`) // If this fails, the pool closes the connection.
			return err
		}
		return commit(ctx, tx, &pgx.Batch{})
	})
}

// commit sends a transaction's last statements and its end in one round trip.
func commit(ctx context.Context, tx transaction, last *pgx.Batch) error {
	last.Queue(`COMMIT`)
	return tx.SendBatch(ctx, last).Close()
}

// withoutFlush, selected in a transaction, spares it the wait for the disk. It is for frequent
// reports and samples, whose last second a crash of Postgres may cost.
const withoutFlush = `set_config('synchronous_commit', 'off', true)`
