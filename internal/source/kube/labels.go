package kube

import (
	"strings"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slotwise/internal/protocol"
)

// The labels that Flink and its operator put on their pods and Services.
const (
	typeLabel, clusterLabel, componentLabel = "type", "app", "component"
	native, standalone                      = "flink-native-kubernetes", "flink-standalone-kubernetes"
)

// componentLabels are Flink's own, that of Bitnami's chart and that of Lyft's operator. The webhook's configuration lists them too.
var componentLabels = []string{componentLabel, "app.kubernetes.io/component", "flink-deployment-type"}

// What to add so that a pod is recognised, and so that its cluster is discovered.
const (
	LabelsForPods     = "Give its template the label app, with a name for its cluster, and component=jobmanager or component=taskmanager."
	LabelsForServices = "Give the JobManager's Service a port named rest, its pod's label app, and type=" + standalone + "."
)

// Component is the part that a pod plays in its Flink cluster.
type Component string

// The values of the labels that name a component.
const (
	JobManager  Component = "jobmanager"
	TaskManager Component = "taskmanager"
)

// ComponentOf is empty unless the pod's labels name both its cluster and its part in it.
func ComponentOf(pod *core.Pod) (protocol.ClusterRef, Component) {
	ref, _ := clusterRefOf(pod.ObjectMeta)
	if !hasValidName(ref) {
		return ref, ""
	}
	return ref, labelledComponent(pod.Labels)
}

// IsUnrecognised is true of a pod that seems to be Flink's, or asks for injection itself, and lacks the labels for it.
func IsUnrecognised(pod *core.Pod) bool {
	_, component := ComponentOf(pod)
	return component == "" && (guessComponent(pod) != "" || pod.Labels[InjectLabel] == "true")
}

func labelledComponent(labels map[string]string) Component {
	for _, key := range componentLabels {
		if component := Component(labels[key]); component == JobManager || component == TaskManager {
			return component
		}
	}
	return ""
}

// clusterRefOf reports whether Flink, or an operator or a chart that we know, has labelled the object.
// If not, the id is the label app, which several clusters may share.
func clusterRefOf(object meta.ObjectMeta) (ref protocol.ClusterRef, isFlink bool) {
	labels := object.Labels
	ref = protocol.ClusterRef{Namespace: object.Namespace, ClusterID: labels[clusterLabel]}
	switch app := labels[clusterLabel]; {
	case hasFlinksOwnType(labels):
	case labels["flink-app"] != "": // Lyft
		ref.ClusterID = labels["flink-app"]
	case app == "flink-job" && labels["deploymentName"] != "": // Ververica
		ref.ClusterID = labels["deploymentName"]
	case app == "flink" && strings.HasPrefix(object.GenerateName+object.Name, labels["cluster"]+"-"): // Spotify
		ref.ClusterID = labels["cluster"]
	case app == "" && labels["app.kubernetes.io/name"] == "flink": // Bitnami
		ref.ClusterID = labels["app.kubernetes.io/instance"]
	default:
		return ref, false
	}
	return ref, hasValidName(ref)
}

func hasFlinksOwnType(labels map[string]string) bool {
	return labels[typeLabel] == native || labels[typeLabel] == standalone
}

func hasValidName(ref protocol.ClusterRef) bool {
	return protocol.IsClusterName(ref.ClusterID) && protocol.IsClusterName(ref.ClusterID+"."+ref.Namespace)
}
