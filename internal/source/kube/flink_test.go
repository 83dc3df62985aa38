package kube

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slotwise/internal/fleet"
)

func TestFlinksPodsAreKnownHoweverTheyWereDeployed(t *testing.T) {
	for name, test := range map[string]struct {
		labels    map[string]string
		owner     string
		container core.Container
		wanted    *fleet.FlinkPod
	}{
		"natively": {
			labels: map[string]string{"type": native, "app": "etl", "component": "jobmanager", "pod-template-hash": "5f48"}, owner: "etl-5f48",
			wanted: &fleet.FlinkPod{IsJobManager: true, App: "etl", Workload: "etl", IsTyped: true},
		},
		"by Flink's manifests, with no label type": {
			labels: map[string]string{"app": "flink", "component": "taskmanager", "pod-template-hash": "5f48"}, owner: "orders-taskmanager-5f48",
			wanted: &fleet.FlinkPod{App: "flink", Workload: "orders"},
		},
		"by a chart":         {labels: map[string]string{"app.kubernetes.io/component": "jobmanager"}, wanted: &fleet.FlinkPod{IsJobManager: true}},
		"with no label":      {container: core.Container{Args: []string{"standalone-job"}}, wanted: &fleet.FlinkPod{IsJobManager: true}},
		"not a pod of Flink": {labels: map[string]string{"app": "shop", "component": "web"}},
	} {
		pod := &core.Pod{ObjectMeta: meta.ObjectMeta{Namespace: "shop", Labels: test.labels}}
		pod.Spec.Containers = []core.Container{test.container}
		if test.owner != "" {
			pod.OwnerReferences = []meta.OwnerReference{{Name: test.owner}}
		}
		require.Equal(t, test.wanted, Describe(pod), name)
	}
}

func TestServicesWithOneLabelAppAreTwoClustersIfTheySelectDifferentPods(t *testing.T) {
	idsOf := func(selectors map[string]map[string]string) (ids []string) {
		var found []FlinkService
		for _, name := range slices.Sorted(maps.Keys(selectors)) {
			found = append(found, flinkServiceOf(&core.Service{
				ObjectMeta: meta.ObjectMeta{Namespace: "shop", Name: name, Labels: map[string]string{"type": standalone, "app": "flink"}},
				Spec:       core.ServiceSpec{Selector: selectors[name], Ports: []core.ServicePort{{Name: "rest"}}},
			}))
		}
		tellApart(found)
		for _, service := range found {
			ids = append(ids, service.Ref.ClusterID)
		}
		return ids
	}
	require.Equal(t, []string{"billing", "orders"},
		idsOf(map[string]map[string]string{"billing-jobmanager": {"job": "billing"}, "orders-jobmanager-rest": {"job": "orders"}}))
	require.Equal(t, []string{"flink", "flink"},
		idsOf(map[string]map[string]string{"flink-rest": {"app": "flink", "component": "jobmanager"}, "public": {"app": "flink"}}))
}
