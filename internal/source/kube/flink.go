package kube

import (
	"strings"

	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"slotwise/internal/fleet"
)

// SteeringAnnotation holds the id of the steering that changed a pod.
const SteeringAnnotation = "slotwise/steering"

// Describe is nil for a pod that is not Flink's. It also knows pods with no labels, since a drain must miss none.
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
	signs := []string{string(labelledComponent(pod.Labels))}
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
