package system

import (
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"slotwise/test/lab"
)

func TestTheHookFollowsRenewedCredentialsAndNothingShowsThem(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	l := lab.ForTest(t, unequalNodes()...)
	first, err := l.NewCredentials()
	require.NoError(t, err)
	flink, err := l.NewFlink(lab.NewestFlink)
	require.NoError(t, err)
	const password = "flinks-own-password"
	flinkWithPassword := "lab=http://user:" + password + "@" + flink.URL[len("http://"):]
	flags := []string{"--log-level", "debug", "--log-format", "json", "--flink", flinkWithPassword}
	service, err := first.StartSecureService(ctx, l.ExporterFlags(), flags)
	require.NoError(t, err)
	require.NoError(t, service.Set(ctx, map[string]any{"delta": 0, "slotCpu": 0.001, "guard": false}))
	config := service.HookConfig()
	maps.Copy(config, first.HookConfig())
	require.NoError(t, flink.StartJobManager(ctx, config))
	requireRunByScore(t, flink, service, "STREAMING")

	second, err := l.NewCredentials()
	require.NoError(t, err)
	require.NoError(t, service.Use(second))
	require.NoError(t, lab.Await(ctx, time.Minute, func() error { return service.Call(ctx, http.MethodGet, "/api/v1/settings", nil, nil) }))
	requireRunByScore(t, flink, service, "STREAMING")

	cli := func(token string, arguments ...string) (string, error) {
		arguments = append(arguments, "--server", service.URL, "--ca-file", second.CAFile())
		return l.Output(ctx, []string{"SLOTWISE_TOKEN=" + token}, l.Binary(), arguments...)
	}
	_, err = cli(first.Admin, "nodes")
	require.EqualError(t, err, "exit status 5")
	_, err = cli(second.Viewer, "settings", "set", "delta=1")
	require.EqualError(t, err, "exit status 5")
	shown := service.Log() + flink.JobManager.Log()
	for _, command := range []string{"audit", "doctor", "clusters"} {
		output, err := cli(second.Viewer, command, "--json")
		require.NoError(t, err, output)
		shown += output
	}
	// Flink's configuration is all that it ever puts on a command line.
	files, _ := filepath.Glob(filepath.Join(l.Dir, "conf-*", "config.yaml"))
	for _, file := range files {
		content, err := os.ReadFile(file)
		require.NoError(t, err)
		shown += string(content)
	}
	require.Contains(t, shown, `"msg":"a source is failing"`)
	require.Contains(t, shown, "slotwise.token-file")
	for _, secret := range []string{password, first.Admin, first.Hook, second.Admin, second.Viewer, second.Hook} {
		require.NotContains(t, shown, secret)
	}
}
