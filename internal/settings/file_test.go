package settings_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"slotwise/internal/settings"
)

func read(t *testing.T, content string) (settings.Settings, error) {
	path := filepath.Join(t.TempDir(), "settings.yaml")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return settings.Read(path)
}

func TestAFileGivesTheSameSettingsHoweverItIsTyped(t *testing.T) {
	wanted := settings.Defaults()
	wanted.Mode, wanted.Guard, wanted.Policy, wanted.Delta = settings.Off, false, "headroom", 0.5
	wanted.Jobs = settings.ByJobName{"ETL": {Moves: new(settings.NoMoves)}}
	for name, content := range map[string]string{
		"plainly":           "mode: off\nguard: false\npolicy: headroom\ndelta: 0.5\njobs:\n  ETL: {moves: off}\n",
		"on Windows":        "\ufeffmode: 'Off'\r\nguard: no\r\npolicy: HEADROOM\r\ndelta: .5\r\njobs:\r\n  ETL: {moves: OFF}\r\n",
		"as Helm writes it": `{"mode":false,"guard":false,"policy":"headroom","delta":0.5,"jobs":{"ETL":{"moves":false}}}`,
	} {
		got, err := read(t, content)
		require.NoError(t, err, name)
		require.Equal(t, wanted, got, name)
	}
	for _, empty := range []string{"", "{}", "# nothing yet\n"} {
		got, err := read(t, empty)
		require.NoError(t, err)
		require.Equal(t, settings.Defaults(), got)
	}
}

func TestABadFileNamesItsKey(t *testing.T) {
	for content, named := range map[string]string{
		"mdoe: shadow":           "mdoe: is not one of the settings",
		"mode: shadwo":           `mode: "shadwo" is not one of`,
		"mode:":                  "mode: has no value",
		"delta: 0,5":             "delta: must be a number",
		"delta: .nan":            "delta",
		"jobs: [etl]":            "jobs: must be",
		"jobs: {etl: {mode: x}}": `jobs["etl"].mode`,
	} {
		_, err := read(t, content)
		require.ErrorContains(t, err, named, content)
	}
}

func TestANumberMayBeQuotedAsHelmDoes(t *testing.T) {
	path := filepath.Join(t.TempDir(), "settings.yaml")
	require.NoError(t, os.WriteFile(path, []byte(`{"delta":"0.5"}`), 0o600))
	read, err := settings.Read(path)
	require.NoError(t, err)
	require.InDelta(t, 0.5, read.Delta, 0)
}
