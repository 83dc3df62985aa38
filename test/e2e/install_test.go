package e2e

import (
	"cmp"
	"errors"
	"net/http"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"

	"slotwise/internal/diagnosis"
	"slotwise/test/kubelab"
	"slotwise/test/lab"
)

const secretsPath = "/api/v1/namespaces/" + kubelab.Release + "/secrets"

func (r *realRig) testInstall(t *testing.T) {
	ctx := t.Context()
	restricted := object{"pod-security.kubernetes.io/enforce": "restricted"}
	require.NoError(t, r.Create(ctx, "namespaces", object{"metadata": object{"name": kubelab.Release, "labels": restricted}}))
	require.NoError(t, r.PushSlotwise(ctx, r.Lab.Path("."), "0.1.0"))
	notes, err := r.Install(ctx, "install", r.Lab.Path(kubelab.Chart))
	require.NoError(t, err)
	require.Contains(t, notes, "no default StorageClass")
	require.NoError(t, errors.Join(r.AddStorage(ctx), r.NewFlinkNamespace(ctx, flinkNamespace)))
	r.service, err = r.AwaitRelease(ctx)
	require.NoError(t, err)
	require.Regexp(t, `Label +failed`, r.doctor(t, flinkNamespace))
	r.awaitInjection(t, flinkNamespace, false)
	r.label(t, flinkNamespace)
}

// secrets has the values of those that are made at run time, by "secret/key".
func (r *realRig) secrets(t *testing.T) map[string]string {
	var list core.SecretList
	require.NoError(t, r.Call(t.Context(), http.MethodGet, secretsPath+"?labelSelector=owner!=helm", nil, &list))
	require.Len(t, list.Items, 3)
	values := map[string]string{}
	for _, secret := range list.Items {
		for key, value := range secret.Data {
			values[secret.Name+"/"+key] = string(value)
		}
	}
	return values
}

func (r *realRig) testRenewal(t *testing.T) {
	const certificate = "slotwise-webhook/tls.crt"
	before := r.secrets(t)
	spoilt := object{"stringData": object{"tls.crt": "not valid"}}
	require.NoError(t, r.Call(t.Context(), http.MethodPatch, secretsPath+"/slotwise-webhook", spoilt, nil))
	await(t, func() error {
		if r.secrets(t)[certificate] == "not valid" {
			return errors.New("the certificate is not renewed")
		}
		return nil
	})
	after := r.secrets(t)
	for _, renewed := range []string{certificate, "slotwise-webhook/tls.key"} {
		require.NotEqual(t, before[renewed], after[renewed])
		delete(before, renewed)
	}
	require.Subset(t, after, before)
}

func (r *realRig) testUninstall(t *testing.T) {
	output, err := r.Helm(t.Context(), "uninstall", kubelab.Release, "--namespace", kubelab.Release)
	require.NoError(t, err, output)
	r.awaitLimits(t, 0.4, 0.4)
	r.awaitInjection(t, flinkNamespace, false)
	_, err = r.Kubectl(t.Context(), "delete", "namespace", kubelab.Release)
	require.NoError(t, err)
}

// testUpgrade runs the released chart with today's image, or with that of the built checkout in RELEASED_CHECKOUT.
func (r *realRig) testUpgrade(t *testing.T) {
	ctx := t.Context()
	require.NoError(t, r.PushSlotwise(ctx, cmp.Or(os.Getenv("RELEASED_CHECKOUT"), r.Lab.Path(".")), "released"))
	require.NoError(t, r.AddStorage(ctx))
	_, err := r.Install(ctx, "install", r.Lab.Path("test/e2e/testdata/chart-8d57f4d.tgz"), "--set", "image.tag=released,replicas=1")
	require.NoError(t, err)
	r.service, err = r.AwaitRelease(ctx)
	require.NoError(t, err)
	r.awaitInjection(t, flinkNamespace, true)
	require.NoError(t, r.service.Set(ctx, object{"delta": 0.8}))
	spec := kubelab.ApplicationSpec{Name: "twin", IsSQL: true, Flink: lab.NewestFlink, TaskManagers: 1, Slots: 2, CPU: lab.CPU{Request: 0.4, Limit: 0.4}}
	twin := r.submit(t, spec, 200)
	require.NoError(t, twin.AwaitStart(ctx))
	before := r.secrets(t)

	// Only the second upgrade leaves the Secrets out.
	for range 2 {
		notes, err := r.Install(ctx, "upgrade", r.Lab.Path(kubelab.Chart), "--reuse-values", "--set", "image.tag=0.1.0")
		require.NoError(t, err)
		require.NotContains(t, notes, "StorageClass")
		r.service, err = r.AwaitRelease(ctx)
		require.NoError(t, err)
		r.awaitInjection(t, flinkNamespace, true)
	}
	require.Subset(t, r.secrets(t), before)
	var stored struct{ Delta float64 }
	require.NoError(t, r.service.Call(ctx, http.MethodGet, "/api/v1/settings", nil, &stored))
	require.InDelta(t, 0.8, stored.Delta, 0)
	r.awaitVerdict(t, twin, diagnosis.KeepingUp)
	requireUndisturbed(t, twin)
}
