package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"

	"slotwise/internal/protocol"
	"slotwise/internal/source/kube"
	"slotwise/internal/status"
	"slotwise/test/lab"
)

type object = map[string]any

// injectionRig is the chart as the README installs it.
type injectionRig struct {
	nativeRig
}

func TestOneLabelConnectsStockFlink(t *testing.T) {
	lab.NeedsRoot(t, "to listen on the port 443")
	ctx := t.Context()
	r := &injectionRig{}
	r.lab = lab.ForTest(t,
		lab.NodeSpec{Name: "a", Cores: 0.8, Memory: 16 << 30},
		lab.NodeSpec{Name: "b", Cores: 0.8, Memory: 16 << 30},
		lab.NodeSpec{Name: "hot", Cores: 0.3, Memory: 64 << 30})
	neighbour, err := r.lab.Nodes[2].StartNeighbour(1)
	require.NoError(t, err)
	r.kubernetes, err = r.lab.StartKubernetes(ctx)
	require.NoError(t, err)
	require.NoError(t, r.kubernetes.StartScheduler())
	output, err := r.kubernetes.Helm(ctx, "install", "slotwise", r.lab.Path("deploy/helm/slotwise"), "--namespace", "platform", "--create-namespace")
	require.NoError(t, err, output)
	r.service, err = r.kubernetes.RunRelease(ctx, "platform", "slotwise")
	require.NoError(t, err)
	require.NoError(t, r.kubernetes.CreateAccount(ctx, lab.Namespace, lab.FlinkAccount))
	r.flink, err = r.kubernetes.NewNativeFlink(ctx, lab.NewestFlink, 2, 0.1, 0.8)
	require.NoError(t, err)
	require.NoError(t, r.service.AwaitNodes(ctx, func(node status.NodeStatus) bool { return node.Name != "hot" || node.Usage.CPU > 0.28 }))

	require.Regexp(t, `Label +failed`, r.doctor(t, lab.Namespace))
	r.label(t, lab.Namespace, "true")
	t.Run("the hook checks in, the probe reports, and the job is placed", r.testInjectedJob)
	neighbour.Kill()
	t.Run("tokens", r.testTokens)
	t.Run("a strict namespace", r.testStrictNamespace)
	t.Run("an image that can't be pulled", r.testRescue)
	t.Run("with the label gone the same job runs", func(t *testing.T) {
		r.label(t, lab.Namespace, nil)
		r.testPlainJob(t)
	})
	t.Run("with the service down the same job runs", func(t *testing.T) {
		require.NoError(t, r.flink.Pods.RemoveAll(ctx))
		r.label(t, lab.Namespace, "true")
		r.service.Stop()
		require.Regexp(t, `Label +ok.*\n *Webhook +failed`, r.doctor(t, lab.Namespace))
		r.testPlainJob(t)
	})
}

func (r *injectionRig) doctor(t *testing.T, namespace string) string {
	arguments := append([]string{"doctor", "--namespace", namespace, "--server", r.service.URL}, r.kubernetes.AdminFlags()...)
	output, _ := r.lab.Output(t.Context(), []string{"SLOTWISE_TOKEN=" + r.service.Token()}, r.lab.Binary(), arguments...)
	return output
}

// label waits until the webhook acts on the change.
func (r *injectionRig) label(t *testing.T, namespace string, value any) {
	require.NoError(t, r.kubernetes.Label(t.Context(), namespace, value))
	require.NoError(t, lab.Await(t.Context(), time.Minute, func() error {
		pod := confinedJobManager()
		err := r.kubernetes.Call(t.Context(), http.MethodPost, podsOf(namespace)+"?dryRun=All", pod, pod)
		if err == nil && kube.FlinkPodOf(pod).IsInjected != (value != nil) {
			return errors.New("the webhook does not follow the label yet")
		}
		return err
	}))
}

func podsOf(namespace string) string { return "/api/v1/namespaces/" + namespace + "/pods" }

func confinedJobManager() *core.Pod {
	pod := lab.JobManagerPod("orders")
	pod.Spec.Containers[0].SecurityContext = kube.Confined(9999)
	return pod
}

