package fleet

import (
	"cmp"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"slotwise/internal/identity"
	"slotwise/scoring"
)

// maxErrorBytes is how much is kept of a source's error, which may quote whatever a server sent.
const maxErrorBytes = 1000

// Builder remembers each source's last good report. It is not safe for concurrent use.
type Builder struct {
	Names identity.Names

	sources []*sourceState
	byID    map[SourceID]*sourceState
	// directory is nil if it is out of date.
	directory *directory
	// last carries a node's reading over polls that have none for it.
	last *Snapshot
}

type sourceState struct {
	status SourceStatus
	// report is without its Flink part, which is folded into cluster.
	report  Report
	cluster *Cluster
}

// Poll is the end of one poll of a source.
type Poll struct {
	Source       SourceID
	Began, Ended time.Time
	Report       Report
	// The report is ignored if Err is set.
	Err error
}

// ErrorText is the poll's error, cut short if it is long. It is empty if the poll succeeded.
func (p Poll) ErrorText() string {
	if p.Err == nil {
		return ""
	}
	text := p.Err.Error()
	if len(text) > maxErrorBytes {
		return strings.ToValidUTF8(text[:maxErrorBytes], "") + "…"
	}
	return text
}

// Add registers a source with what is known before its first poll. Where two sources describe
// one node, the earlier source's description wins.
func (b *Builder) Add(id SourceID, known Report) {
	if b.byID == nil {
		b.byID = map[SourceID]*sourceState{}
	}
	b.byID[id] = &sourceState{status: SourceStatus{SourceID: id}}
	b.sources = append(b.sources, b.byID[id])
	b.keep(b.byID[id], known)
}

// AddFound registers a source that another one found.
func (b *Builder) AddFound(id SourceID) {
	b.Add(id, Report{})
	b.byID[id].status.Discovered = true
}

// Remove forgets a source and all that it reported.
func (b *Builder) Remove(id SourceID) {
	if s := b.byID[id]; s != nil {
		b.keep(s, Report{})
	}
	b.sources = slices.DeleteFunc(b.sources, func(s *sourceState) bool { return s == b.byID[id] })
	delete(b.byID, id)
}

// Record takes in a poll of a source that was added, and reports whether its health changed.
func (b *Builder) Record(poll Poll) (healthChanged bool) {
	s := b.byID[poll.Source]
	healthChanged = (poll.Err != nil) != (s.status.Error != "")
	s.status.PolledAt = poll.Ended
	s.status.Error, s.status.IsForbidden = poll.ErrorText(), apierrors.IsForbidden(poll.Err)
	if poll.Err != nil {
		return healthChanged
	}
	s.status.SucceededAt = poll.Ended
	b.keep(s, poll.Report)
	if poll.Report.Flink != nil {
		s.cluster = cmp.Or(s.cluster, &Cluster{Name: poll.Source.Name}).after(poll.Report.Flink, poll.Began)
	}
	return healthChanged
}

// DropCluster frees the history of a source's cluster, which otherwise outlasts polls that fail.
func (b *Builder) DropCluster(id SourceID) { b.byID[id].cluster = nil }

func (b *Builder) keep(s *sourceState, report Report) {
	if !haveSameDirectory(s.report.Machines, report.Machines) {
		b.directory = nil
	}
	report.Flink = nil
	s.report = report
}

