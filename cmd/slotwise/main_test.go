package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"slotwise/internal/cli"
)

type result struct {
	status         int
	stdout, stderr string
}

func slotwise(t *testing.T, environment map[string]string, arguments ...string) result {
	var stdout, stderr strings.Builder
	root := rootCommand(func(name string) string { return environment[name] })
	status := cli.Execute(t.Context(), root, arguments, &stdout, &stderr)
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

func TestVersion(t *testing.T) {
	require.Equal(t, result{stdout: "slotwise " + version() + "\n"}, slotwise(t, nil, "version"))
}

func TestBadOptionsOfServeAreRefusedBeforeAnythingStarts(t *testing.T) {
	dataDir := filepath.Join(t.TempDir(), "data")
	serve := func(environment map[string]string, arguments ...string) result {
		return slotwise(t, environment, append([]string{"serve", "--kubernetes=false", "--data-dir", dataDir}, arguments...)...)
	}
	for arguments, named := range map[string]string{
		"--listen 8470":                             "--listen",
		"--listen 0.0.0.0:8470":                     "not a loopback address",
		"--auth-file missing.csv":                   "--auth-file",
		"--tls-cert-file c.pem":                     "--tls-key-file",
		"--log-format xml":                          "--log-format",
		"--poll-interval 5":                         "--poll-interval",
		"--poll-interval 0s":                        "--poll-interval",
		"--database-url postgres://u:secret@h:port": "--database-url",
		"--flink http://u:secret@127.0.0.1:1/?a=b":  "NAME=URL",
		"--flink a/b/c=http://127.0.0.1:1":          "--flink a/b",
		"--node-exporter n1=u:secret@127.0.0.1":     "--node-exporter n1",
		"--flink-ca-file missing.pem":               "missing.pem",
		"--flink-cert-file c.pem":                   "--flink-key-file",
		"--kubernetes --kubeconfig missing":         "--kubeconfig",
		"--config missing.yaml":                     "missing.yaml",
	} {
		refused := serve(nil, strings.Fields(arguments)...)
		refused.requireRefused(t, named)
		require.NotContains(t, refused.stderr, "secret")
	}
	for content, named := range map[string]string{
		"pol-interval: 5s":                      `line 1: "pol-interval"`,
		"\nretention: long":                     "line 2: retention",
		"listen: [a, b]":                        "listen",
		"retention: 1h\nretention: 2h":          "retention",
		"retention: 1h\n---\nlisten: a":         "more than one document",
		"flink: {a: nonsense}":                  "--flink a",
		"flink: [a=http://127.0.0.1:1, a=http]": `"a" is given twice`,
	} {
		serve(nil, "--config", writeFile(t, content)).requireRefused(t, named)
	}
	serve(map[string]string{"SLOTWISE_RETENTION": "long"}).requireRefused(t, "SLOTWISE_RETENTION")
	serve(map[string]string{"SLOTWISE_FLINK": "a=http://127.0.0.1:1, b=nonsense"}).requireRefused(t, "--flink b")
	require.NoDirExists(t, dataDir)
}
