// Package injection adds the hook to new JobManager pods, and the probe to new TaskManager pods.
package injection

import (
	"errors"
	"fmt"
	"slices"

	"slotwise/internal/control/podpatch"
	"slotwise/internal/source/kube"
)

// Injector has the same settings for all pods.
type Injector struct {
	// Image is empty if injection is off. URL is where hooks reach the service, and CAFile has the authorities for it, if any.
	Image, URL, CAFile string
	// Pods is nil if the service runs without Kubernetes.
	Pods func() []kube.FlinkPod
}

// Inject adds to the patch of a Flink pod that has given its consent. An error says why such a pod stays as it is.
func (i *Injector) Inject(patch *podpatch.Patch) error {
	if kube.IsUnrecognised(patch.Pod) {
		return fmt.Errorf("its labels do not say which Flink cluster it is part of. %s", kube.LabelsForPods)
	}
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
	return i.addAgent(patch, pod)
}

func (i *Injector) hasHandMadeJobManager(pod kube.FlinkPod) bool {
	return i.Pods != nil && slices.ContainsFunc(i.Pods(), func(other kube.FlinkPod) bool {
		return other.Cluster == pod.Cluster && other.Component == kube.JobManager && other.IsHandMade
	})
}
