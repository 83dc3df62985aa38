package fleet

import (
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"slotwise/internal/identity"
	"slotwise/scoring"
)

// Snapshot is the fleet at one moment. Nothing in it changes but its [Pods], so no request waits for a poll.
type Snapshot struct {
	// Nodes are by name.
	Nodes []*Node
	// Clusters are those whose last poll succeeded, by name.
	Clusters map[string]*Cluster
	Sources  []SourceStatus
	Names    identity.Names

	// discovered has the namespace of each cluster that was found, by name.
	discovered     map[string]string
	directory      *directory
	pods           *Pods
	allowances     func() map[string]Allowance
	watchedMachine func(name string) Machine
	podReadings    map[PodName]*scoring.Reading
	podReadingsAt  time.Time
	containerCPU   map[PodName]map[string]scoring.Cores
	throttled      map[PodName]float64
}

// Live gives the current snapshot and the time. Tests set both.
type Live struct {
	Snapshot func() *Snapshot
	Now      func() time.Time
}

// Latest is the latest of some moments.
func Latest(moments ...time.Time) time.Time { return slices.MaxFunc(moments, time.Time.Compare) }

// SourceStatus is the health of a source.
type SourceStatus struct {
	SourceID
	PolledAt    time.Time `json:"polledAt,omitzero" doc:"Absent until the first poll has ended"`
	SucceededAt time.Time `json:"succeededAt,omitzero"`
	Error       string    `json:"error,omitempty" doc:"Why the last poll failed"`
	IsForbidden bool      `json:"forbidden,omitempty" doc:"Kubernetes refused the last poll for lack of a right"`
	Discovered  bool      `json:"discovered,omitempty" doc:"Found in Kubernetes, not configured"`
}

// Node is a machine with its readings and its polled TaskManagers.
type Node struct {
	Machine
	// Reading is the newest that passed its check, however old. It is nil if none has.
	Reading *scoring.Reading
	// Rejected says why the source's current reading is not used, if it is not.
	Rejected     error
	TaskManagers []*TaskManager
	// IO is 0 unless node_exporter gives it.
	IO IO
	// CPUWithoutFlink is the usage at the last reading during which no polled slot was in use. It is
	// nil if there has been none.
	CPUWithoutFlink *scoring.Cores
	loadAverage     float64
	loadAverageAt   time.Time
}

// Node returns nil for a name that no source knows.
func (s *Snapshot) Node(name string) *Node {
	if s.directory == nil {
		return nil
	}
	if position, isKnown := s.directory.positions[name]; isKnown {
		return s.Nodes[position]
	}
	return nil
}

// Latest is a node as the watch of Kubernetes has it now. An eviction follows its cordon sooner than the next poll does.
func (s *Snapshot) Latest(node *Node) Machine {
	if s.watchedMachine != nil {
		if machine := s.watchedMachine(node.Name); machine.Offer != nil {
			return machine
		}
	}
	return node.Machine
}

// IsLeaving reports whether a node is cordoned now, or an autoscaler has decided to remove it.
func (s *Snapshot) IsLeaving(name string) bool {
	node := s.Node(name)
	if node == nil {
		return false
	}
	machine := s.Latest(node)
	return machine.Unavailable == Cordoned || (machine.Offer != nil && machine.Offer.IsAboutToBeEvicted())
}

// ClustersSlowly pauses after each cluster, so that a pass over a large fleet leaves the cores to requests.
// It stops when the context ends.
func (s *Snapshot) ClustersSlowly(ctx context.Context) iter.Seq2[string, *Cluster] {
	const longestPause, allPauses = 10 * time.Millisecond, 2 * time.Second
	return func(yield func(string, *Cluster) bool) {
		for name, cluster := range s.Clusters {
			if ctx.Err() != nil || !yield(name, cluster) {
				return
			}
			time.Sleep(min(longestPause, allPauses/time.Duration(len(s.Clusters))))
		}
	}
}

// NodeNames are those of all nodes, in order.
func (s *Snapshot) NodeNames() []string {
	names := make([]string, len(s.Nodes))
	for i, node := range s.Nodes {
		names[i] = node.Name
	}
	return names
}

// Settled reports whether every configured source has been polled once, with whatever result. A
// cluster that is found later must not make the service unready.
func (s *Snapshot) Settled() bool {
	for _, state := range s.Sources {
		if state.PolledAt.IsZero() && !state.Discovered {
			return false
		}
	}
	return true
}

// Freshness decides which readings may still be used.
type Freshness struct {
	Now    time.Time
	MaxAge time.Duration
}

// CheckReading says why the node is unknown, or returns nil if its Reading may be used.
func (n *Node) CheckReading(f Freshness) error {
	if n.Reading == nil {
		return errors.New("no reading has been accepted")
	}
	return n.Reading.CheckAge(f.Now, f.MaxAge)
}

// LoadAverage is nil unless a source has given a recent one.
func (n *Node) LoadAverage(f Freshness) *float64 {
	if f.Now.Sub(n.loadAverageAt) > f.MaxAge {
		return nil
	}
	// A pointer into the node would keep the whole snapshot in memory.
	return new(n.loadAverage)
}

// SlotsDuring is how many slots were in use during a reading, on the TaskManagers that a namespace believes.
func (n *Node) SlotsDuring(reading scoring.Reading, namespace string) int {
	total := 0
	for _, tm := range n.TaskManagers {
		if tm.Cluster.IsBelievedIn(namespace) {
			total += tm.Occupancy.During(reading)
		}
	}
	return total
}

// PodReading is nil unless there is a pod at the location, with a reading that may be used. The caller must not change it.
func (s *Snapshot) PodReading(at Location, f Freshness) *scoring.Reading {
	node := s.Node(at.Node)
	if at.Pod == nil || node == nil {
		return nil
	}
	reading := s.podReadings[at.Pod.PodName]
	if reading == nil || reading.Check(s.podReadingsAt, node.Capacity) != nil || reading.CheckAge(f.Now, f.MaxAge) != nil {
		return nil
	}
	return reading
}

// Throttled is as in a [Report]. It is 0 if no source gives it.
func (s *Snapshot) Throttled(pod *Pod) float64 { return s.throttled[pod.PodName] }

// ContainerCPU is as in a [Report], and belongs to the pod's reading. It is nil if the source does not tell containers apart.
func (s *Snapshot) ContainerCPU(pod *Pod) map[string]scoring.Cores {
	return s.containerCPU[pod.PodName]
}
