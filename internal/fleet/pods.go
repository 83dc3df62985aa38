package fleet

import (
	"slices"
	"sync"

	"slotwise/internal/fleet/podfit"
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

// Pods finds pods by name, by IP and by node. It is the one part of a snapshot that changes, pod by pod,
// since indexing all of a large fleet's pods anew would be the costliest part of each poll.
type Pods struct {
	mutex                sync.RWMutex
	byName, byIP, byNode map[string][]*Pod
	bySteering           map[string]*Pod
	// requested is by node.
	requested map[string]podfit.Amounts
}

// IndexPods keeps the pods, which must not change afterwards.
func IndexPods(pods []*Pod) *Pods {
	index := &Pods{
		byName: map[string][]*Pod{}, byIP: map[string][]*Pod{}, byNode: map[string][]*Pod{},
		bySteering: map[string]*Pod{}, requested: map[string]podfit.Amounts{},
	}
	for _, pod := range pods {
		index.Put(pod)
	}
	return index
}

// Put takes the place of any pod of that name. One with no node is left out.
func (p *Pods) Put(pod *Pod) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.remove(pod.PodName)
	if pod.Node == "" {
		return
	}
	p.update(pod, pod.Requests, func(others []*Pod) []*Pod { return append(slices.Clip(others), pod) })
	if pod.Steering != "" {
		p.bySteering[pod.Steering] = pod
	}
}

// Remove matches by name alone, as the other fields of a deleted pod may differ from those that were last put.
func (p *Pods) Remove(pod *Pod) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.remove(pod.PodName)
}

func (p *Pods) remove(name PodName) {
	for _, old := range p.byName[name.Name] {
		if old.PodName == name {
			p.update(old, old.Requests.Negated(), func(others []*Pod) []*Pod {
				return slices.DeleteFunc(slices.Clone(others), func(other *Pod) bool { return other == old })
			})
			delete(p.bySteering, old.Steering)
		}
	}
}

// update replaces lists and never writes into one, since readers keep them after the lock.
func (p *Pods) update(pod *Pod, requests podfit.Amounts, change func([]*Pod) []*Pod) {
	apply := func(index map[string][]*Pod, key string) {
		index[key] = change(index[key])
		if len(index[key]) == 0 {
			delete(index, key)
		}
	}
	apply(p.byName, pod.Name)
	apply(p.byNode, pod.Node)
	// IPs are reused, and pods on the host's network share the node's.
	if pod.Running && !pod.HostNetwork {
		for _, ip := range pod.IPs {
			apply(p.byIP, ip)
		}
	}
	sum := p.requested[pod.Node].Plus(requests)
	p.requested[pod.Node] = sum
	if !slices.ContainsFunc(sum, func(amount podfit.Amount) bool { return amount.Units != 0 }) {
		delete(p.requested, pod.Node)
	}
}

// Names counts the distinct names of the pods.
func (p *Pods) Names() int {
	p.mutex.RLock()
	defer p.mutex.RUnlock()
	return len(p.byName)
}

func lookUp[T any](p *Pods, index map[string]T, key string) T {
	p.mutex.RLock()
	defer p.mutex.RUnlock()
	return index[key]
}

// Requested is the sum of the requests of a node's pods.
func (s *Snapshot) Requested(node string) podfit.Amounts {
	return lookUp(s.pods, s.pods.requested, node)
}

// PodsOn lists a node's pods. The caller must not change the list.
func (s *Snapshot) PodsOn(node string) []*Pod { return lookUp(s.pods, s.pods.byNode, node) }

// SteeredPod finds a pod by the steering that changed it, or else by its name. It may return nil.
func (s *Snapshot) SteeredPod(steering string, name PodName) *Pod {
	for _, pod := range lookUp(s.pods, s.pods.byName, name.Name) {
		// A pod of the same name with a steering of its own is an earlier or a later pod.
		if pod.Namespace == name.Namespace && pod.Steering == "" {
			return pod
		}
	}
	return lookUp(s.pods, s.pods.bySteering, steering)
}
