package kube

import (
	"cmp"
	"context"
	"unique"

	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/tools/cache"

	"slotwise/internal/fleet"
	"slotwise/internal/fleet/podfit"
	"slotwise/internal/fleet/quantity"
	"slotwise/scoring"
)

func newNodeMirror(client cache.Getter) (*mirror, error) {
	return newMirror(cache.NewListWatchFromClient(client, "nodes", core.NamespaceAll, fields.Everything()), &core.Node{}, machineOf)
}

func newPodMirror(client cache.Getter) (*mirror, error) {
	unfinished := fields.AndSelectors(
		fields.OneTermNotEqualSelector("status.phase", string(core.PodSucceeded)),
		fields.OneTermNotEqualSelector("status.phase", string(core.PodFailed)),
	)
	return newMirror(cache.NewListWatchFromClient(client, "pods", core.NamespaceAll, unfinished), &core.Pod{}, podOf)
}

func (c *Cluster) pollNodes(ctx context.Context) (fleet.Report, error) {
	machines, err := values[fleet.Machine](ctx, c.nodes)
	return fleet.Report{Machines: machines}, err
}

func (c *Cluster) pollPods(ctx context.Context) (fleet.Report, error) {
	return fleet.Report{Pods: c.podIndex}, c.pods.await(ctx)
}

func machineOf(node *core.Node) fleet.Machine {
	machine := fleet.Machine{Name: node.Name, Allocatable: resourcesOf(node.Status.Allocatable), Offer: podfit.OfferOf(node)}
	machine.Capacity = max(quantity.Cores(*node.Status.Capacity.Cpu()), machine.Allocatable.CPU)
	for _, address := range node.Status.Addresses {
		machine.Addresses = append(machine.Addresses, address.Address)
	}
	if node.Spec.Unschedulable {
		machine.Unavailable = "cordoned"
	}
	for _, condition := range node.Status.Conditions {
		if condition.Type == core.NodeReady && condition.Status != core.ConditionTrue {
			machine.Unavailable = "NotReady"
		}
		if condition.Type == core.NodeMemoryPressure && condition.Status == core.ConditionTrue {
			machine.MemoryPressure = true
		}
	}
	return machine
}

func podOf(pod *core.Pod) *fleet.Pod {
	kept := &fleet.Pod{
		PodName:     fleet.PodName{Namespace: unique.Make(pod.Namespace).Value(), Name: pod.Name},
		Node:        unique.Make(pod.Spec.NodeName).Value(),
		Running:     pod.Status.Phase == core.PodRunning,
		HostNetwork: pod.Spec.HostNetwork,
		Requests:    podfit.RequestsOf(pod),
		Steering:    pod.Annotations[SteeringAnnotation],
	}
	if _, isTaskManager := ClusterOfTaskManager(pod); isTaskManager && pod.Labels[typeLabel] == native {
		kept.Replaceable = podfit.NeedsOf(pod)
	}
	kept.CPURequest, kept.CPULimit = CPUOf(pod)
	if pod.Status.PodIP != "" {
		kept.IPs = []string{pod.Status.PodIP}
	}
	for _, other := range pod.Status.PodIPs {
		if other.IP != pod.Status.PodIP {
			kept.IPs = append(kept.IPs, other.IP)
		}
	}
	return kept
}

// mainContainer is the one that is named as in Flink's own manifests, or else the first.
func mainContainer(pod *core.Pod) (main core.Container) {
	for i, container := range pod.Spec.Containers {
		if i == 0 || container.Name == "flink-main-container" || container.Name == "taskmanager" {
			main = container
		}
	}
	return main
}

// CPUOf is that of the pod's Flink container, as a sidecar's CPU is of no use to a slot.
func CPUOf(pod *core.Pod) (request, limit scoring.Cores) {
	resources := mainContainer(pod).Resources
	request, limit = quantity.Cores(*resources.Requests.Cpu()), quantity.Cores(*resources.Limits.Cpu())
	if whole := pod.Spec.Resources; whole != nil {
		request, limit = cmp.Or(request, quantity.Cores(*whole.Requests.Cpu())), cmp.Or(limit, quantity.Cores(*whole.Limits.Cpu()))
	}
	return request, limit
}
