package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"

	"slotwise/test/kubelab"
	"slotwise/test/lab"
)

func (r *realRig) awaitLimits(t *testing.T, wanted ...float64) {
	t.Helper()
	await(t, func() error {
		limits, err := r.orders.Limits(t.Context())
		if slices.Sort(limits); err == nil && !slices.Equal(limits, wanted) {
			return fmt.Errorf("the limits are %v", limits)
		}
		return err
	})
}

// testLending leaves a loan in force, for the uninstall to return. The job has 0.4 of each node's 0.8 cores.
func (r *realRig) testLending(t *testing.T) {
	ctx := t.Context()
	require.NoError(t, r.service.Set(ctx, object{"lendCpu": "auto", "lendHoldSeconds": 3600, "moves": "off"}))
	r.orders.Follow(kubelab.Steady(100_000))
	r.awaitLimits(t, 0.72, 0.72)
	r.orders.Follow(kubelab.Steady(100))
	pods, err := r.orders.Pods(ctx, "taskmanager")
	require.NoError(t, err)
	require.Equal(t, core.PodQOSGuaranteed, pods[0].Status.QOSClass)
	// Unlike the service, kubectl reads what it patches.
	_, roleErr := r.Kubectl(ctx, "create", "clusterrole", "read-sizes", "--verb=get", "--resource=pods,pods/resize")
	_, bindingErr := r.Kubectl(ctx, "create", "clusterrolebinding", "read-sizes", "--clusterrole=read-sizes", "--serviceaccount=slotwise:slotwise")
	require.NoError(t, errors.Join(roleErr, bindingErr))
	_, err = r.Kubectl(ctx, "patch", "pod", pods[0].Name, "--namespace", flinkNamespace, "--subresource=resize", "--dry-run=server",
		"--as=system:serviceaccount:slotwise:slotwise", "--patch",
		`{"spec":{"containers":[{"name":"flink-main-container","resources":{"requests":{"memory":"2Gi"},"limits":{"memory":"2Gi"}}}]}}`)
	require.ErrorContains(t, err, "may not change a pod's memory")

	_, err = r.RunPodThatNeedsLentCPU(ctx)
	require.NoError(t, err)

	// The quota has room for the JobManager, three TaskManagers, and a loan of 0.2 cores.
	quota := object{"metadata": object{"name": "cpu"}, "spec": object{"hard": object{"requests.cpu": "1450m"}}}
	require.NoError(t, r.Create(ctx, "namespaces/"+flinkNamespace+"/resourcequotas", quota))
	r.awaitLimits(t, 0.5, 0.5)
	require.NoError(t, r.Call(ctx, http.MethodDelete, "/api/v1/namespaces/"+flinkNamespace+"/resourcequotas/cpu", nil, nil))

	listed, err := r.Slotwise(ctx, r.service, "loans")
	require.NoError(t, err)
	require.Regexp(t, `orders.flink .* 0.640 .*a CPU limit held the job back +\(it lasts\)`, listed)
	require.NoError(t, lab.Await(ctx, 30*time.Second, func() error {
		var told core.EventList
		err := r.Call(ctx, http.MethodGet, "/api/v1/events?fieldSelector=reason=CPULent", nil, &told)
		if err == nil && len(told.Items) == 0 {
			return errors.New("there is no Event")
		}
		return err
	}))
}
