package kube

import (
	"strings"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"slotwise/internal/fleet"
	"slotwise/internal/protocol"
)

// SteeringAnnotation holds the id of the steering that changed a pod.
const SteeringAnnotation = "slotwise/steering"

// The labels that Flink and its operator put on their pods and Services.
const (
	typeLabel, clusterLabel, componentLabel = "type", "app", "component"
	native, standalone                      = "flink-native-kubernetes", "flink-standalone-kubernetes"
)

// Component is the part that a pod plays in its Flink cluster.
type Component string

// The values of the label "component".
const (
	JobManager  Component = "jobmanager"
	TaskManager Component = "taskmanager"
)

// ComponentOf is empty for a pod that is not Flink's. It needs no label "type", which manifests that are written by hand lack.
func ComponentOf(pod *core.Pod) (protocol.ClusterRef, Component) {
	ref, _ := clusterRefOf(pod.ObjectMeta)
	component := Component(pod.Labels[componentLabel])
	if !hasValidName(ref) || (component != JobManager && component != TaskManager) {
		return ref, ""
	}
	return ref, component
}

func clusterRefOf(object meta.ObjectMeta) (ref protocol.ClusterRef, isFlink bool) {
	ref = protocol.ClusterRef{Namespace: object.Namespace, ClusterID: object.Labels[clusterLabel]}
	kind := object.Labels[typeLabel]
	return ref, (kind == native || kind == standalone) && hasValidName(ref)
}

func hasValidName(ref protocol.ClusterRef) bool {
	return protocol.IsClusterName(ref.ClusterID) && protocol.IsClusterName(ref.ClusterID+"."+ref.Namespace)
}

// Describe is nil for a pod that is not Flink's. It also knows the labels of other charts and operators, and pods
// with none, since a drain must miss no pod of Flink.
func Describe(pod *core.Pod) *fleet.FlinkPod {
	component := guessComponent(pod)
	if component == "" {
		return nil
	}
	ref, isTyped := clusterRefOf(pod.ObjectMeta)
	described := &fleet.FlinkPod{IsJobManager: component == JobManager, Workload: workloadOf(pod), IsTyped: isTyped}
	if hasValidName(ref) {
		described.App = ref.ClusterID
	}
	return described
}

func guessComponent(pod *core.Pod) Component {
	signs := []string{pod.Labels[componentLabel], pod.Labels["app.kubernetes.io/component"], pod.Labels["flink-deployment-type"]}
	for _, container := range pod.Spec.Containers {
		signs = append(signs, container.Name)
		if len(container.Args) > 0 {
			signs = append(signs, container.Args[0])
		}
	}
	for _, sign := range signs {
		switch sign {
		case string(JobManager), "standalone-job":
			return JobManager
		case string(TaskManager):
			return TaskManager
		}
	}
	return ""
}

func workloadOf(pod *core.Pod) string {
	if len(pod.OwnerReferences) == 0 {
		return ""
	}
	return idFrom(strings.TrimSuffix(pod.OwnerReferences[0].Name, "-"+pod.Labels["pod-template-hash"]))
}

// idFrom makes a cluster's id of the name of one of its objects. It is empty if that gives no valid id.
func idFrom(name string) string {
	for _, component := range []Component{JobManager, TaskManager} {
		name = strings.TrimSuffix(name, "-"+string(component))
	}
	if len(validation.IsValidLabelValue(name)) > 0 {
		return ""
	}
	return name
}
