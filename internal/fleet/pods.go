package fleet

import (
	"slotwise/internal/podfit"
	"slotwise/scoring"
)

// PodName identifies a pod. Names repeat across namespaces.
type PodName struct {
	Namespace, Name string
}

// Pod is a pod that has a node and has not ended.
type Pod struct {
	PodName
	Node        string
	IPs         []string
	Running     bool
	HostNetwork bool
	// CPURequest and CPULimit are 0 where there is none.
	CPURequest, CPULimit scoring.Cores
	Requests             podfit.Amounts
	// Steering is the id of the steering that changed the pod, if one did.
	Steering string
	// Replaceable is what a pod like this one needs, if Flink itself starts such pods.
	Replaceable *podfit.Needs
}

// Pods finds pods by name and by IP.
type Pods struct {
	byName     map[string][]*Pod
	byIP       map[string][]*Pod
	bySteering map[string]*Pod
	// requested is by node.
	requested map[string]podfit.Amounts
}

// IndexPods keeps the pods, which must not change afterwards.
func IndexPods(pods []*Pod) *Pods {
	index := &Pods{byName: make(map[string][]*Pod, len(pods)), byIP: make(map[string][]*Pod, len(pods)),
		bySteering: map[string]*Pod{}, requested: map[string]podfit.Amounts{}}
	for i, pod := range pods {
		// Most keys have one pod, and a part of the list then spares an allocation.
		add := func(by map[string][]*Pod, key string) {
			if others := by[key]; others != nil {
				by[key] = append(others, pod)
			} else {
				by[key] = pods[i : i+1 : i+1]
			}
		}
		add(index.byName, pod.Name)
		index.requested[pod.Node] = index.requested[pod.Node].Add(pod.Requests)
		if pod.Steering != "" {
			index.bySteering[pod.Steering] = pod
		}
		// IPs are reused, and pods on the host's network share the node's.
		if pod.Running && !pod.HostNetwork {
			for _, ip := range pod.IPs {
				add(index.byIP, ip)
			}
		}
	}
	return index
}

// Requested is the sum of the requests of a node's pods.
func (s *Snapshot) Requested(node string) podfit.Amounts { return s.pods.requested[node] }

// SteeredPod finds a pod by the steering that changed it, or else by its name. It may return nil.
func (s *Snapshot) SteeredPod(steering string, name PodName) *Pod {
	for _, pod := range s.pods.byName[name.Name] {
		// A namesake with a steering of its own is an earlier or a later pod.
		if pod.Namespace == name.Namespace && pod.Steering == "" {
			return pod
		}
	}
	return s.pods.bySteering[steering]
}
