package kube

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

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
	// IsReplaceable is set if something will replace the pod when it is deleted.
	IsReplaceable          bool
	IsInjected, IsHandMade bool
	// Stuck says why the injected init container can't run, if it can't.
	Stuck string
	// WaitingSince is when that container became the next to run. It is zero once it runs.
	WaitingSince time.Time
	// IsSteeredAndUnschedulable is set while the scheduler finds no node for a pod with our preferences.
	IsSteeredAndUnschedulable bool
}

// FlinkPodOf is empty for a pod that is not Flink's, or that is being deleted.
func FlinkPodOf(pod *core.Pod) FlinkPod {
	ref, component := ComponentOf(pod)
	if component == "" || pod.DeletionTimestamp != nil {
		return FlinkPod{}
	}
	found := FlinkPod{Cluster: ref, Name: pod.Name, UID: pod.UID, Component: component, IsReplaceable: isReplaceable(pod), WaitingSince: waitingSince(pod)}
	found.IsSteeredAndUnschedulable = pod.Annotations[SteeringAnnotation] != "" && isUnschedulable(pod)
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

// isReplaceable is false for the pod of a Job that may never be run again, as a deleted pod counts as the Job's failure.
func isReplaceable(pod *core.Pod) bool {
	return len(pod.OwnerReferences) > 0 && (pod.OwnerReferences[0].Kind != "Job" || pod.Spec.RestartPolicy != core.RestartPolicyNever)
}

func isUnschedulable(pod *core.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(condition core.PodCondition) bool {
		return condition.Type == core.PodScheduled && condition.Reason == core.PodReasonUnschedulable
	})
}

func waitingSince(pod *core.Pod) time.Time {
	if pod.Status.StartTime == nil || pod.Status.Phase != core.PodPending {
		return time.Time{}
	}
	since := pod.Status.StartTime.Time
	for _, status := range pod.Status.InitContainerStatuses {
		switch state := status.State; {
		case status.Name == InitContainer && state.Waiting != nil:
			return since
		case state.Terminated != nil && state.Terminated.ExitCode == 0:
			since = state.Terminated.FinishedAt.Time
		case state.Running != nil && status.Ready: // A sidecar
			since = state.Running.StartedAt.Time
		default:
			return time.Time{}
		}
	}
	return time.Time{}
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
	tables []*table[FlinkPod]
}

// WatchInjectable is to be called before Run.
func (c *Cluster) WatchInjectable() *Injectable {
	watched := &Injectable{}
	for _, label := range componentLabels {
		pods := newTable(c.labelled("pods", core.NamespaceAll, fmt.Sprintf("%s in (%s,%s)", label, JobManager, TaskManager)), &core.Pod{}, FlinkPodOf)
		watched.tables = append(watched.tables, pods)
		c.others = append(c.others, pods.mirror)
	}
	return watched
}

// Check says why the watch does not work, or returns nil.
func (i *Injectable) Check(ctx context.Context) (err error) {
	for _, pods := range i.tables {
		err = cmp.Or(err, pods.await(ctx))
	}
	return err
}

// Pods has an empty entry for each pod that [FlinkPodOf] leaves out. A pod may come more than once.
func (i *Injectable) Pods() (all []FlinkPod) {
	for _, pods := range i.tables {
		all = append(all, pods.values()...)
	}
	return all
}
