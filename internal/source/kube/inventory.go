package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"unique"

	"github.com/google/uuid"
	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/cache"

	"slotwise/internal/fleet"
	"slotwise/internal/fleet/podfit"
	"slotwise/internal/fleet/quantity"
)

func newNodeMirror(client cache.Getter) *table[fleet.Machine] {
	texts := pool[string]{}
	keep := func(node *core.Node) fleet.Machine {
		shared := make(map[string]string, len(node.Labels))
		for key, value := range node.Labels {
			shared[texts.share(key, key)] = texts.share(value, value)
		}
		node.Labels = shared
		return machineOf(node)
	}
	return newTable(cache.NewListWatchFromClient(client, "nodes", core.NamespaceAll, fields.Everything()), &core.Node{}, keep)
}

func newPodMirror(client cache.Getter, index *fleet.Pods) *mirror {
	unfinished := fields.AndSelectors(
		fields.OneTermNotEqualSelector("status.phase", string(core.PodSucceeded)),
		fields.OneTermNotEqualSelector("status.phase", string(core.PodFailed)),
	)
	texts, requests := pool[string]{}, pool[podfit.Amounts]{}
	keep := func(whole *core.Pod) *fleet.Pod {
		pod := podOf(whole)
		pod.Namespace = texts.share(pod.Namespace, pod.Namespace)
		pod.Node = texts.share(pod.Node, pod.Node)
		pod.Requests = requests.share(fmt.Sprint(pod.Requests), pod.Requests)
		return pod
	}
	return newMirror(cache.NewListWatchFromClient(client, "pods", core.NamespaceAll, unfinished), &core.Pod{}, keep, index)
}

// pool lets the many objects with equal values share one copy. It starts afresh when it is full.
type pool[T any] map[string]T

func (p pool[T]) share(key string, value T) T {
	const maxValues = 20_000
	if shared, isKnown := p[key]; isKnown {
		return shared
	}
	if len(p) >= maxValues {
		clear(p)
	}
	p[key] = value
	return value
}

func (c *Cluster) pollNodes(ctx context.Context) (fleet.Report, error) {
	machines, err := c.nodes.list(ctx)
	return fleet.Report{Machines: machines, WatchedMachine: c.nodes.get}, cmp.Or(err, c.ping(ctx))
}

func (c *Cluster) pollPods(ctx context.Context) (fleet.Report, error) {
	return fleet.Report{Pods: c.podIndex, Allowances: c.allowances}, cmp.Or(c.pods.await(ctx), c.ping(ctx))
}

// ping finds an apiserver that hangs, whose watches only fall silent. Any answer will do.
func (c *Cluster) ping(ctx context.Context) error {
	err := c.core.Get().AbsPath("/version").MaxRetries(0).Do(ctx).Error()
	if err != nil && !errors.As(err, new(apierrors.APIStatus)) {
		return fmt.Errorf("the apiserver does not answer: %w", err)
	}
	return nil
}

func machineOf(node *core.Node) fleet.Machine {
	machine := fleet.Machine{Name: node.Name, Allocatable: resourcesOf(node.Status.Allocatable), Offer: podfit.OfferOf(node)}
	machine.Capacity = max(quantity.Cores(*node.Status.Capacity.Cpu()), machine.Allocatable.CPU)
	for _, address := range node.Status.Addresses {
		machine.Addresses = append(machine.Addresses, address.Address)
	}
	if node.Spec.Unschedulable {
		machine.Unavailable = fleet.Cordoned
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
		PodName:     fleet.PodName{Namespace: pod.Namespace, Name: pod.Name},
		Node:        pod.Spec.NodeName,
		Running:     pod.Status.Phase == core.PodRunning,
		HostNetwork: pod.Spec.HostNetwork,
		Requests:    podfit.RequestsOf(pod),
	}
	if id := pod.Annotations[SteeringAnnotation]; uuid.Validate(id) == nil {
		kept.Steering = id
	}
	kept.Flink = Describe(pod)
	if kept.Flink != nil {
		kept.Flink.UID, kept.Flink.IsEnding = string(pod.UID), pod.DeletionTimestamp != nil
		kept.Flink.Labels, kept.Flink.Consent = unique.Make(labels.Set(pod.Labels).String()).Value(), pod.Labels[InjectLabel]
	}
	if kept.IsTaskManager() {
		kept.Flink.Sidecars, kept.Flink.Sizing = sidecarsOf(pod), SizingOf(pod)
	}
	if kept.IsTaskManager() && pod.Labels[typeLabel] == native {
		kept.Replaceable = podfit.NeedsOf(atOwnSize(pod, kept.Sizing()))
	}
	if pod.Spec.NodeName == "" && pod.DeletionTimestamp == nil && isUnschedulable(pod) {
		kept.Unschedulable = podfit.NeedsOf(pod)
	}
	kept.CPURequest, kept.CPULimit = CPUOf(pod)
	kept.IPs[0] = fleet.ParseIP(pod.Status.PodIP)
	for _, other := range pod.Status.PodIPs {
		if ip := fleet.ParseIP(other.IP); ip != kept.IPs[0] {
			kept.IPs[1] = ip
		}
	}
	return kept
}
