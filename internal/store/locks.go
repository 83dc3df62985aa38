package store

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Advisory locks, of which an ordering takes none. The high bytes spell "slot", to stay clear of
// other users of the database. The numbers are fixed, as replicas of two releases may run side by side.
const (
	settingsLock int64 = 0x736c6f74<<32 + 1
	movesLock    int64 = 0x736c6f74<<32 + 4
	holdsLock    int64 = 0x736c6f74<<32 + 8
)

// transaction is a connection whose first batch begins a transaction.
type transaction = *pgxpool.Conn

// locked runs work in a transaction that holds an advisory lock. The batch starts with the
// statements that begin it and take the lock, so that what work adds costs no further round trip.
// Work must send that batch first, and may end with [commit].
func (s *Store) locked(ctx context.Context, key int64, work func(transaction, *pgx.Batch) error) error {
	return s.pool.AcquireFunc(ctx, func(tx transaction) error {
		batch := &pgx.Batch{}
		// Each statement must see what the lock's last holder wrote, whatever the database's default.
		batch.Queue(`BEGIN ISOLATION LEVEL READ COMMITTED`)
		batch.Queue(`SELECT ` + neverIdle + `, set_config('lock_timeout', '5s', true)`)
		batch.Queue(`SELECT pg_advisory_xact_lock($1)`, key)
		return end(ctx, tx, work(tx, batch))
	})
}

// sendForUpkeep limits the wait for locks before it sends the batch. Preparing a statement waits for
// its tables' locks too, and a plain timeout would pass for a Postgres that is down.
func (s *Store) sendForUpkeep(ctx context.Context, batch *pgx.Batch) error {
	return s.pools.upkeep.AcquireFunc(ctx, func(tx transaction) error {
		_, err := tx.Exec(ctx, `BEGIN ISOLATION LEVEL READ COMMITTED; SELECT `+impatient+`, `+neverIdle+`, `+byIndex)
		if err == nil {
			err = commit(ctx, tx, batch)
		}
		return end(ctx, tx, err)
	})
}

// end commits or rolls back a transaction that is still open.
func end(ctx context.Context, tx transaction, err error) error {
	switch {
	case tx.Conn().PgConn().TxStatus() == 'I':
		return err
	case err != nil:
		_, _ = tx.Exec(ctx, `ROLLBACK`) // If this fails, the pool closes the connection.
		return err
	}
	return commit(ctx, tx, &pgx.Batch{})
}

// commit sends a transaction's last statements and its end in one round trip.
func commit(ctx context.Context, tx transaction, last *pgx.Batch) error {
	last.Queue(`COMMIT`)
	return tx.SendBatch(ctx, last).Close()
}

// These settings, selected in a transaction, last until its end, so none reaches another client of a pooler.
const (
	// withoutFlush spares it the wait for the disk. A crash of Postgres may then cost the last second.
	withoutFlush = `set_config('synchronous_commit', 'off', true)`
	// impatient makes it fail rather than wait long for someone else's lock.
	impatient = `set_config('lock_timeout', '1s', true)`
	// neverIdle ends the transaction of a frozen replica, so that it keeps no lock from the others.
	neverIdle = `set_config('idle_in_transaction_session_timeout', '3s', true)`
	// byIndex is for reservations, which come and go faster than Postgres' statistics follow.
	// A plain index scan skips dead rows for good.
	byIndex = `set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true), set_config('jit', 'off', true)`
)

// newBatch starts a batch with such settings. A batch is one round trip, and one transaction.
func newBatch(settings string) *pgx.Batch {
	batch := &pgx.Batch{}
	batch.Queue(`SELECT ` + settings)
	return batch
}
