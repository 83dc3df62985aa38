package synthetic

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	core "k8s.io/api/core/v1"
	policy "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/types"
	metrics "k8s.io/metrics/pkg/apis/metrics/v1beta1"
)

func (f *Fleet) kubernetesRoutes() http.Handler {
	routes := http.NewServeMux()
	route := func(path string, kind schema.GroupVersionKind, list func(*http.Request) runtime.Object) {
		routes.HandleFunc("GET "+path, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", runtime.ContentTypeProtobuf)
			switch {
			case r.FormValue("sendInitialEvents") != "": // As an apiserver that can't stream a list.
				w.WriteHeader(http.StatusUnprocessableEntity)
			case r.FormValue("watch") != "":
				_ = http.NewResponseController(w).Flush()
				<-r.Context().Done()
			default:
				object := list(r)
				object.GetObjectKind().SetGroupVersionKind(kind)
				_ = protobuf.NewSerializer(nil, nil).Encode(object, w)
			}
		})
	}
	route("/api/v1/services", core.SchemeGroupVersion.WithKind("ServiceList"), func(*http.Request) runtime.Object {
		return &core.ServiceList{Items: f.services()}
	})
	route("/api/v1/namespaces", core.SchemeGroupVersion.WithKind("NamespaceList"), func(*http.Request) runtime.Object {
		return &core.NamespaceList{}
	})
	route("/apis/policy/v1/poddisruptionbudgets", policy.SchemeGroupVersion.WithKind("PodDisruptionBudgetList"), func(*http.Request) runtime.Object {
		return &policy.PodDisruptionBudgetList{}
	})
	flink := f.flinkRoutes()
	routes.HandleFunc("GET /api/v1/namespaces/{namespace}/services/{service}/proxy/{path...}", func(w http.ResponseWriter, r *http.Request) {
		var cluster int
		if _, err := fmt.Sscanf(r.PathValue("service"), "flink-%d-rest:8081", &cluster); err != nil {
			http.NotFound(w, r)
			return
		}
		r.URL.Path, r.URL.RawPath = fmt.Sprintf("/%d/%s", cluster, r.PathValue("path")), ""
		flink.ServeHTTP(w, r)
	})
	route("/api/v1/nodes", core.SchemeGroupVersion.WithKind("NodeList"), func(r *http.Request) runtime.Object {
		items, position := page(r, f.Nodes, f.node)
		return &core.NodeList{ListMeta: position, Items: items}
	})
	route("/api/v1/pods", core.SchemeGroupVersion.WithKind("PodList"), func(r *http.Request) runtime.Object {
		items, position := page(r, f.TaskManagers+f.OtherPods, f.pod)
		return &core.PodList{ListMeta: position, Items: items}
	})
	const metricsAPI = "/apis/metrics.k8s.io/v1beta1"
	route(metricsAPI+"/nodes", metrics.SchemeGroupVersion.WithKind("NodeMetricsList"), func(r *http.Request) runtime.Object {
		items, _ := page(r, f.Nodes, f.nodeUsage)
		return &metrics.NodeMetricsList{Items: items}
	})
	route(metricsAPI+"/pods", metrics.SchemeGroupVersion.WithKind("PodMetricsList"), func(r *http.Request) runtime.Object {
		count := f.TaskManagers + f.OtherPods
		if r.FormValue("labelSelector") == "component=taskmanager" {
			count = f.TaskManagers
		}
		items, _ := page(r, count, f.podUsage)
		return &metrics.PodMetricsList{Items: items}
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for f.IsKubernetesFrozen.Load() && r.Context().Err() == nil {
			time.Sleep(100 * time.Millisecond)
		}
		routes.ServeHTTP(w, r)
	})
}

func (f *Fleet) services() (all []core.Service) {
	for i := 0; i < f.Clusters && f.HasServices.Load(); i++ {
		labels := map[string]string{"app": ClusterName(i), "type": "flink-standalone-kubernetes"}
		all = append(all, core.Service{
			ObjectMeta: meta.ObjectMeta{Namespace: namespaceOf(i), Name: ClusterName(i) + "-rest", Labels: labels},
			Spec:       core.ServiceSpec{Ports: []core.ServicePort{{Name: "rest", Port: 8081}}},
		})
	}
	return all
}

