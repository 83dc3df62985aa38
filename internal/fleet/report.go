// Package fleet folds what the sources report into one snapshot of nodes and Flink
// clusters, and maps TaskManagers to nodes.
package fleet

import (
	"time"

	"slotwise/flinkapi"
	"slotwise/internal/fleet/podfit"
	"slotwise/scoring"
)

// Report is what one poll of one source found. A source fills only the parts that it knows.
type Report struct {
	Machines []Machine
	// WatchedMachine has the changes since the poll too. It returns the zero value for a node that is gone.
	WatchedMachine func(name string) Machine
	// Readings are by node name, and not yet checked.
	Readings map[string]scoring.Reading
	// LoadAverages are by node name.
	LoadAverages map[string]float64
	// IO is by node name.
	IO   map[string]IO
	Pods *Pods
	// Allowances comes with Pods, and is as up to date. See [Snapshot.Allowances].
	Allowances func() map[string]Allowance
	// PodReadings are not yet checked either.
	PodReadings map[PodName]*scoring.Reading
	// ContainerCPU is by container, for the TaskManagers' pods that have sidecars.
	ContainerCPU map[PodName]map[string]scoring.Cores
	// Throttled is the share of its limit's periods in which a pod's Flink container used all of the limit.
	Throttled map[PodName]float64
	Flink     *FlinkReport
}

// PastUsage is a node's usage at one moment, by a source that keeps a history of its own.
type PastUsage struct {
	At    time.Time
	Usage scoring.Resources
	// TaskManagerCPU is Flink's part of the usage.
	TaskManagerCPU scoring.Cores
}

// IO is the share in use of a node's busiest disk, and of its busiest network interface.
type IO struct{ Disk, Network float64 }

// Cordoned is a value of [Machine.Unavailable].
const Cordoned = "cordoned"

// Machine is a node apart from its usage.
type Machine struct {
	Name string
	// Addresses are the IPs and host names by which a TaskManager may know the node.
	Addresses   []string
	Capacity    scoring.Cores
	Allocatable scoring.Resources
	// Unavailable is "cordoned", "NotReady" or empty.
	Unavailable string
	// MemoryPressure is the kubelet's condition of that name.
	MemoryPressure bool
	// Offer is nil for a node that Kubernetes does not know.
	Offer *podfit.Offer
}

// FlinkReport is one cluster as its REST API shows it.
type FlinkReport struct {
	TaskManagers []flinkapi.TaskManager
	Jobs         []flinkapi.Job
	// SlotsByJob is by TaskManager id, then by job id. It may lack a TaskManager.
	SlotsByJob map[string]map[string]int
	// Figures are by job id.
	Figures map[string]JobFigures
	// Failures are by job id.
	Failures   map[string]Failures
	JobManager JobManager
}

// Failures are a job's latest, without the restarts that Slotwise has made.
type Failures struct {
	// Times are newest first.
	Times []time.Time
	// LastCause is the first line of the newest one's exception.
	LastCause string
}

// JobManager is what a cluster's configuration says of it. It is empty until that has been read.
type JobManager struct {
	Host              string
	IsHighlyAvailable bool
}

// Kind is what a source polls.
type Kind string

// The kinds of source.
const (
	Kubernetes    Kind = "kubernetes"
	MetricsServer Kind = "metrics-server"
	NodeExporter  Kind = "node-exporter"
	Prometheus    Kind = "prometheus"
	Flink         Kind = "flink"
	Discovery     Kind = "discovery"
)

// SourceID names a source. A Flink source is named after its cluster.
type SourceID struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name"`
}
