package kube

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"slotwise/internal/protocol"
)

const (
	// InitContainer is the name of the container that injection adds. Nothing else in a pod has that name.
	InitContainer = "slotwise-inject"
	// OptionsContainer is that of a second one, which saves the JVM options of Flink's own image and environment.
	OptionsContainer = "slotwise-options"
	// HookJar is the name of the hook's file.
	HookJar = "slotwise-hook.jar"
	// NotInjected starts the webhook's warning about a pod that asks for injection and does not get it.
	NotInjected = "Slotwise did not inject this pod: "
)

// Confined meets the restricted level of Pod Security, whatever the rest of the pod says.
func Confined(user int64) *core.SecurityContext {
	return &core.SecurityContext{
		RunAsUser:                &user,
		RunAsNonRoot:             new(true),
		AllowPrivilegeEscalation: new(false),
		ReadOnlyRootFilesystem:   new(true),
		Capabilities:             &core.Capabilities{Drop: []core.Capability{"ALL"}},
		SeccompProfile:           &core.SeccompProfile{Type: core.SeccompProfileTypeRuntimeDefault},
	}
}

// FlinkPod is what injection needs to know of a JobManager's or a TaskManager's pod.
type FlinkPod struct {
	Cluster   protocol.ClusterRef
	Name      string
	UID       types.UID
	Component Component
	// HasOwner is set if something will replace the pod when it is deleted.
	HasOwner               bool
	IsInjected, IsHandMade bool
	// Stuck says why the injected init container can't run, if it can't.
	Stuck string
}

// FlinkPodOf is empty for a pod that is not Flink's, or that is being deleted.
func FlinkPodOf(pod *core.Pod) FlinkPod {
	ref, component := ComponentOf(pod)
	if component == "" || pod.DeletionTimestamp != nil {
		return FlinkPod{}
	}
	found := FlinkPod{Cluster: ref, Name: pod.Name, UID: pod.UID, Component: component, HasOwner: len(pod.OwnerReferences) > 0}
	found.IsInjected = slices.ContainsFunc(pod.Spec.InitContainers, func(c core.Container) bool { return c.Name == InitContainer })
	found.IsHandMade = !found.IsInjected && slices.ContainsFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), namesTheHook)
	for _, status := range pod.Status.InitContainerStatuses {
		// The second container has Flink's image and variables. If it can't start, Flink could not either.
		hasRun := status.State.Terminated != nil || status.LastTerminationState.Terminated != nil
		isOurs := status.Name == InitContainer || (status.Name == OptionsContainer && hasRun)
		if isOurs && pod.Status.Phase == core.PodPending {
			found.Stuck = cmp.Or(found.Stuck, failureOf(status.State))
		}
	}
	return found
}

func namesTheHook(container core.Container) bool {
	return strings.Contains(settingsOf(container), HookJar)
}

func failureOf(state core.ContainerState) string {
	switch {
	case state.Terminated != nil && state.Terminated.ExitCode != 0:
		return cmp.Or(state.Terminated.Reason, "Error")
	case state.Waiting != nil && state.Waiting.Reason != "PodInitializing" && state.Waiting.Reason != "ContainerCreating":
		return state.Waiting.Reason
	}
	return ""
}

// Injectable follows Flink's pods, also those that have no node.
type Injectable struct {
	pods *table[FlinkPod]
}

// WatchInjectable is to be called before Run.
func (c *Cluster) WatchInjectable() *Injectable {
	components := fmt.Sprintf("%s in (%s,%s)", componentLabel, JobManager, TaskManager)
	watched := &Injectable{newTable(c.labelled("pods", core.NamespaceAll, components), &core.Pod{}, FlinkPodOf)}
	c.others = append(c.others, watched.pods.mirror)
	return watched
}

// Check says why the watch does not work, or returns nil.
func (i *Injectable) Check(ctx context.Context) error { return i.pods.await(ctx) }

// Pods has an empty entry for each pod that [FlinkPodOf] leaves out.
func (i *Injectable) Pods() []FlinkPod { return i.pods.values() }
