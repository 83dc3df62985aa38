package fleet

import (
	"errors"
	"time"

	"slotwise/scoring"
	"slotwise/slots"
)

// Snapshot is the fleet at one moment. Nothing in it changes but its [Pods], so no request waits for a poll.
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
	// backgroundCPU is the usage at the last reading during which no polled slot was in use.
	backgroundCPU scoring.Cores
	loadAverage   float64
	loadAverageAt time.Time
}

// Node returns nil for a name that no source knows.
func (s *Snapshot) Node(name string) *Node { return s.nodes[name] }

// Settled reports whether every configured source has been polled once, with whatever result. A
// cluster that is found later must not make the service unready.
func (s *Snapshot) Settled() bool {
	for _, source := range s.Sources {
		if source.PolledAt.IsZero() && !source.Discovered {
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
	if f.Now.Sub(n.loadAverageAt) <= f.MaxAge {
		node.LoadAverage = &n.loadAverage
	}
	return node
}

// CPUShare is the share of its allocatable CPU that the node uses. It is 0 with no valid reading.
func (n *Node) CPUShare(f Freshness) float64 {
	if n.CheckReading(f) != nil || n.Allocatable.CPU == 0 {
		return 0
	}
	return float64(n.Reading.Usage.CPU / n.Allocatable.CPU)
}
