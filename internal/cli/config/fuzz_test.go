package config_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"

	"slotwise/internal/cli/config"
)

func FuzzAFileNeverOverridesAFlagAndItsErrorsNameIt(f *testing.F) {
	f.Add([]byte("listen: a\nflink: {prod: b}\njson: yes\n"))
	path := filepath.Join(f.TempDir(), "config.yaml")
	f.Fuzz(func(t *testing.T, file []byte) {
		require.NoError(t, os.WriteFile(path, file, 0o600))
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		listen := flags.String("listen", "", "")
		flags.String(config.FileFlag, path, "")
		flags.StringArray("flink", nil, "")
		flags.Bool("json", false, "")
		require.NoError(t, flags.Set("listen", "given"))
		if err := config.Fill(flags, func(string) string { return "" }, []string{"listen", "flink", "json"}); err != nil {
			require.ErrorContains(t, err, path)
		}
		require.Equal(t, "given", *listen)
	})
}
