package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"

	"slotwise/internal/record"
	"slotwise/internal/source/kube"
	"slotwise/internal/status"
	"slotwise/test/lab"
)

type nativeRig struct {
	lab        *lab.Lab
	kubernetes *lab.Kubernetes
	service    *lab.Service
	flink      *lab.Flink
}

func TestNativeFlinkOnTheRealScheduler(t *testing.T) {
	ctx := t.Context()
	l := lab.ForTest(t,
		lab.NodeSpec{Name: "a", Cores: 0.6, Memory: 16 << 30},
		lab.NodeSpec{Name: "b", Cores: 0.6, Memory: 16 << 30},
		lab.NodeSpec{Name: "hot", Cores: 0.6, Memory: 16 << 30})
	neighbour, err := l.Nodes[2].StartNeighbour(1)
	require.NoError(t, err)
	r := &nativeRig{lab: l}
	r.kubernetes, err = l.StartKubernetes(ctx)
	require.NoError(t, err)
	require.NoError(t, r.kubernetes.StartScheduler())
	webhook, err := l.NewWebhook()
	require.NoError(t, err)
	r.service, err = l.StartService(ctx, r.kubernetes.Flags(), webhook.Flags(), []string{"--discover-selector", "team!=other"})
	require.NoError(t, err)
	r.flink, err = r.kubernetes.NewNativeFlink(ctx, lab.NewestFlink, 2, 0.1, 0.6)
	require.NoError(t, err)
	require.NoError(t, r.flink.StartJobManager(ctx, r.service.HookConfig()))
	require.NoError(t, r.service.AwaitNodes(ctx, func(node status.NodeStatus) bool { return node.Name != "hot" || node.Usage.CPU > 0.58 }))

	t.Run("discovery", r.testDiscovery)
	t.Run("without the webhook some pods land on the hot node", func(t *testing.T) {
		require.Positive(t, lab.NodesOf(r.bind(t, 6))["hot"])
	})
	require.NoError(t, r.kubernetes.RegisterWebhook(ctx, webhook))
	t.Run("a dry run", r.testDryRun)
	t.Run("with the webhook a burst spreads over the others", func(t *testing.T) {
		pods := r.bind(t, 6)
		require.Equal(t, map[string]int{"a": 3, "b": 3}, lab.NodesOf(pods))
		steerings := r.steerings(t)
		require.Len(t, steerings, 6)
		for _, pod := range pods {
			steering := steerings[slices.IndexFunc(steerings, func(s record.Steering) bool { return s.Pod == pod.Name })]
			require.Equal(t, []string{pod.Spec.NodeName, pod.Spec.NodeName}, []string{steering.AskedNode, steering.GotNode})
		}
	})
	t.Run("a job runs there, and a drain gets it a new TaskManager", func(t *testing.T) { r.testMove(t, neighbour) })
	t.Run("with the service down pods are still created", func(t *testing.T) {
		r.service.Stop()
		for _, pod := range r.bind(t, 2) {
			require.Nil(t, pod.Spec.Affinity)
		}
	})
}

// bind has Flink create pods, sees where the scheduler puts them, and clears the cluster again.
// Flink itself would keep pods that never started.
func (r *nativeRig) bind(t *testing.T, count int) []core.Pod {
	ctx := t.Context()
	r.flink.Pods.Hold.Store(true)
	defer r.flink.Pods.Hold.Store(false)
	_, err := r.flink.Submit(ctx, lab.Idle(2*count))
	require.NoError(t, err)
	pods, err := r.flink.Pods.AwaitBound(ctx, count)
	require.NoError(t, err)
	if pods[0].Spec.Affinity != nil {
		require.NoError(t, lab.Await(ctx, time.Minute, func() error {
			if slices.ContainsFunc(r.steerings(t), func(s record.Steering) bool { return s.GotNode == "" }) {
				return fmt.Errorf("a pod's node is not recorded")
			}
			return nil
		}))
	}
	r.flink.JobManager.Kill()
	require.NoError(t, r.kubernetes.Call(ctx, http.MethodDelete, lab.PodsPath+"?gracePeriodSeconds=0&labelSelector=type", nil, nil))
	require.NoError(t, r.flink.StartJobManager(ctx, r.service.HookConfig()))
	return pods
}

func (r *nativeRig) steerings(t *testing.T) []record.Steering {
	var list struct{ Steerings []record.Steering }
	require.NoError(t, r.service.Call(t.Context(), http.MethodGet, "/api/v1/steerings", nil, &list))
	return list.Steerings
}

func (r *nativeRig) awaitClusters(t *testing.T, wanted string) []status.ClusterStatus {
	t.Helper()
	var list struct{ Clusters []status.ClusterStatus }
	require.NoError(t, lab.Await(t.Context(), time.Minute, func() error {
		list.Clusters = nil
		require.NoError(t, r.service.Call(t.Context(), http.MethodGet, "/api/v1/clusters", nil, &list))
		var found []string
		for _, cluster := range list.Clusters {
			found = append(found, fmt.Sprintf("%s in %s, hook %t, polled %t",
				cluster.Name, cluster.Ref.Namespace, cluster.Hook.Alive, cluster.Polled))
		}
		if text := strings.Join(found, "; "); text != wanted {
			return fmt.Errorf("the clusters are %s", text)
		}
		return nil
	}))
	return list.Clusters
}

