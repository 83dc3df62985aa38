// Package capacity says what the fleet can take at one moment: how much CPU each TaskManager uses,
// which nodes are hot, and which nodes may take work. Every lever reads it through a [View].
package capacity

import (
	"time"

	"slotwise/internal/fleet"
	"slotwise/internal/protocol"
	"slotwise/internal/record"
	"slotwise/scoring"
	"slotwise/slots"
)

// View is the fleet at one moment, under the settings and the stored state of one cluster.
type View struct {
	record.State
	// Cluster is empty in a view of the whole fleet.
	Cluster  string
	Snapshot *fleet.Snapshot
	Now      time.Time
}

// Polled is the view's cluster at its last poll. It is nil unless that poll succeeded.
func (v *View) Polled() *fleet.Cluster { return v.Snapshot.Clusters[v.Cluster] }

// Namespace is that of the view's cluster. It is empty outside Kubernetes, and in a view of the whole fleet.
func (v *View) Namespace() string {
	if polled := v.Polled(); polled != nil {
		return polled.Namespace
	}
	return v.Snapshot.NamespaceOf(v.Cluster)
}

// Freshness decides which readings are recent enough to use.
func (v *View) Freshness() fleet.Freshness {
	return fleet.Freshness{Now: v.Now, MaxAge: v.Settings.MaxReadingAge()}
}

// Reading is nil unless the node has one that may be used.
func (v *View) Reading(name string) *scoring.Reading {
	node := v.Snapshot.Node(name)
	if node == nil || node.CheckReading(v.Freshness()) != nil {
		return nil
	}
	return node.Reading
}

// Node describes a node to a plan, before any projection. No source needs to know the name.
func (v *View) Node(name string) slots.Node {
	planned := slots.Node{Name: name, Unavailable: v.Filter(name).Reason, BenchmarkSeconds: v.Benchmarks[name]}
	planned.Speed = v.learnedSpeed(name)
	if node := v.Snapshot.Node(name); node != nil {
		planned.Allocatable = node.Allocatable
		planned.MemoryPressure = node.MemoryPressure
		planned.LoadAverage = node.LoadAverage(v.Freshness())
	}
	if reading := v.Reading(name); reading != nil {
		planned.Usage = &reading.Usage
		planned.MemoryExcludesCache = reading.MemoryExcludesCache
		planned.ReadingStart = reading.Start()
	}
	return planned
}

// Nodes is [View.Node] for each name.
func (v *View) Nodes(names []string) []slots.Node {
	nodes := make([]slots.Node, len(names))
	for i, name := range names {
		nodes[i] = v.Node(name)
	}
	return nodes
}

// findPolled finds a cluster's TaskManager on a node, or returns nil. Outside Kubernetes, a cluster may be polled under
// another name than its hook has. No cluster in a namespace can pass for another in that way.
func (v *View) findPolled(cluster, nodeName string, matches func(*fleet.TaskManager) bool) *fleet.TaskManager {
	node := v.Snapshot.Node(nodeName)
	if node == nil {
		return nil
	}
	for _, tm := range node.TaskManagers {
		if (tm.Cluster.Name == cluster || tm.Cluster.Namespace == "") && matches(tm) {
			return tm
		}
	}
	return nil
}

// PollShows reports whether the poll of the view's cluster has this TaskManager on the node, with at least as many slots.
func (v *View) PollShows(tm protocol.TaskManager, node string) bool {
	found := v.findPolled(v.Cluster, node, func(polled *fleet.TaskManager) bool {
		return polled.Cluster.Name == v.Cluster && polled.ID == tm.ID && polled.Slots >= tm.Slots
	})
	return found != nil
}
