package e2e

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"slotwise/internal/record"
	"slotwise/internal/status"
	"slotwise/test/lab"
)

type steeringRig struct {
	lab        *lab.Lab
	kubernetes *lab.Kubernetes
	service    *lab.Service
}

func TestDiscoveryAndSteeringOnTheRealScheduler(t *testing.T) {
	ctx := t.Context()
	l := lab.ForTest(t,
		lab.NodeSpec{Name: "a", Cores: 0.6, Memory: 16 << 30},
		lab.NodeSpec{Name: "b", Cores: 0.6, Memory: 16 << 30},
		lab.NodeSpec{Name: "hot", Cores: 0.6, Memory: 16 << 30})
	_, err := l.Nodes[2].StartNeighbour(1)
	require.NoError(t, err)
	r := &steeringRig{lab: l}
	r.kubernetes, err = l.StartKubernetes(ctx)
	require.NoError(t, err)
	require.NoError(t, r.kubernetes.StartScheduler())
	// The pods of standalone TaskManagers would never get a reading, and so hide whose a node's load is.
	require.NoError(t, r.kubernetes.Call(ctx, http.MethodDelete, lab.PodsPath+"?gracePeriodSeconds=0", nil, nil))
	webhook, err := l.NewWebhook()
	require.NoError(t, err)
	r.service, err = l.StartService(ctx, r.kubernetes.Flags(), webhook.Flags(), []string{"--discover-selector", "team!=other"})
	require.NoError(t, err)
	port, err := l.ServeNothing("127.0.1.10")
	require.NoError(t, err)
	require.NoError(t, r.kubernetes.CreateFlinkService(ctx, lab.Namespace, lab.Cluster, "127.0.1.10", port, nil))
	require.NoError(t, r.service.AwaitNodes(ctx, func(node status.NodeStatus) bool { return node.Name != "hot" || node.Usage.CPU > 0.58 }))

	t.Run("discovery", r.testDiscovery)
	t.Run("without the webhook some pods land on the hot node", func(t *testing.T) {
		require.Positive(t, nodesOf(r.bind(t, 6))["hot"])
	})
	require.NoError(t, r.kubernetes.RegisterWebhook(ctx, webhook))
	t.Run("a dry run", r.testDryRun)
	t.Run("with the webhook a burst spreads over the others", func(t *testing.T) {
		pods := r.bind(t, 6)
		require.Equal(t, map[string]int{"a": 3, "b": 3}, nodesOf(pods))
		steerings := r.steerings(t)
		require.Len(t, steerings, 6)
		for _, pod := range pods {
			steering := steerings[slices.IndexFunc(steerings, func(s record.Steering) bool { return s.Pod == pod.Name })]
			require.Equal(t, []string{pod.Spec.NodeName, pod.Spec.NodeName}, []string{steering.AskedNode, steering.GotNode})
		}
	})
	t.Run("with the service down pods are still created", func(t *testing.T) {
		r.service.Stop()
		for _, pod := range r.bind(t, 2) {
			require.Nil(t, pod.Spec.Affinity)
		}
	})
}

// bind creates TaskManagers' pods, sees where the scheduler puts them, and deletes them again.
func (r *steeringRig) bind(t *testing.T, count int) []core.Pod {
	ctx := t.Context()
	for range count {
		pod := lab.JobManagerPod(lab.Cluster)
		pod.Name, pod.Labels["component"] = strings.ToLower(rand.Text()), "taskmanager"
		pod.Spec.Containers[0].Resources.Limits[core.ResourceCPU] = resource.MustParse("600m")
		pod.Spec.Containers[0].Resources.Requests = core.ResourceList{core.ResourceCPU: resource.MustParse("100m")}
		require.NoError(t, r.kubernetes.Call(ctx, http.MethodPost, lab.PodsPath, pod, nil))
	}
	var bound core.PodList
	await(t, func() error {
		require.NoError(t, r.kubernetes.Call(ctx, http.MethodGet, lab.PodsPath+"?labelSelector=type&fieldSelector=spec.nodeName!=", nil, &bound))
		if len(bound.Items) < count {
			return fmt.Errorf("%d pods are bound", len(bound.Items))
		}
		if bound.Items[0].Spec.Affinity != nil && slices.ContainsFunc(r.steerings(t), func(s record.Steering) bool { return s.GotNode == "" }) {
			return errors.New("a pod's node is not recorded")
		}
		return nil
	})
	require.NoError(t, r.kubernetes.Call(ctx, http.MethodDelete, lab.PodsPath+"?gracePeriodSeconds=0&labelSelector=type", nil, nil))
	return bound.Items
}

func nodesOf(pods []core.Pod) map[string]int {
	counts := map[string]int{}
	for _, pod := range pods {
		counts[pod.Spec.NodeName]++
	}
	return counts
}

func (r *steeringRig) steerings(t *testing.T) []record.Steering {
	var list struct{ Steerings []record.Steering }
	require.NoError(t, r.service.Call(t.Context(), http.MethodGet, "/api/v1/steerings", nil, &list))
	return list.Steerings
}

func (r *steeringRig) awaitClusters(t *testing.T, wanted string) {
	t.Helper()
	var list struct{ Clusters []status.ClusterStatus }
	require.NoError(t, lab.Await(t.Context(), time.Minute, func() error {
		list.Clusters = nil
		require.NoError(t, r.service.Call(t.Context(), http.MethodGet, "/api/v1/clusters", nil, &list))
		var found []string
		for _, cluster := range list.Clusters {
			found = append(found, cluster.Name)
		}
		if text := strings.Join(found, "; "); text != wanted {
			return fmt.Errorf("the clusters are %s", text)
		}
		return nil
	}))
}

func (r *steeringRig) testDiscovery(t *testing.T) {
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
	r.awaitClusters(t, "lab.default; lab.staging")

	require.NoError(t, r.kubernetes.Call(ctx, http.MethodDelete, "/api/v1/namespaces/staging/services/lab-rest", nil, nil))
	r.awaitClusters(t, "lab.default")
}

func (r *steeringRig) testDryRun(t *testing.T) {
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
	r.awaitClusters(t, "lab.default")
}
