package status

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"slotwise/internal/capacity"
	"slotwise/internal/fleet"
	"slotwise/internal/record"
	"slotwise/scoring"
	"slotwise/slots"
)

// NodeStatus is a node by its last valid reading, with its score among all nodes.
type NodeStatus struct {
	slots.Assessment
	Allocatable      scoring.Resources              `json:"allocatable"`
	Usage            *scoring.Resources             `json:"usage,omitempty" doc:"Absent with no valid reading"`
	TaskManagerCPU   scoring.Cores                  `json:"taskManagerCpu" doc:"The part of the usage that polled TaskManagers account for"`
	IsFlinkUnread    bool                           `json:"flinkUnread,omitempty" doc:"A cluster that can't be polled may run there too, so taskManagerCpu may be too low"`
	LoadAverage      *float64                       `json:"loadAverage,omitempty" doc:"Only node_exporter gives it"`
	BenchmarkSeconds float64                        `json:"benchmarkSeconds,omitempty" doc:"From slotwise calibrate"`
	ReadFrom         time.Time                      `json:"readFrom,omitzero" doc:"The start of the last accepted reading's window"`
	ReadAt           time.Time                      `json:"readAt,omitzero" doc:"The end of that window"`
	Rejected         string                         `json:"rejected,omitempty" doc:"Why the source's current reading is not used"`
	Hot              bool                           `json:"hot,omitempty" doc:"Its CPU is at the fleet's hotThreshold"`
	Speed            float64                        `json:"speed,omitempty" doc:"What plans take, where a usual node has 1. Absent if it was neither learned nor calibrated."`
	Slow             bool                           `json:"slow,omitempty" doc:"Jobs were seen to take 1.5 times as long there"`
	SlowFor          []string                       `json:"slowForNamespaces,omitempty" doc:"Those whose own jobs were seen to be that slow there"`
	LearnedSpeed     *record.LearnedSpeed           `json:"learnedSpeed,omitempty"`
	NamespaceSpeeds  map[string]record.LearnedSpeed `json:"speedsByNamespace,omitempty" doc:"What the jobs of each namespace have seen, which counts only for that namespace"`
	Quarantine       *record.Quarantine             `json:"quarantine,omitempty"`
}

// Nodes scores all nodes under the fleet's settings. No projection applies, as that is by cluster.
func (s *Service) Nodes() ([]NodeStatus, error) {
	view, err := s.Of(s.Snapshot(), record.Fleet)
	if err != nil {
		return nil, err
	}
	names := view.Snapshot().NodeNames()
	options := view.Settings().Options()
	options.Withhold = view.Settings().Withholds(0)
	planned := view.Nodes(names)
	statuses := make([]NodeStatus, len(names))
	speeds, ofNamespaces := slots.Speeds(planned), view.Known().LearnedSpeeds.OfNamespaces()
	isFlinkUnread := placesOfUnreadClusters(view.Snapshot())
	for i, assessment := range slots.Assess(planned, options) {
		statuses[i] = nodeStatus(view, planned[i], assessment)
		statuses[i].IsFlinkUnread = isFlinkUnread(names[i])
		statuses[i].addSpeeds(ofNamespaces[names[i]], view.Now())
		if planned[i].Speed+planned[i].BenchmarkSeconds > 0 {
			statuses[i].Speed = speeds[i]
		}
	}
	return statuses, nil
}

// NodesAndLeavers is [Service.Nodes], and then the nodes in quarantine that no source knows, so that those can be released.
func (s *Service) NodesAndLeavers() ([]NodeStatus, error) {
	nodes, nodesErr := s.Nodes()
	view, err := s.Of(s.Snapshot(), record.Fleet)
	if err := cmp.Or(nodesErr, err); err != nil {
		return nil, err
	}
	quarantines := view.Known().Quarantines
	for _, name := range slices.Sorted(maps.Keys(quarantines)) {
		if quarantine := quarantines.Of(name, view.Now()); quarantine != nil && view.Snapshot().Node(name) == nil {
			gone := slots.Assessment{Name: name, State: slots.Unavailable, Reason: "no source knows it now"}
			nodes = append(nodes, NodeStatus{Assessment: gone, Quarantine: quarantine})
		}
	}
	return nodes, nil
}

// placesOfUnreadClusters reports whether a cluster that can't be polled may have a TaskManager on a node.
func placesOfUnreadClusters(snapshot *fleet.Snapshot) func(node string) bool {
	var isAnyUnread, mayBeAnywhere bool
	for _, source := range snapshot.Sources {
		if source.Kind == fleet.Flink && snapshot.Clusters[source.Name] == nil {
			isAnyUnread, mayBeAnywhere = true, mayBeAnywhere || snapshot.NamespaceOf(source.Name) == ""
		}
	}
	isUnread := func(pod *fleet.Pod) bool { return pod.IsTaskManager() && !isPolled(snapshot, pod) }
	return func(node string) bool {
		return mayBeAnywhere || (isAnyUnread && slices.ContainsFunc(snapshot.PodsOn(node), isUnread))
	}
}

func nodeStatus(view *capacity.View, planned slots.Node, assessment slots.Assessment) NodeStatus {
	node := view.Snapshot().Node(planned.Name)
	status := NodeStatus{
		Assessment:       assessment,
		Allocatable:      planned.Allocatable,
		Usage:            planned.Usage,
		LoadAverage:      planned.LoadAverage,
		BenchmarkSeconds: planned.BenchmarkSeconds,
		Hot:              view.IsHot(node.Name),
		Slow:             view.IsSlow(node.Name),
		Quarantine:       view.Known().Quarantines.Of(node.Name, view.Now()),
	}
	if learned, isLearned := view.Known().LearnedSpeeds[node.Name]; isLearned {
		status.LearnedSpeed = &learned
	}
	for _, tm := range node.TaskManagers {
		cpu, _ := view.TaskManagerCPU(tm)
		status.TaskManagerCPU += cpu
	}
	if assessment.State == slots.Unknown {
		status.Reason = node.CheckReading(view.Freshness()).Error()
	}
	if node.Reading != nil {
		status.ReadFrom, status.ReadAt = node.Reading.Start(), node.Reading.At
	}
	if node.Rejected != nil {
		status.Rejected = node.Rejected.Error()
	}
	return status
}

func (n *NodeStatus) addSpeeds(byNamespace map[string]record.LearnedSpeed, now time.Time) {
	n.NamespaceSpeeds = byNamespace
	for namespace, speed := range byNamespace {
		if capacity.IsSlow(speed.At(now)) {
			n.SlowFor = append(n.SlowFor, namespace)
		}
	}
	slices.Sort(n.SlowFor)
}

// Load is the share of its allocatable CPU that the node uses, or 0 with no valid reading.
func (n NodeStatus) Load() float64 {
	if n.Usage == nil || n.Allocatable.CPU == 0 {
		return 0
	}
	return float64(n.Usage.CPU / n.Allocatable.CPU)
}

// MemoryLoad is the same for memory.
func (n NodeStatus) MemoryLoad() float64 {
	if n.Usage == nil || n.Allocatable.Memory == 0 {
		return 0
	}
	return float64(n.Usage.Memory) / float64(n.Allocatable.Memory)
}

// AsScore is the node as its history has it.
func (n NodeStatus) AsScore() record.NodeScore {
	return record.NodeScore{
		Node: n.Name, State: n.State, Score: n.Score, Allocatable: n.Allocatable, Usage: n.Usage, TaskManagerCPU: n.TaskManagerCPU, IsFlinkUnread: n.IsFlinkUnread,
	}
}
