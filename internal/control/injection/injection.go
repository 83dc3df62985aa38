// Package injection adds the hook to new JobManager pods, and the probe to new TaskManager pods.
package injection

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"slotwise/internal/control/podpatch"
	"slotwise/internal/source/kube"
)

// Kubernetes is what injection needs of it. Only Delete calls the apiserver.
type Kubernetes interface {
	Pods() []kube.FlinkPod
	Delete(context.Context, kube.FlinkPod) error
}

// Injector has the same settings for all pods.
type Injector struct {
	// Image is empty if injection is off. URL is where hooks reach the service, and CAFile has the authorities for it, if any.
	Image, URL, CAFile string
	// Kubernetes is nil if the service runs without it.
	Kubernetes Kubernetes
	Log        *slog.Logger

	pauses pauses
}

// Inject adds to the patch of a Flink pod that has given its consent. An error says why such a pod stays as it is.
func (i *Injector) Inject(patch *podpatch.Patch) error {
	pod := kube.FlinkPodOf(patch.Pod)
	if pod.Component == "" || pod.IsInjected {
		return nil
	}
	if i.Image == "" {
		return errors.New("the service has no --hook-image")
	}
	if pod.IsHandMade || (pod.Component == kube.TaskManager && i.hasHandMadeJobManager(pod)) {
		return errors.New("its cluster was set up with the hook by hand")
	}
	if pause, isPaused := i.pauses.of(pod.Cluster.Namespace); isPaused {
		return fmt.Errorf("injection is paused in this namespace: %s", pause)
	}
	return i.addAgent(patch, pod)
}

func (i *Injector) hasHandMadeJobManager(pod kube.FlinkPod) bool {
	return i.Kubernetes != nil && slices.ContainsFunc(i.Kubernetes.Pods(), func(other kube.FlinkPod) bool {
		return other.Cluster == pod.Cluster && other.Component == kube.JobManager && other.IsHandMade
	})
}
