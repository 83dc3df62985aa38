package fleet

import (
	"cmp"
	"slices"
	"time"

	"slotwise/scoring"
)

// Builder remembers each source's last good report. It is not safe for concurrent use.
type Builder struct {
	sources []*sourceState
	byID    map[SourceID]*sourceState
	// lastNodes carry a node's reading over polls that have none for it.
	lastNodes map[string]*Node
}

type sourceState struct {
	status  SourceStatus
	report  Report
	cluster Cluster
}

// Poll is the end of one poll of a source.
type Poll struct {
	Source       SourceID
	Began, Ended time.Time
	Report       Report
	// The report is ignored if Err is set.
	Err error
}

// Add registers a source with what is known before its first poll. Where two sources describe
// one node, the earlier source's description wins.
func (b *Builder) Add(id SourceID, known Report) {
	if b.byID == nil {
		b.byID = map[SourceID]*sourceState{}
	}
	b.byID[id] = &sourceState{status: SourceStatus{SourceID: id}, report: known, cluster: Cluster{Name: id.Name}}
	b.sources = append(b.sources, b.byID[id])
}

// AddFound registers a source that another one found.
func (b *Builder) AddFound(id SourceID) {
	b.Add(id, Report{})
	b.byID[id].status.Discovered = true
}

// Remove forgets a source and all that it reported.
func (b *Builder) Remove(id SourceID) {
	b.sources = slices.DeleteFunc(b.sources, func(s *sourceState) bool { return s == b.byID[id] })
	delete(b.byID, id)
}

// Record takes in a poll of a source that was added, and reports whether its health changed.
func (b *Builder) Record(poll Poll) (healthChanged bool) {
	s := b.byID[poll.Source]
	healthChanged = (poll.Err != nil) != (s.status.Error != "")
	s.status.PolledAt = poll.Ended
	if poll.Err != nil {
		s.status.Error = poll.Err.Error()
		return healthChanged
	}
	s.status.Error = ""
	s.status.SucceededAt = poll.Ended
	s.report = poll.Report
	if poll.Report.Flink != nil {
		s.cluster = s.cluster.after(poll.Report.Flink, poll.Began)
	}
	return healthChanged
}

// Snapshot builds the fleet from all that was recorded.
func (b *Builder) Snapshot() *Snapshot {
	snapshot := &Snapshot{
		Clusters:       map[string]*Cluster{},
		nodes:          make(map[string]*Node, len(b.lastNodes)),
		nodesByAddress: make(map[string][]string, 2*len(b.lastNodes)),
		pods:           &Pods{},
	}
	for _, s := range b.sources {
		snapshot.Sources = append(snapshot.Sources, s.status)
		for _, machine := range s.report.Machines {
			snapshot.addMachine(machine, b.lastNodes[machine.Name])
		}
		snapshot.pods = cmp.Or(s.report.Pods, snapshot.pods)
		if s.report.PodReadings != nil {
			snapshot.podReadings, snapshot.podReadingsAt = s.report.PodReadings, s.status.SucceededAt
		}
	}
	for _, s := range b.sources {
		if s.report.Flink != nil && s.status.Error == "" {
			snapshot.addCluster(s.cluster)
		}
	}
	for _, s := range b.sources {
		for name, reading := range s.report.Readings {
			if node := snapshot.nodes[name]; node != nil {
				node.addReading(reading, s.status.SucceededAt)
			}
		}
		for name, io := range s.report.IO {
			if node := snapshot.nodes[name]; node != nil && s.status.Error == "" {
				node.IO = io
			}
		}
		for name, load := range s.report.LoadAverages {
			if node := snapshot.nodes[name]; node != nil {
				node.loadAverage, node.loadAverageAt = load, s.status.SucceededAt
			}
		}
	}
	slices.SortFunc(snapshot.Nodes, func(x, y *Node) int { return cmp.Compare(x.Name, y.Name) })
	b.lastNodes = snapshot.nodes
	return snapshot
}

func (s *Snapshot) addMachine(machine Machine, last *Node) {
	if s.nodes[machine.Name] == nil {
		node := &Node{Machine: machine}
		if last != nil {
			node.Reading, node.CPUWithoutFlink = last.Reading, last.CPUWithoutFlink
		}
		s.nodes[machine.Name] = node
		s.Nodes = append(s.Nodes, node)
	}
	for _, address := range append([]string{machine.Name}, machine.Addresses...) {
		address = canonicalHost(address)
		if address != "" && !slices.Contains(s.nodesByAddress[address], machine.Name) {
			s.nodesByAddress[address] = append(s.nodesByAddress[address], machine.Name)
		}
	}
}

func (s *Snapshot) addCluster(cluster Cluster) {
	cluster.TaskManagers = slices.Clone(cluster.TaskManagers)
	for i := range cluster.TaskManagers {
		tm := &cluster.TaskManagers[i]
		tm.Cluster = &cluster
		tm.Location = s.Locate(tm.ID, tm.Host)
		if node := s.nodes[tm.Node]; node != nil {
			node.TaskManagers = append(node.TaskManagers, tm)
		}
	}
	s.Clusters[cluster.Name] = &cluster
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
	if n.Reading != nil && len(n.TaskManagers) > 0 && n.SlotsDuring(*n.Reading) == 0 {
		n.CPUWithoutFlink = &n.Reading.Usage.CPU
	}
	n.Reading = &reading
}