// Snapshot builds the fleet from all that was recorded.
func (b *Builder) Snapshot() *Snapshot {
	snapshot := b.withNodes()
	for _, s := range b.sources {
		snapshot.Sources = append(snapshot.Sources, s.status)
		if s.report.Pods != nil {
			snapshot.pods, snapshot.allowances = s.report.Pods, s.report.Allowances
		}
		if s.report.WatchedMachine != nil {
			snapshot.watchedMachine = s.report.WatchedMachine
		}
		if s.status.Discovered {
			snapshot.discovered[s.status.Name] = b.Names.Ref(s.status.Name).Namespace
		}
		if s.report.Throttled != nil && s.status.Error == "" {
			snapshot.throttled = s.report.Throttled
		}
	}
	if s := b.sourceOfPodReadings(); s != nil {
		snapshot.podReadings, snapshot.podReadingsAt = s.report.PodReadings, s.status.SucceededAt
		snapshot.containerCPU = s.report.ContainerCPU
	}
	for _, s := range b.sources {
		if s.cluster != nil && s.status.Error == "" {
			s.cluster = s.cluster.locatedIn(snapshot)
			snapshot.addCluster(s.cluster)
		}
	}
	for _, s := range b.sources {
		snapshot.addReadings(s)
	}
	b.last = snapshot
	return snapshot
}

// sourceOfPodReadings is the first that has some and works, or else the last that had some. It may be nil.
func (b *Builder) sourceOfPodReadings() (found *sourceState) {
	for _, s := range b.sources {
		if len(s.report.PodReadings) > 0 && (found == nil || found.status.Error != "") {
			found = s
		}
	}
	return found
}

// withNodes starts a snapshot, with each node's description and its last reading.
func (b *Builder) withNodes() *Snapshot {
	if b.directory == nil {
		var machines []Machine
		for _, s := range b.sources {
			machines = append(machines, s.report.Machines...)
		}
		b.directory = newDirectory(machines)
	}
	nodes := make([]Node, len(b.directory.names))
	for _, s := range slices.Backward(b.sources) {
		for _, machine := range s.report.Machines {
			nodes[b.directory.positions[machine.Name]].Machine = machine
		}
	}
	snapshot := &Snapshot{Nodes: make([]*Node, len(nodes)), Clusters: map[string]*Cluster{}, directory: b.directory, pods: &Pods{}}
	snapshot.Names, snapshot.discovered = b.Names, map[string]string{}
	previous := cmp.Or(b.last, &Snapshot{})
	for i := range nodes {
		node := &nodes[i]
		if last := previous.Node(node.Name); last != nil {
			node.Reading, node.CPUWithoutFlink = last.Reading, last.CPUWithoutFlink
			node.TaskManagers = slices.Grow(node.TaskManagers, len(last.TaskManagers))
		}
		snapshot.Nodes[i] = node
	}
	return snapshot
}

func (s *Snapshot) addCluster(cluster *Cluster) {
	for i := range cluster.TaskManagers {
		tm := &cluster.TaskManagers[i]
		if node := s.Node(tm.Node); node != nil {
			node.TaskManagers = append(node.TaskManagers, tm)
		}
	}
	s.Clusters[cluster.Name] = cluster
}

func (s *Snapshot) addReadings(source *sourceState) {
	for name, reading := range source.report.Readings {
		if node := s.Node(name); node != nil {
			node.addReading(reading, source.status.SucceededAt)
		}
	}
	for name, io := range source.report.IO {
		if node := s.Node(name); node != nil && source.status.Error == "" {
			node.IO = io
		}
	}
	for name, load := range source.report.LoadAverages {
		if node := s.Node(name); node != nil {
			node.loadAverage, node.loadAverageAt = load, source.status.SucceededAt
		}
	}
}

// addReading checks a reading against the time of its arrival, so that one dated in the future never becomes valid.
func (n *Node) addReading(reading scoring.Reading, arrived time.Time) {
	if err := reading.Check(arrived, n.Capacity); err != nil {
		n.Rejected = err
		return
	}
	if n.Reading != nil && !reading.At.After(n.Reading.At) {
		return
	}
	// Look at the previous reading, because only by now have Flink's polls covered its window.
	wasAtWork := func(tm *TaskManager) bool { return tm.Occupancy.During(*n.Reading) > 0 }
	if n.Reading != nil && len(n.TaskManagers) > 0 && !slices.ContainsFunc(n.TaskManagers, wasAtWork) {
		n.CPUWithoutFlink = &n.Reading.Usage.CPU
	}
	n.Reading = new(reading)
}