func (r *injectionRig) newNamespace(t *testing.T, name string, labels object) {
	require.NoError(t, r.kubernetes.Call(t.Context(), http.MethodPost, "/api/v1/namespaces", object{"metadata": object{"name": name, "labels": labels}}, nil))
	require.NoError(t, r.kubernetes.CreateAccount(t.Context(), name, lab.FlinkAccount))
	r.label(t, name, "true")
}

func theJob() lab.JobSpec { return lab.Tally(40, 10*time.Minute, 4).CountedBy(2).WithCheckpoints() }

func (r *injectionRig) testInjectedJob(t *testing.T) {
	ctx := t.Context()
	job, _, err := r.flink.StartApplicationPod(ctx, theJob())
	require.NoError(t, err)
	_, err = job.AwaitRunning(ctx)
	require.NoError(t, err)
	r.awaitClusters(t, "lab.default in default, hook true, polled true")

	pods, err := r.flink.Pods.AwaitBound(ctx, 2)
	require.NoError(t, err)
	require.Equal(t, map[string]int{"a": 1, "b": 1}, lab.NodesOf(pods))
	counters, err := job.Attempts(ctx)
	require.NoError(t, err)
	require.NotEqual(t, counters[0].TaskManagerID, counters[1].TaskManagerID)
	metrics, err := r.service.Text(ctx, "/metrics")
	require.NoError(t, err)
	require.Regexp(t, `slotwise_assignments_total\{result="(apply|decline)"\} 1`, metrics)

	require.NoError(t, lab.Await(ctx, time.Minute, func() error {
		gauges, err := r.flink.TaskManagerMetrics(ctx, pods[0].Name)
		if err == nil && !strings.Contains(gauges, "slotwise.cpuTimeMsPerSecond") {
			return errors.New("the probe has no gauge")
		}
		return err
	}))
	require.Regexp(t, `Label +ok.*\n *Webhook +ok.*\n *Injection +ok.*\n *Token +ok.*\n *Hook +ok`, r.doctor(t, lab.Namespace))
}

func (r *injectionRig) testPlainJob(t *testing.T) {
	job, pod, err := r.flink.StartApplicationPod(t.Context(), theJob())
	require.NoError(t, err)
	require.Empty(t, pod.Spec.InitContainers)
	_, err = job.AwaitRunning(t.Context())
	require.NoError(t, err)
	require.NotContains(t, r.flink.JobManager.Log(), "Slotwise is")
}

func (r *injectionRig) testTokens(t *testing.T) {
	ctx := t.Context()
	r.newNamespace(t, "other", nil)
	must := func(token string, err error) string {
		require.NoError(t, err)
		return token
	}
	create := func(namespace, cluster, component string) *core.Pod {
		pod := lab.JobManagerPod(cluster)
		pod.Labels["component"], pod.Labels["type"] = component, "flink-standalone-kubernetes"
		require.NoError(t, r.kubernetes.Call(ctx, http.MethodPost, podsOf(namespace), pod, pod))
		return pod
	}
	tokenOf := func(pod *core.Pod, audiences ...string) string {
		return must(r.kubernetes.TokenOf(ctx, pod, audiences...))
	}
	jobManager := create(lab.Namespace, lab.Cluster, "jobmanager")
	own := tokenOf(jobManager, kube.Audience)
	for name, test := range map[string]struct {
		token  string
		status int
	}{
		"the JobManager's own":      {own, http.StatusOK},
		"one that expires soon":     {must(r.kubernetes.Expiring(own, time.Now().Add(5*time.Minute))), http.StatusOK},
		"one that has expired":      {must(r.kubernetes.Expiring(own, time.Now().Add(-5*time.Minute))), http.StatusUnauthorized},
		"one that has just expired": {must(r.kubernetes.Expiring(own, time.Now().Add(-time.Second))), http.StatusUnauthorized},
		"another namespace's":       {tokenOf(create("other", lab.Cluster, "jobmanager"), kube.Audience), http.StatusForbidden},
		"another cluster's":         {tokenOf(create(lab.Namespace, "billing", "jobmanager"), kube.Audience), http.StatusForbidden},
		"a TaskManager's":           {tokenOf(create(lab.Namespace, lab.Cluster, "taskmanager"), kube.Audience), http.StatusForbidden},
		"one of no pod":             {must(r.kubernetes.Token(ctx, lab.Namespace, lab.FlinkAccount, kube.Audience)), http.StatusForbidden},
		"another audience's":        {tokenOf(jobManager, "vault"), http.StatusUnauthorized},
		"the apiserver's":           {tokenOf(jobManager), http.StatusUnauthorized},
	} {
		checkIn := protocol.CheckIn{Instance: "test", Ref: &protocol.ClusterRef{Namespace: lab.Namespace, ClusterID: lab.Cluster}}
		var reply protocol.CheckInReply
		_, err := r.service.CallAs(ctx, test.token, http.MethodPost, "/api/v1/clusters/lab.default/check-ins", checkIn, &reply)
		require.NoError(t, err)
		require.Equal(t, test.status == http.StatusOK, reply.Cluster == "lab.default", "a check-in with %s", name)
		got, err := r.service.CallAs(ctx, test.token, http.MethodPost, "/api/v1/clusters/lab.default/orderings", r.lab.OneSlot(name), nil)
		require.NoError(t, err)
		require.Equal(t, test.status, got, "an ordering with %s", name)
	}
}

