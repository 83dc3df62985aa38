package fleet

import "slotwise/scoring"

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
}

// Pods finds pods by name and by IP.
type Pods struct {
	byName map[string][]*Pod
	byIP   map[string][]*Pod
}

// IndexPods keeps the pods, which must not change afterwards.
func IndexPods(pods []*Pod) *Pods {
	index := &Pods{byName: make(map[string][]*Pod, len(pods)), byIP: make(map[string][]*Pod, len(pods))}
	for _, pod := range pods {
		index.byName[pod.Name] = append(index.byName[pod.Name], pod)
		// IPs are reused, and pods on the host's network share the node's.
		if pod.Running && !pod.HostNetwork {
			for _, ip := range pod.IPs {
				index.byIP[ip] = append(index.byIP[ip], pod)
			}
		}
	}
	return index
}
