package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slotwise/internal/protocol"
	"slotwise/internal/source/kube"
	"slotwise/test/kubelab"
	"slotwise/test/lab"
)

func podsOf(namespace string) string { return "/api/v1/namespaces/" + namespace + "/pods" }

func confinedJobManager() *core.Pod {
	pod := lab.JobManagerPod("orders")
	pod.Spec.Containers[0].Image = kubelab.ShellImage
	pod.Spec.Containers[0].SecurityContext = kube.Confined(9999)
	return pod
}

func oneSlot(id string) protocol.Request {
	return protocol.Request{
		RequestID: id, Jobs: []protocol.Job{{ID: id, Slots: 1}}, TaskManagers: []protocol.TaskManager{{ID: "tm", Slots: 1, FreeSlots: 1}},
	}
}

func (r *realRig) newNamespace(t *testing.T, name string, labels object) {
	require.NoError(t, r.Create(t.Context(), "namespaces", object{"metadata": object{"name": name, "labels": labels}}))
	require.NoError(t, r.CreateAccount(t.Context(), name, lab.FlinkAccount))
	t.Cleanup(func() { _ = r.Call(context.Background(), http.MethodDelete, "/api/v1/namespaces/"+name, nil, nil) })
	r.label(t, name)
}

// label runs the README's command, and waits until the webhook acts on it.
func (r *realRig) label(t *testing.T, namespace string) {
	_, err := r.Kubectl(t.Context(), "label", "namespace", namespace, "slotwise/inject=true", "--overwrite")
	require.NoError(t, err)
	r.awaitInjection(t, namespace, true)
}

// awaitInjection wants a few like answers in a row, as each replica has its own watch.
func (r *realRig) awaitInjection(t *testing.T, namespace string, isWanted bool) {
	await(t, func() error {
		for range 5 {
			pod := confinedJobManager()
			if err := r.Call(t.Context(), http.MethodPost, podsOf(namespace)+"?dryRun=All", pod, pod); err != nil {
				return err
			}
			if kube.FlinkPodOf(pod).IsInjected != isWanted {
				return fmt.Errorf("that a new pod is injected is still %t", !isWanted)
			}
		}
		return nil
	})
}

// deploy gives the pod an owner that replaces it.
func (r *realRig) deploy(t *testing.T, namespace string, pod *core.Pod) {
	deployment := apps.Deployment{ObjectMeta: meta.ObjectMeta{Name: "orders"}, Spec: apps.DeploymentSpec{
		Selector: &meta.LabelSelector{MatchLabels: pod.Labels},
		Template: core.PodTemplateSpec{ObjectMeta: meta.ObjectMeta{Labels: pod.Labels}, Spec: pod.Spec},
	}}
	require.NoError(t, r.Call(t.Context(), http.MethodPost, "/apis/apps/v1/namespaces/"+namespace+"/deployments", deployment, nil))
}

func (r *realRig) awaitPod(t *testing.T, namespace string, passes func(core.Pod) bool) (found core.Pod) {
	await(t, func() error {
		pods, err := r.Pods(t.Context(), namespace, "")
		if i := slices.IndexFunc(pods, passes); i >= 0 {
			found = pods[i]
			return nil
		}
		return errors.Join(fmt.Errorf("none of the %d pods is the one", len(pods)), err)
	})
	return found
}

func onWorkers(pod *core.Pod) *core.Pod {
	pod.Spec.Tolerations = []core.Toleration{{Operator: core.TolerationOpExists, Effect: core.TaintEffectNoSchedule}}
	return pod
}

// testUnpullableImage needs a worker that has never had Slotwise's image.
func (r *realRig) testUnpullableImage(t *testing.T) {
	ctx := t.Context()
	r.newNamespace(t, "offline", nil)
	require.NoError(t, r.SetNeighbours(ctx, kubelab.Neighbour{Node: "b"})) // The node then has the pod's own image.
	r.IsRegistryDown.Store(true)
	defer r.IsRegistryDown.Store(false)
	pod := onWorkers(confinedJobManager())
	pod.Spec.NodeName = "b"
	r.deploy(t, "offline", pod)
	r.awaitPod(t, "offline", func(pod core.Pod) bool { return kube.FlinkPodOf(&pod).IsInjected })

	replacement := r.awaitPod(t, "offline", func(pod core.Pod) bool { return pod.Status.Phase == core.PodRunning })
	require.Empty(t, replacement.Spec.InitContainers)
	require.Regexp(t, `Injection +failed .*(ErrImagePull|ImagePullBackOff)`, r.doctor(t, "offline"))
	token, err := r.Token(ctx, kubelab.Release, kubelab.Release)
	require.NoError(t, err)
	require.ErrorContains(t, r.CallAs(ctx, token, http.MethodDelete, podsOf("offline")+"/"+replacement.Name), "Slotwise may delete only a pod")
	require.NoError(t, r.SetNeighbours(ctx))
}

// testUnschedulablePod has a pod that steering thinks would fit, and that needs a node which an autoscaler would have to add.
func (r *realRig) testUnschedulablePod(t *testing.T) {
	r.newNamespace(t, "full", nil)
	pod := onWorkers(confinedJobManager())
	pod.Labels["component"] = "taskmanager"
	pod.Spec.Containers[0].Resources.Limits = nil
	nowhere := core.PodAffinityTerm{TopologyKey: core.LabelHostname, LabelSelector: &meta.LabelSelector{MatchLabels: map[string]string{"app": "none"}}}
	pod.Spec.Affinity = &core.Affinity{PodAffinity: &core.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []core.PodAffinityTerm{nowhere}}}
	r.deploy(t, "full", pod)
	r.awaitPod(t, "full", func(pod core.Pod) bool { return pod.Spec.Affinity.NodeAffinity != nil })
	r.awaitPod(t, "full", func(pod core.Pod) bool { return pod.Spec.Affinity.NodeAffinity == nil })
}

