package e2e

import (
	"errors"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"slotwise/internal/status"
	"slotwise/internal/status/doctor"
	"slotwise/test/lab"
)

func TestTheChartInstallsAndItsRightsAreEnough(t *testing.T) {
	lab.NeedsRoot(t, "to listen on the port 443")
	t.Parallel()
	ctx := t.Context()
	l := lab.ForTest(t, lab.NodeSpec{Name: "a", Cores: 1}, lab.NodeSpec{Name: "b", Cores: 2})
	kubernetes, err := l.StartKubernetes(ctx)
	require.NoError(t, err)
	// The lab binds deploy/rbac.yaml to an account in another namespace, so this one has the chart's rights alone.
	const namespace = "platform"
	restricted := map[string]string{"pod-security.kubernetes.io/warn": "restricted"}
	metadata := map[string]any{"name": namespace, "labels": restricted}
	require.NoError(t, kubernetes.Call(ctx, http.MethodPost, "/api/v1/namespaces", map[string]any{"metadata": metadata}, nil))
	install := func(more ...string) (string, error) {
		arguments := []string{"upgrade", "--install", "slotwise", l.Path("deploy/helm/slotwise"), "--namespace", namespace}
		return kubernetes.Helm(ctx, append(arguments, more...)...)
	}
	output, _ := install("--set", "replica=3")
	require.Contains(t, output, "schema")
	output, err = install("--set", "settings.delta=0.8")
	require.NoError(t, err, output)
	require.NotContains(t, output, "PodSecurity")
	service, err := kubernetes.RunRelease(ctx, namespace, "slotwise")
	require.NoError(t, err)
	require.NoError(t, service.AwaitNodes(ctx, func(status.NodeStatus) bool { return true }))

	var stated struct{ Delta float64 }
	require.NoError(t, service.Call(ctx, http.MethodGet, "/api/v1/settings", nil, &stated))
	require.InDelta(t, 0.8, stated.Delta, 0)
	statuses := func() map[string]doctor.Status {
		var report doctor.Report
		require.NoError(t, service.Call(ctx, http.MethodGet, "/api/v1/checks", nil, &report))
		byLink := map[string]doctor.Status{}
		for _, check := range report.Checks {
			byLink[check.Link] = check.Status
		}
		return byLink
	}
	answer, err := service.Order(ctx, l.OneSlot("first"))
	require.NoError(t, err)
	require.Equal(t, []string{"tm-b"}, answer.Jobs[0].Order)
	require.Equal(t, map[string]doctor.Status{
		"Postgres": "ok", "RBAC": "ok", "Kubernetes": "ok", "Metrics-Server": "ok", "Readings": "ok", "Node mapping": "ok", "Hook": "ok",
	}, statuses())

	steered := func() error {
		pod := core.Pod{Spec: core.PodSpec{Containers: []core.Container{{Name: "main", Image: "flink"}}}}
		pod.GenerateName = "trial-"
		pod.Labels = map[string]string{"type": "flink-native-kubernetes", "app": "trial", "component": "taskmanager"}
		require.NoError(t, kubernetes.Call(ctx, http.MethodPost, lab.PodsPath+"?dryRun=All", pod, &pod))
		if pod.Spec.Affinity == nil {
			return errors.New("the pod was not steered")
		}
		return nil
	}
	require.NoError(t, kubernetes.Label(ctx, lab.Namespace, "true"))
	require.NoError(t, lab.Await(ctx, time.Minute, steered))

	t.Run("an upgrade keeps the tokens and the certificate, and doctor names a right that it took", func(t *testing.T) {
		secrets := func() (list struct {
			Items []struct{ Data map[string]string }
		}) {
			path := "/api/v1/namespaces/" + namespace + "/secrets?labelSelector=owner!=helm"
			require.NoError(t, kubernetes.Call(ctx, http.MethodGet, path, nil, &list))
			return list
		}
		before := secrets()
		output, err = install("--set", "config.discover=false")
		require.NoError(t, err, output)
		require.Len(t, before.Items, 3)
		require.Equal(t, before, secrets())
		service.Stop()
		require.NoError(t, service.Start(ctx))
		require.Equal(t, doctor.Failed, statuses()["RBAC"])
	})
	t.Run("the apiserver accepts the session cluster of the examples", func(t *testing.T) {
		manifest, err := os.ReadFile(l.Path("deploy/examples/session-cluster.yaml"))
		require.NoError(t, err)
		for document := range strings.SplitSeq(string(manifest), "\n---\n") {
			var object map[string]any
			require.NoError(t, yaml.Unmarshal([]byte(document), &object))
			path := map[any]string{
				"Service":    "/api/v1/namespaces/default/services",
				"Deployment": "/apis/apps/v1/namespaces/default/deployments",
			}[object["kind"]]
			require.NoError(t, kubernetes.Call(ctx, http.MethodPost, path+"?dryRun=All&fieldValidation=Strict", object, nil))
		}
	})
	output, err = kubernetes.Helm(ctx, "uninstall", "slotwise", "--namespace", namespace)
	require.NoError(t, err, output)
	require.NoError(t, lab.Await(ctx, time.Minute, func() error {
		if steered() == nil {
			return errors.New("the webhook is still called")
		}
		return nil
	}))
}
