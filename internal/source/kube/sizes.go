package kube

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slotwise/internal/fleet"
	"slotwise/internal/fleet/quantity"
	"slotwise/scoring"
)

const (
	// OwnSizeAnnotation has a [fleet.Size] in JSON, so that a loan can be returned with no database.
	OwnSizeAnnotation = "slotwise/own-cpu"
	// FieldManager is the name under which Kubernetes remembers our resizes.
	FieldManager = "slotwise"
)

// SizingOf is nil if it is not clear which container is Flink's.
func SizingOf(pod *core.Pod) *fleet.Sizing {
	index := MainContainerIndex(pod)
	if index < 0 {
		return nil
	}
	main := pod.Spec.Containers[index]
	status := statusOf(pod, main.Name)
	sizing := &fleet.Sizing{
		UID: string(pod.UID), Container: main.Name, Own: sizeOf(main.Resources), Asked: sizeOf(main.Resources),
		IsGuaranteed: pod.Status.QOSClass == core.PodQOSGuaranteed,
	}
	var marked fleet.Size
	sizing.IsMarked = json.Unmarshal([]byte(pod.Annotations[OwnSizeAnnotation]), &marked) == nil && marked.Limit > 0 && sizing.Asked.Limit > 0
	byUs, byOthers := resizersOf(pod, main.Name)
	isLoan := sizing.IsMarked && byUs && !byOthers && marked.Limit <= sizing.Asked.Limit && marked.Request <= sizing.Asked.Request
	if isLoan {
		sizing.Own = marked
	}
	if status.State.Running != nil {
		sizing.StartedAt = status.State.Running.StartedAt.Time
	}
	sizing.WhyFixed = whyFixed(pod, main, status)
	if byOthers || (sizing.IsMarked && marked != sizing.Own) {
		sizing.WhyFixed = "has a size that someone else has set"
	}
	sizing.Refusal, sizing.ResizingSince = lastResizeOf(pod)
	return sizing
}

func sizeOf(resources core.ResourceRequirements) fleet.Size {
	return fleet.Size{Request: quantity.Cores(*resources.Requests.Cpu()), Limit: quantity.Cores(*resources.Limits.Cpu())}
}

// ResourcesOf leaves out a figure of 0.
func ResourcesOf(size fleet.Size) core.ResourceRequirements {
	listOf := func(cores scoring.Cores) core.ResourceList {
		if cores == 0 {
			return nil
		}
		return core.ResourceList{core.ResourceCPU: *resource.NewMilliQuantity(quantity.Millicores(cores), resource.DecimalSI)}
	}
	return core.ResourceRequirements{Requests: listOf(size.Request), Limits: listOf(size.Limit)}
}

func statusOf(pod *core.Pod, container string) core.ContainerStatus {
	for _, status := range pod.Status.ContainerStatuses {
		if status.Name == container {
			return status
		}
	}
	return core.ContainerStatus{}
}

// resizersOf goes by Kubernetes' record of who last set the CPU of a running container.
func resizersOf(pod *core.Pod, container string) (byUs, byOthers bool) {
	for _, entry := range pod.ManagedFields {
		if entry.Subresource == "resize" && setsCPU(entry, container) {
			byUs = byUs || entry.Manager == FieldManager
			byOthers = byOthers || entry.Manager != FieldManager
		}
	}
	return byUs, byOthers
}

func setsCPU(entry meta.ManagedFieldsEntry, container string) bool {
	var fields struct {
		Spec struct {
			Containers map[string]struct {
				Resources map[string]map[string]any `json:"f:resources"`
			} `json:"f:containers"`
		} `json:"f:spec"`
	}
	if entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) != nil {
		return false
	}
	resources := fields.Spec.Containers[`k:{"name":"`+container+`"}`].Resources
	return resources["f:limits"]["f:cpu"] != nil || resources["f:requests"]["f:cpu"] != nil
}

func whyFixed(pod *core.Pod, main core.Container, status core.ContainerStatus) string {
	restartsForCPU := core.ContainerResizePolicy{ResourceName: core.ResourceCPU, RestartPolicy: core.RestartContainer}
	switch {
	case pod.Spec.Resources != nil:
		return "has resources for the whole pod"
	case main.Resources.Limits.Cpu().IsZero():
		return "has no CPU limit"
	case slices.Contains(main.ResizePolicy, restartsForCPU):
		return "would be restarted by a resize, as its resizePolicy says"
	case status.State.Running == nil || pod.DeletionTimestamp != nil:
		return "does not run"
	case status.Resources == nil:
		return "is on a Kubernetes or a kubelet that can't resize pods in place, which needs version 1.33"
	}
	return ""
}

func lastResizeOf(pod *core.Pod) (refusal string, underWaySince time.Time) {
	for _, condition := range pod.Status.Conditions {
		isUnderWay := condition.Type == core.PodResizeInProgress
		if isUnderWay {
			underWaySince = condition.LastTransitionTime.Time
		}
		if condition.Type == core.PodResizePending || (isUnderWay && condition.Reason == core.PodReasonError) {
			refusal = cmp.Or(refusal, condition.Reason+": "+condition.Message)
		}
	}
	return refusal, underWaySince
}

// atOwnSize is the pod as its owner would create it again.
func atOwnSize(pod *core.Pod, sizing *fleet.Sizing) *core.Pod {
	fresh := &core.Pod{Spec: pod.Spec}
	if sizing != nil && sizing.IsLent() && sizing.IsGuaranteed {
		fresh = fresh.DeepCopy()
		fresh.Spec.Containers[MainContainerIndex(pod)].Resources.Requests[core.ResourceCPU] = ResourcesOf(sizing.Own).Requests[core.ResourceCPU]
	}
	return fresh
}
