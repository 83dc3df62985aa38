package fleet

import (
	"hash/maphash"
	"slices"
	"sync"

	"slotwise/internal/fleet/podfit"
	"slotwise/internal/protocol"
	"slotwise/scoring"
)

// PodName identifies a pod. Names repeat across namespaces.
type PodName struct {
	Namespace, Name string
}

// Pod is a pod that has a node and has not ended. A fleet has more of these than of anything else,
// so each field costs megabytes, and each pointer costs time at every garbage collection.
type Pod struct {
	PodName
	Node string
	// IPs has room for one of each family, which is all that Kubernetes allows.
	IPs         [2]IP
	Running     bool
	HostNetwork bool
	// Flink is nil for a pod that is not Flink's.
	Flink *FlinkPod
	// CPURequest and CPULimit are those in force, with any loan. They are 0 where there is none.
	CPURequest, CPULimit scoring.Cores
	// Requests may be shared with other pods.
	Requests podfit.Amounts
	// Steering is the id of the steering that changed the pod, if one did.
	Steering string
	// Replaceable is what a pod like this one needs, if Flink itself starts such pods.
	Replaceable *podfit.Needs
	// Unschedulable is what the pod needs, while the scheduler finds no node for it.
	Unschedulable *podfit.Needs
}

// ownsIP is false for an IP that may be another pod's too: IPs are reused, and pods on the host's network share the node's.
func (p *Pod) ownsIP(ip IP) bool { return ip != IP{} && p.Running && !p.HostNetwork }

// Pods finds pods by name, by IP and by node. It is the one part of a snapshot that changes, pod by pod,
// since indexing all of a large fleet's pods anew would be the costliest part of each poll.
type Pods struct {
	mutex sync.RWMutex
	podIndexes
}

type podIndexes struct {
	table *podTable
	// byName is by hashOf, so two names may share a key.
	byName     podIndex[uint64]
	byIP       podIndex[IP]
	byNode     map[string]nodePods
	bySteering map[string]*Pod
	// unbound has the steerings of the pods that wait for a node.
	unbound       map[string]bool
	marked        map[PodName]*Pod
	unschedulable map[PodName]*podfit.Needs
	// jobManagers has each pod under all of its possibleClusters. The lists are replaced, as those of nodePods are.
	jobManagers map[protocol.ClusterRef][]*Pod
}

var nameSeed = maphash.MakeSeed()

func hashOf(name string) uint64 { return maphash.String(nameSeed, name) }

// nodePods has lists that are replaced and never written into, since readers keep them after the lock.
type nodePods struct {
	pods      []*Pod
	requested podfit.Amounts
}

// IndexPods keeps the pods, which must not change afterwards.
func IndexPods(pods []*Pod) *Pods {
	table := &podTable{}
	p := &Pods{podIndexes: podIndexes{
		table: table, byName: newPodIndex[uint64](table), byIP: newPodIndex[IP](table),
		byNode: map[string]nodePods{}, bySteering: map[string]*Pod{}, unbound: map[string]bool{},
		jobManagers: map[protocol.ClusterRef][]*Pod{}, marked: map[PodName]*Pod{}, unschedulable: map[PodName]*podfit.Needs{},
	}}
	for _, pod := range pods {
		p.Put(pod)
	}
	return p
}

// Replace takes the place of all pods. Readers do not wait while the new ones are indexed.
func (p *Pods) Replace(pods []*Pod) {
	indexes := IndexPods(pods).podIndexes
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.podIndexes = indexes
}

// Put takes the place of any pod of that name. One with no node is left out.
func (p *Pods) Put(pod *Pod) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.remove(pod)
	if pod.Node == "" {
		if pod.Steering != "" {
			p.unbound[pod.Steering] = true
		}
		if pod.Unschedulable != nil {
			p.unschedulable[pod.PodName] = pod.Unschedulable
		}
		return
	}
	if sizing := pod.Sizing(); sizing != nil && sizing.IsMarked {
		p.marked[pod.PodName] = pod
	}
	number := p.table.add(pod)
	p.byName.add(hashOf(pod.Name), number)
	for _, ip := range pod.IPs {
		if pod.ownsIP(ip) {
			p.byIP.add(ip, number)
		}
	}
	node := p.byNode[pod.Node]
	p.byNode[pod.Node] = nodePods{slices.Concat(node.pods, []*Pod{pod}), node.requested.Plus(pod.Requests)}
	if pod.Steering != "" {
		p.bySteering[pod.Steering] = pod
	}
	for _, ref := range pod.possibleClusters() {
		p.jobManagers[ref] = append(slices.Clip(p.jobManagers[ref]), pod)
	}
}