func (r *nativeRig) testDiscovery(t *testing.T) {
	ctx := t.Context()
	staging := map[string]any{"metadata": map[string]any{"name": "staging"}}
	require.NoError(t, r.kubernetes.Call(ctx, http.MethodPost, "/api/v1/namespaces", staging, nil))
	for i, service := range []struct {
		id     string
		labels map[string]string
	}{
		{lab.Cluster, map[string]string{"type": "flink-standalone-kubernetes"}},
		{"filtered", map[string]string{"team": "other"}},
		{"unrelated", map[string]string{"type": "web"}},
	} {
		ip := fmt.Sprint("127.0.1.", 20+i)
		port, err := r.lab.ServeNothing(ip)
		require.NoError(t, err)
		require.NoError(t, r.kubernetes.CreateFlinkService(ctx, "staging", service.id, ip, port, service.labels))
	}
	r.awaitClusters(t, "lab.default in default, hook true, polled true; lab.staging in staging, hook false, polled false")

	require.NoError(t, r.kubernetes.Call(ctx, http.MethodDelete, "/api/v1/namespaces/staging/services/lab-rest", nil, nil))
	r.awaitClusters(t, "lab.default in default, hook true, polled true")
}

func (r *nativeRig) testDryRun(t *testing.T) {
	hasZone := core.NodeSelectorRequirement{Key: "zone", Operator: core.NodeSelectorOpExists}
	inAZone := core.NodeSelectorTerm{MatchExpressions: []core.NodeSelectorRequirement{hasZone}}
	own := core.PreferredSchedulingTerm{Weight: 40, Preference: inAZone}
	pod := core.Pod{Spec: core.PodSpec{
		Containers: []core.Container{{Name: "main", Image: "flink"}},
		Affinity: &core.Affinity{NodeAffinity: &core.NodeAffinity{
			PreferredDuringSchedulingIgnoredDuringExecution: []core.PreferredSchedulingTerm{own},
		}},
	}}
	pod.GenerateName = "trial-"
	pod.Labels = map[string]string{"type": "flink-standalone-kubernetes", "app": "trial", "component": "taskmanager"}
	var terms []core.PreferredSchedulingTerm
	// The apiserver takes a moment to load a new webhook.
	require.NoError(t, lab.Await(t.Context(), time.Minute, func() error {
		var created core.Pod
		require.NoError(t, r.kubernetes.Call(t.Context(), http.MethodPost, lab.PodsPath+"?dryRun=All", pod, &created))
		terms = created.Spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution
		if len(terms) != 3 {
			return fmt.Errorf("the terms are %v", terms)
		}
		return nil
	}))
	require.Equal(t, own, terms[0])
	require.Equal(t, []string{"host-hot"}, terms[2].Preference.MatchExpressions[0].Values)
	require.Empty(t, r.steerings(t))
	r.awaitClusters(t, "lab.default in default, hook true, polled true")
}

func (r *nativeRig) testMove(t *testing.T, neighbour *lab.Process) {
	ctx := t.Context()
	job, err := r.flink.Submit(ctx, lab.Tally(20, 60*time.Second, 2).WithCheckpoints())
	require.NoError(t, err)
	pods, err := r.flink.Pods.AwaitBound(ctx, 1)
	require.NoError(t, err)
	first := pods[0]
	require.NotEqual(t, "hot", first.Spec.NodeName)
	_, err = job.AwaitRunning(ctx)
	require.NoError(t, err)

	jobManager := lab.JobManagerPod(lab.Cluster)
	jobManager.Spec.NodeName, jobManager.Labels[kube.InjectLabel] = "hot", "false"
	require.NoError(t, r.kubernetes.CreateAccount(ctx, lab.Namespace, lab.FlinkAccount))
	require.NoError(t, r.kubernetes.Call(ctx, http.MethodPost, lab.PodsPath, jobManager, jobManager))
	require.NoError(t, r.service.Drain(ctx, first.Spec.NodeName))
	move, err := r.service.AwaitMove(ctx, job, func(move record.Move) bool { return !move.State.IsAdvice() && !move.State.IsWithTheHook() })
	require.NoError(t, err)
	neighbour.Kill()
	require.Equal(t, record.MoveChecking, move.State, move.Reason)
	require.True(t, move.NeedsNewTaskManagers())
	require.NotContains(t, []string{"hot", first.Spec.NodeName}, move.Result.Nodes[0])

	result, err := job.Wait(ctx)
	require.NoError(t, err)
	require.NotContains(t, result.Placement, first.Name)
	restarts, err := job.Restarts(ctx)
	require.NoError(t, err)
	require.Equal(t, 1, restarts)
	var told core.EventList
	require.NoError(t, r.kubernetes.Call(ctx, http.MethodGet, "/api/v1/events?fieldSelector=reason=Restarting,involvedObject.uid="+string(jobManager.UID), nil, &told))
	require.Len(t, told.Items, 1)
	require.Contains(t, told.Items[0].Message, first.Spec.NodeName+" is being drained")
	require.Positive(t, r.awaitClusters(t, "lab.default in default, hook true, polled true")[0].Choices.WithoutChoice)
	_, err = r.flink.Pods.AwaitBound(ctx, 0)
	require.NoError(t, err)
}
