package privatepg_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"slotwise/internal/store/pgtest"
	"slotwise/internal/store/privatepg"
)

func TestDataIsNeverLost(t *testing.T) {
	// Too long for a socket, awkward for a shell, and closed to the user that Postgres runs as.
	dir := filepath.Join(t.TempDir(), strings.Repeat("it's, long ", 12))
	server, err := privatepg.Start(t.Context(), dir)
	require.NoError(t, err)
	pgtest.Exec(t, server.URL("postgres"), "CREATE TABLE kept ()")

	brief, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err = privatepg.Start(brief, dir)
	require.ErrorContains(t, err, "in use by another slotwise")
	server.Stop()

	versionFile := filepath.Join(dir, "data", "PG_VERSION")
	version, err := os.ReadFile(versionFile)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(versionFile, []byte("99\n"), 0o600))
	_, err = privatepg.Start(t.Context(), dir)
	require.ErrorContains(t, err, "written by PostgreSQL 99, which is not installed")
	require.NoError(t, os.WriteFile(versionFile, version, 0o600))

	server, err = privatepg.Start(t.Context(), dir)
	require.NoError(t, err)
	defer server.Stop()
	pgtest.Exec(t, server.URL("postgres"), "SELECT FROM kept")
}
