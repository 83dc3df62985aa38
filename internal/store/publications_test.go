package store_test

import (
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"slotwise/internal/store"
	"slotwise/internal/store/pgtest"
)

func TestEveryTableCanBeChangedUnderAPublicationForAllTables(t *testing.T) {
	database := postgres.NewDatabase(t)
	pgtest.Exec(t, database, "CREATE PUBLICATION cdc FOR ALL TABLES")
	isHeld, err := open(t, database).TakeLease(t.Context(), "replica", time.Minute)
	require.NoError(t, err)
	require.True(t, isHeld)

	connection := pgtest.Connect(t, database)
	defer connection.Close(t.Context())
	var withNoKey []string
	require.NoError(t, connection.QueryRow(t.Context(), `
		SELECT array_agg(relname::text) FROM pg_class WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace
		AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = pg_class.oid AND indisprimary)`).Scan(&withNoKey))
	require.Empty(t, withNoKey)
}

func TestARoleThatMayNotCreateTablesIsToldWhatToRun(t *testing.T) {
	database := postgres.NewDatabase(t)
	pgtest.Exec(t, database, "CREATE ROLE guest LOGIN; REVOKE CREATE ON SCHEMA public FROM PUBLIC")
	address, err := url.Parse(database)
	require.NoError(t, err)
	query := address.Query()
	query.Set("user", "guest")
	query.Set("port", "5432") // PgBouncer knows no such role.
	address.RawQuery = query.Encode()
	_, err = store.Open(t.Context(), address.String())
	require.ErrorContains(t, err, `OWNER TO "guest"`)
}
