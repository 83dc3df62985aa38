package fleet

import (
	"errors"
	"time"

	"slotwise/scoring"
	"slotwise/slots"
)

// Snapshot is the fleet at one moment. Nothing in it ever changes, so requests need no lock.
type Snapshot struct {
	// Nodes are by name.
	Nodes []*Node
	// Clusters are those whose last poll succeeded, by name.
	Clusters map[string]*Cluster
	Sources  []SourceStatus

	nodes          map[string]*Node
	nodesByAddress map[string][]string
	pods           *Pods
	podReadings    map[PodName]scoring.Reading
	podReadingsAt  time.Time
}

// SourceStatus is the health of a source.
type SourceStatus struct {
	SourceID
	PolledAt    time.Time `json:"polledAt,omitzero" doc:"Absent until the first poll has ended"`
	SucceededAt time.Time `json:"succeededAt,omitzero"`
	Error       string    `json:"error,omitempty" doc:"Why the last poll failed"`
}

// Node is a machine with its readings and its polled TaskManagers.
type Node struct {
	Machine
	// Reading is the newest that passed its check, however old. It is nil if none has.
	Reading *scoring.Reading
	// Rejected says why the source's current reading is not used, if it is not.
	Rejected     error
	TaskManagers []*TaskManager
	// backgroundCPU is the usage at the last reading during which no polled slot was in use.
	backgroundCPU scoring.Cores
}

// Node returns nil for a name that no source knows.
func (s *Snapshot) Node(name string) *Node { return s.nodes[name] }

// Settled reports whether every source has been polled once, with whatever result.
func (s *Snapshot) Settled() bool {
	for _, source := range s.Sources {
		if source.PolledAt.IsZero() {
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

// ForPlan is the node as a plan sees it, before any projection.
func (n *Node) ForPlan(f Freshness) slots.Node {
	node := slots.Node{Name: n.Name, Allocatable: n.Allocatable, Unavailable: n.Unavailable}
	if n.CheckReading(f) == nil {
		node.Usage, node.ReadingStart = &n.Reading.Usage, n.Reading.Start()
	}
	return node
}

// MeasuredCPU is the usage of a TaskManager's pod, if it is a pod and has a valid reading.
func (s *Snapshot) MeasuredCPU(at Location, f Freshness) (scoring.Cores, bool) {
	node := s.nodes[at.Node]
	if at.Pod == nil || node == nil {
		return 0, false
	}
	reading := s.podReadings[at.Pod.PodName]
	if reading.Check(s.podReadingsAt, node.Capacity) != nil || reading.CheckAge(f.Now, f.MaxAge) != nil {
		return 0, false
	}
	return reading.Usage.CPU, true
}

// EstimatedCPU stands in for the usage of slots that no source measures, as under node_exporter.
// It is their share of the node's rise since Flink last had no work there, so that a neighbour's
// load is not put down to Flink, and at most slotCPU each.
func (n *Node) EstimatedCPU(slotCount int, slotCPU scoring.Cores) scoring.Cores {
	if n.Reading == nil {
		return 0
	}
	all := n.slotsDuring(*n.Reading)
	if all == 0 {
		return 0
	}
	rise := max(0, n.Reading.Usage.CPU-n.backgroundCPU)
	return min(rise/scoring.Cores(all), slotCPU) * scoring.Cores(slotCount)
}

func (n *Node) slotsDuring(reading scoring.Reading) int {
	total := 0
	for _, tm := range n.TaskManagers {
		total += tm.Occupancy.During(reading)
	}
	return total
}
