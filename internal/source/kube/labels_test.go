package kube

import (
	"testing"

	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slotwise/internal/protocol"
)

func TestTheClustersOfOtherOperatorsAreInjectedAndDiscoveredUnderOneName(t *testing.T) {
	for way, test := range map[string]struct {
		labels   map[string]string
		restPort string
	}{
		"Bitnami":   {map[string]string{"app.kubernetes.io/name": "flink", "app.kubernetes.io/instance": "orders", "app.kubernetes.io/component": "jobmanager"}, "http"},
		"Lyft":      {map[string]string{"flink-app": "orders", "flink-deployment-type": "jobmanager"}, "ui"},
		"Spotify":   {map[string]string{"app": "flink", "cluster": "orders", "component": "jobmanager"}, "ui"},
		"Ververica": {map[string]string{"app": "flink-job", "deploymentName": "orders", "component": "jobmanager"}, "ui"},
	} {
		t.Run(way, func(t *testing.T) {
			wanted := protocol.ClusterRef{Namespace: "shop", ClusterID: "orders"}
			pod := &core.Pod{ObjectMeta: meta.ObjectMeta{Namespace: "shop", GenerateName: "orders-jobmanager-", Labels: test.labels}}
			ref, component := ComponentOf(pod)
			require.Equal(t, []any{wanted, JobManager}, []any{ref, component})
			require.True(t, Describe(pod).IsTyped)
			found := flinkServiceOf(&core.Service{
				ObjectMeta: meta.ObjectMeta{Namespace: "shop", Name: "orders-jobmanager", Labels: test.labels},
				Spec:       core.ServiceSpec{Selector: test.labels, Ports: []core.ServicePort{{Name: "rpc", Port: 6123}, {Name: test.restPort, Port: 8081}}},
			})
			require.Equal(t, []any{wanted, "orders-jobmanager.shop.svc:8081"}, []any{found.Ref, found.Address})
		})
	}
}

func TestALabelClusterThatMeansKubernetesRenamesNothing(t *testing.T) {
	labels := map[string]string{"app": "flink", "cluster": "east", "component": "jobmanager"}
	ref, _ := ComponentOf(&core.Pod{ObjectMeta: meta.ObjectMeta{Namespace: "shop", GenerateName: "flink-jobmanager-", Labels: labels}})
	require.Equal(t, "flink", ref.ClusterID)
}
