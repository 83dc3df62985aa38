package lab

import (
	"context"
	"maps"
	"net/http"

	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// FlinkAccount is the service account of a JobManager's pod. A test creates it.
const FlinkAccount = "flink"

// JobManagerPod has the labels of a native cluster's.
func JobManagerPod(clusterID string) *core.Pod {
	size := core.ResourceList{core.ResourceCPU: resource.MustParse("50m"), core.ResourceMemory: resource.MustParse("1Gi")}
	return &core.Pod{
		ObjectMeta: meta.ObjectMeta{
			GenerateName: clusterID + "-",
			Labels:       map[string]string{"type": "flink-native-kubernetes", "app": clusterID, "component": "jobmanager"},
		},
		Spec: core.PodSpec{
			ServiceAccountName: FlinkAccount,
			Containers:         []core.Container{{Name: containerName, Image: "flink", Resources: core.ResourceRequirements{Requests: size, Limits: size}}},
		},
	}
}

// CreateFlinkService creates a REST Service as Flink's own client does, at a loopback cluster IP.
func (k *Kubernetes) CreateFlinkService(ctx context.Context, namespace, clusterID, ip string, port int, labels map[string]string) error {
	all := map[string]string{"type": "flink-native-kubernetes", "app": clusterID}
	maps.Copy(all, labels)
	return k.Call(ctx, http.MethodPost, "/api/v1/namespaces/"+namespace+"/services", object{
		"metadata": object{"name": clusterID + "-rest", "labels": all},
		"spec":     object{"clusterIP": ip, "ports": []object{{"name": "rest", "port": port}}},
	}, nil)
}