func (r *realRig) testOtherLabels(t *testing.T) {
	r.newNamespace(t, "others", nil)
	for name, labels := range map[string]map[string]string{
		"Bitnami": {"app.kubernetes.io/name": "flink", "app.kubernetes.io/instance": "orders", "app.kubernetes.io/component": "jobmanager"},
		"Lyft":    {"flink-app": "orders", "flink-deployment-type": "jobmanager"},
	} {
		pod := confinedJobManager()
		pod.Labels = labels
		require.NoError(t, r.Call(t.Context(), http.MethodPost, podsOf("others")+"?dryRun=All", pod, pod))
		require.True(t, kube.FlinkPodOf(pod).IsInjected, name)
	}
	output, err := r.Kubectl(t.Context(), "run", "jobmanager", "--namespace", "others", "--image", kubelab.ShellImage)
	require.NoError(t, err)
	require.Contains(t, output, "Warning: "+kube.NotInjected)
	require.Contains(t, output, kube.LabelsForPods)
	require.Regexp(t, `Label +warning .*such as jobmanager\n.*Give its template`, r.doctor(t, "others"))
}

func (r *realRig) testTokens(t *testing.T) {
	ctx := t.Context()
	const own = "tokens"
	r.newNamespace(t, own, nil)
	r.newNamespace(t, "other", nil)
	must := func(token string, err error) string {
		require.NoError(t, err)
		return token
	}
	create := func(namespace, cluster, component string) *core.Pod {
		pod := lab.JobManagerPod(cluster)
		pod.Labels["component"], pod.Labels["type"] = component, "flink-standalone-kubernetes"
		pod.Spec.NodeName, pod.Labels[kube.InjectLabel] = kubelab.System, "false"
		pod.Spec.Containers = []core.Container{{Name: "main", Image: kubelab.ShellImage}}
		require.NoError(t, r.Call(ctx, http.MethodPost, podsOf(namespace), pod, pod))
		return pod
	}
	tokenOf := func(pod *core.Pod, audiences ...string) string {
		return must(r.TokenOf(ctx, pod, audiences...))
	}
	jobManager := create(own, lab.Cluster, "jobmanager")
	token := tokenOf(jobManager, kube.Audience)
	for name, test := range map[string]struct {
		token  string
		status int
	}{
		"the JobManager's own":      {token, http.StatusOK},
		"one that expires soon":     {must(r.Expiring(token, time.Now().Add(5*time.Minute))), http.StatusOK},
		"one that has expired":      {must(r.Expiring(token, time.Now().Add(-5*time.Minute))), http.StatusUnauthorized},
		"one that has just expired": {must(r.Expiring(token, time.Now().Add(-time.Second))), http.StatusUnauthorized},
		"another namespace's":       {tokenOf(create("other", lab.Cluster, "jobmanager"), kube.Audience), http.StatusForbidden},
		"another cluster's":         {tokenOf(create(own, "billing", "jobmanager"), kube.Audience), http.StatusForbidden},
		"a TaskManager's":           {tokenOf(create(own, lab.Cluster, "taskmanager"), kube.Audience), http.StatusForbidden},
		"one of no pod":             {must(r.Token(ctx, own, lab.FlinkAccount, kube.Audience)), http.StatusForbidden},
		"another audience's":        {tokenOf(jobManager, "vault"), http.StatusUnauthorized},
		"the apiserver's":           {tokenOf(jobManager), http.StatusUnauthorized},
	} {
		checkIn := protocol.CheckIn{Instance: "test", Ref: &protocol.ClusterRef{Namespace: own, ClusterID: lab.Cluster}}
		var reply protocol.CheckInReply
		_, err := r.service.CallAs(ctx, test.token, http.MethodPost, "/api/v1/clusters/lab.tokens/check-ins", checkIn, &reply)
		require.NoError(t, err)
		require.Equal(t, test.status == http.StatusOK, reply.Cluster == "lab.tokens", "a check-in with %s", name)
		got, err := r.service.CallAs(ctx, test.token, http.MethodPost, "/api/v1/clusters/lab.tokens/orderings", oneSlot(name), nil)
		require.NoError(t, err)
		require.Equal(t, test.status, got, "an ordering with %s", name)
	}
}

// testStrictNamespace has the restricted level of Pod Security, and a quota that the pod fills exactly.
func (r *realRig) testStrictNamespace(t *testing.T) {
	ctx := t.Context()
	r.newNamespace(t, "strict", object{"pod-security.kubernetes.io/enforce": "restricted"})
	hard := object{"requests.cpu": "50m", "limits.cpu": "50m", "requests.memory": "1Gi", "limits.memory": "1Gi"}
	const quotas = "/api/v1/namespaces/strict/resourcequotas"
	require.NoError(t, r.Call(ctx, http.MethodPost, quotas, object{"metadata": object{"name": "all"}, "spec": object{"hard": hard}}, nil))

	pod := confinedJobManager()
	require.NoError(t, lab.Await(ctx, time.Minute, func() error { return r.Call(ctx, http.MethodPost, podsOf("strict"), pod, pod) }))
	require.True(t, kube.FlinkPodOf(pod).IsInjected)
	require.Equal(t, core.PodQOSGuaranteed, pod.Status.QOSClass)
	require.NoError(t, lab.Await(ctx, time.Minute, func() error {
		err := r.Call(ctx, http.MethodPost, podsOf("strict")+"?dryRun=All", confinedJobManager(), nil)
		if !strings.Contains(fmt.Sprint(err), "exceeded quota") {
			return fmt.Errorf("the quota is not in force: %w", err)
		}
		return nil
	}))
}
