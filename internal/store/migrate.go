package store

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"

	"slotwise/migrations"
)

func migrate(ctx context.Context, config *pgx.ConnConfig) error {
	connection, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer connection.Close(ctx)
	// Replicas take turns. The lock is a transaction's, since a pooler does not keep a session's.
	takeLock := fmt.Sprintf(`BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(%d)`, lock.DefaultLockID)
	if _, err := connection.Exec(ctx, takeLock); err != nil {
		return err
	}
	err = applyMigrations(ctx, config)
	if hasCode(err, insufficientPrivilege) {
		return fmt.Errorf("%w; the role must own its database, so have an administrator run ALTER DATABASE %s OWNER TO %s",
			err, pgx.Identifier{config.Database}.Sanitize(), pgx.Identifier{config.User}.Sanitize())
	}
	if err != nil {
		return err
	}
	// The lock ends with the connection too, should a server's timeout have closed that.
	_, _ = connection.Exec(ctx, `COMMIT`)
	return nil
}

func applyMigrations(ctx context.Context, config *pgx.ConnConfig) error {
	db := stdlib.OpenDB(*config)
	defer db.Close()
	provider, err := goose.NewProvider(goose.DialectPostgres, db, migrations.Files)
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