// Remove matches by name alone, as the other fields of a deleted pod may differ from those that were last put.
func (p *Pods) Remove(pod *Pod) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.remove(pod)
}

func (p *Pods) remove(newer *Pod) {
	delete(p.unbound, newer.Steering)
	delete(p.marked, newer.PodName)
	delete(p.unschedulable, newer.PodName)
	pod, number := p.named(newer.PodName)
	if pod == nil {
		return
	}
	p.table.remove(number)
	p.byName.remove(hashOf(pod.Name), number)
	for _, ip := range pod.IPs {
		if pod.ownsIP(ip) {
			p.byIP.remove(ip, number)
		}
	}
	if node := p.byNode[pod.Node]; len(node.pods) > 1 {
		p.byNode[pod.Node] = nodePods{without(node.pods, pod), node.requested.Plus(pod.Requests.Negated())}
	} else {
		delete(p.byNode, pod.Node)
	}
	if p.bySteering[pod.Steering] == pod {
		delete(p.bySteering, pod.Steering)
	}
	for _, ref := range pod.possibleClusters() {
		p.jobManagers[ref] = without(p.jobManagers[ref], pod)
		if len(p.jobManagers[ref]) == 0 {
			delete(p.jobManagers, ref)
		}
	}
}

func (p *Pods) named(name PodName) (*Pod, podNumber) {
	return p.byName.find(hashOf(name.Name), func(pod *Pod) bool { return pod.PodName == name })
}

// Names counts the distinct names of the pods.
func (p *Pods) Names() int {
	p.mutex.RLock()
	defer p.mutex.RUnlock()
	return len(p.byName.sole) + len(p.byName.several)
}

func (p *Pods) on(node string) nodePods {
	p.mutex.RLock()
	defer p.mutex.RUnlock()
	return p.byNode[node]
}

// Requested is the sum of the requests of a node's pods.
func (s *Snapshot) Requested(node string) podfit.Amounts { return s.pods.on(node).requested }

// PodsOn lists a node's pods. The caller must not change the list.
func (s *Snapshot) PodsOn(node string) []*Pod { return s.pods.on(node).pods }

// Pod is nil unless the pod has a node, and has not ended.
func (s *Snapshot) Pod(name PodName) *Pod {
	return s.pods.Named(name)
}

// Named is [Snapshot.Pod].
func (p *Pods) Named(name PodName) *Pod {
	p.mutex.RLock()
	defer p.mutex.RUnlock()
	pod, _ := p.named(name)
	return pod
}

// PodAt is the one running pod that has an address to itself, or nil.
func (s *Snapshot) PodAt(host string) *Pod {
	s.pods.mutex.RLock()
	defer s.pods.mutex.RUnlock()
	pod, _ := s.pods.byIP.find(ParseIP(host), func(*Pod) bool { return true })
	return pod
}

// SteeredPod finds a pod by the steering that changed it, or else by its name. It may return nil.
func (s *Snapshot) SteeredPod(steering string, name PodName) *Pod {
	s.pods.mutex.RLock()
	defer s.pods.mutex.RUnlock()
	// A pod of the same name with a steering of its own is an earlier or a later pod.
	if pod, _ := s.pods.named(name); pod != nil && pod.Steering == "" {
		return pod
	}
	return s.pods.bySteering[steering]
}

// IsUnbound reports whether the pod of a steering exists, and waits for a node.
func (s *Snapshot) IsUnbound(steering string) bool {
	s.pods.mutex.RLock()
	defer s.pods.mutex.RUnlock()
	return s.pods.unbound[steering]
}
