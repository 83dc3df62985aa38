package e2e

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

func (r *rig) testCalibrateJob(t *testing.T) {
	manifest, err := os.ReadFile(r.lab.Path("deploy/calibrate-job.yaml"))
	require.NoError(t, err)
	var job map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(strings.ReplaceAll(string(manifest), "NODE_NAME", "healthy")), &job))
	const path = "/apis/batch/v1/namespaces/default/jobs?dryRun=All&fieldValidation=Strict"
	require.NoError(t, r.kubernetes.Call(t.Context(), http.MethodPost, path, job, nil))
}

func (r *realRig) testSessionClusterExample(t *testing.T) {
	_, err := r.Kubectl(t.Context(), "create", "--dry-run=server", "--filename", r.Lab.Path("deploy/examples/session-cluster.yaml"))
	require.NoError(t, err)
}
