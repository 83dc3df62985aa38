package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

type result struct {
	status         int
	stdout, stderr string
}

func slotwise(t *testing.T, environment map[string]string, arguments ...string) result {
	var stdout, stderr strings.Builder
	root := NewRoot("test", func(name string) string { return environment[name] })
	status := Execute(t.Context(), root, arguments, &stdout, &stderr)
	return result{status, stdout.String(), stderr.String()}
}

func (r result) requireRefused(t *testing.T, named string) {
	t.Helper()
	require.Equal(t, 2, r.status, r.stderr)
	require.Contains(t, r.stderr, named)
	require.Empty(t, r.stdout)
}

func writeFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestAFlagWinsOverTheEnvironmentWhichWinsOverTheFile(t *testing.T) {
	file := writeFile(t, "\ufeffsnapshot: "+paperSnapshot+"\r\nslots: 1\r\njson: yes\r\nruns: for-another-command\r\n")
	environment := map[string]string{"SLOTWISE_CONFIG": file}
	require.Len(t, planned(t, slotwise(t, environment, "plan")).Order, 1)
	environment["SLOTWISE_SLOTS"] = "2"
	require.Len(t, planned(t, slotwise(t, environment, "plan")).Order, 2)
	require.Len(t, planned(t, slotwise(t, environment, "plan", "--slots", "3")).Order, 3)
}