// testStrictNamespace has the restricted level of Pod Security, and a quota that the pod fills exactly.
func (r *injectionRig) testStrictNamespace(t *testing.T) {
	ctx := t.Context()
	r.newNamespace(t, "strict", object{"pod-security.kubernetes.io/enforce": "restricted"})
	hard := object{"requests.cpu": "50m", "limits.cpu": "50m", "requests.memory": "1Gi", "limits.memory": "1Gi"}
	none := object{"requests.cpu": "0", "limits.cpu": "0", "requests.memory": "0", "limits.memory": "0"}
	const quotas = "/api/v1/namespaces/strict/resourcequotas"
	require.NoError(t, r.kubernetes.Call(ctx, http.MethodPost, quotas, object{"metadata": object{"name": "all"}, "spec": object{"hard": hard}}, nil))
	require.NoError(t, r.kubernetes.Call(ctx, http.MethodPatch, quotas+"/all/status", object{"status": object{"hard": hard, "used": none}}, nil))

	pod := confinedJobManager()
	require.NoError(t, lab.Await(ctx, time.Minute, func() error { return r.kubernetes.Call(ctx, http.MethodPost, podsOf("strict"), pod, pod) }))
	require.True(t, kube.FlinkPodOf(pod).IsInjected)
	require.Equal(t, core.PodQOSGuaranteed, pod.Status.QOSClass)
	require.NoError(t, lab.Await(ctx, time.Minute, func() error {
		err := r.kubernetes.Call(ctx, http.MethodPost, podsOf("strict")+"?dryRun=All", confinedJobManager(), nil)
		if !strings.Contains(fmt.Sprint(err), "exceeded quota") {
			return fmt.Errorf("the quota is not in force: %w", err)
		}
		return nil
	}))
}

func (r *injectionRig) testRescue(t *testing.T) {
	ctx := t.Context()
	r.newNamespace(t, "offline", nil)
	create := func() *core.Pod {
		pod := confinedJobManager()
		// No node has this label, so the pod needs no kubelet to be deleted.
		pod.Spec.NodeSelector = map[string]string{"pool": "none"}
		require.NoError(t, r.kubernetes.Call(ctx, http.MethodPost, podsOf("offline"), pod, pod))
		return pod
	}
	stuck := podsOf("offline") + "/" + create().Name
	waiting := object{"name": kube.InitContainer, "state": object{"waiting": object{"reason": "ErrImagePull"}}}
	require.NoError(t, r.kubernetes.Call(ctx, http.MethodPatch, stuck+"/status", object{"status": object{"initContainerStatuses": []object{waiting}}}, nil))
	require.NoError(t, lab.Await(ctx, time.Minute, func() error {
		if err := r.kubernetes.Call(ctx, http.MethodGet, stuck, nil, nil); !strings.Contains(fmt.Sprint(err), "404") {
			return errors.New("the stuck pod is still there")
		}
		return nil
	}))
	replacement := create()
	require.Empty(t, replacement.Spec.InitContainers)
	require.Regexp(t, `Injection +failed .*ErrImagePull`, r.doctor(t, "offline"))

	token, err := r.kubernetes.Token(ctx, "platform", "slotwise")
	require.NoError(t, err)
	err = r.kubernetes.CallAs(ctx, token, http.MethodDelete, podsOf("offline")+"/"+replacement.Name)
	require.ErrorContains(t, err, "Slotwise may delete only a pod that it injected")
}