// page ignores the limit for version 0, as the apiserver's cache does.
func page[T any](r *http.Request, count int, item func(int) T) (items []T, position meta.ListMeta) {
	from, _ := strconv.Atoi(r.FormValue("continue"))
	limit, _ := strconv.Atoi(r.FormValue("limit"))
	position.ResourceVersion = "1"
	if limit > 0 && from+limit < count && r.FormValue("resourceVersion") != "0" {
		count = from + limit
		position.Continue = strconv.Itoa(from + limit)
	}
	for i := from; i < count; i++ {
		items = append(items, item(i))
	}
	return items, position
}

func resources(cores, gibibytes float64) core.ResourceList {
	return core.ResourceList{
		"cpu":    *resource.NewMilliQuantity(int64(1000*cores), resource.DecimalSI),
		"memory": *resource.NewQuantity(int64(gibibytes*(1<<30)), resource.BinarySI),
	}
}

func nodeMeta(i int) meta.ObjectMeta {
	return meta.ObjectMeta{Name: nodeName(i), ResourceVersion: "1", Labels: map[string]string{
		"kubernetes.io/hostname": nodeName(i), "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64",
		"topology.kubernetes.io/zone": fmt.Sprint("zone-", i%3), "node.kubernetes.io/instance-type": fmt.Sprint("general-", coresOf(i)),
	}}
}

func (f *Fleet) node(i int) core.Node {
	size := resources(coresOf(i), 64)
	return core.Node{ObjectMeta: nodeMeta(i), Spec: core.NodeSpec{Unschedulable: f.IsCordoned.Load()}, Status: core.NodeStatus{
		Capacity: size, Allocatable: size, Conditions: []core.NodeCondition{{Type: core.NodeReady, Status: core.ConditionTrue}},
		Addresses: []core.NodeAddress{{Type: core.NodeInternalIP, Address: fmt.Sprintf("127.32.%d.%d", i>>8, i&255)}},
	}}
}

func (f *Fleet) podMeta(i int) meta.ObjectMeta {
	labels := map[string]string{"app": "storefront", "pod-template-hash": "7d9c6b5f48"}
	namespace := fmt.Sprint("shop-", i/500)
	if i < f.TaskManagers {
		namespace = namespaceOf(i / f.perCluster())
		labels = map[string]string{
			"app": ClusterName(i / f.perCluster()), "component": "taskmanager", "type": "flink-standalone-kubernetes", "slotwise/inject": "true",
		}
	}
	return meta.ObjectMeta{Name: f.podName(i), Namespace: namespace, UID: types.UID(f.podName(i)), ResourceVersion: "1", Labels: labels}
}

func (f *Fleet) pod(i int) core.Pod {
	pod := core.Pod{ObjectMeta: f.podMeta(i), Status: core.PodStatus{Phase: core.PodRunning, PodIP: podIP(i)}, Spec: core.PodSpec{
		NodeName: nodeName(i % f.Nodes),
		Containers: []core.Container{{
			Name: "main", Image: "flink", Resources: core.ResourceRequirements{Requests: resources(0.25, 1), Limits: resources(4, 2)},
		}},
	}}
	// This stands for the 4 KB of a real pod's environment, volumes, conditions and managed fields.
	pod.Annotations = map[string]string{"rest": strings.Repeat("x", 4000)}
	return pod
}

func (f *Fleet) nodeUsage(i int) metrics.NodeMetrics {
	cpu, memory := f.loadOf(i)
	return metrics.NodeMetrics{
		ObjectMeta: nodeMeta(i), Timestamp: meta.Now(), Window: meta.Duration{Duration: 15 * time.Second},
		Usage: resources(cpu*coresOf(i), memory*64),
	}
}

func (f *Fleet) podUsage(i int) metrics.PodMetrics {
	return metrics.PodMetrics{
		ObjectMeta: f.podMeta(i), Timestamp: meta.Now(), Window: meta.Duration{Duration: 15 * time.Second},
		Containers: []metrics.ContainerMetrics{{Name: "main", Usage: resources(0.3, 1)}},
	}
}
