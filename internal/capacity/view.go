// Package capacity says what the fleet can take at one moment: how much CPU each TaskManager uses,
// which nodes are hot, and which nodes may take work. Every lever reads it through a [View].
package capacity

import (
	"slices"
	"time"

	"slotwise/internal/fleet"
	"slotwise/internal/protocol"
	"slotwise/internal/record"
	"slotwise/internal/settings"
	"slotwise/scoring"
	"slotwise/slots"
)

// View is the fleet at one moment, under the settings and the stored state of one cluster. Only [Views] make one.
type View struct {
	cluster  string
	snapshot *fleet.Snapshot
	now      time.Time
	settings settings.Settings
	known    *record.Knowledge
	state    record.State
	// holds are by cluster.
	holds map[string][]record.Hold
}

// Cluster is [record.Fleet] in a view of the whole fleet.
func (v *View) Cluster() string { return v.cluster }

// Snapshot is what the sources have found.
func (v *View) Snapshot() *fleet.Snapshot { return v.snapshot }

// Now is the view's moment.
func (v *View) Now() time.Time { return v.now }

// Settings are those in force for the cluster.
func (v *View) Settings() settings.Settings { return v.settings }

// Known is what has been set and learned.
func (v *View) Known() *record.Knowledge { return v.known }

// State is the cluster's.
func (v *View) State() record.State { return v.state }

// History is empty unless a job of that name runs.
func (v *View) History(jobName string) record.JobHistory {
	return v.known.Jobs[record.JobName{Cluster: v.cluster, Name: jobName}]
}

// Polled is the view's cluster at its last poll. It is nil unless that poll succeeded.
func (v *View) Polled() *fleet.Cluster { return v.snapshot.Clusters[v.cluster] }

// Namespace is that of the view's cluster. It is empty outside Kubernetes, and in a view of the whole fleet.
func (v *View) Namespace() string {
	if polled := v.Polled(); polled != nil {
		return polled.Namespace
	}
	return v.snapshot.NamespaceOf(v.cluster)
}

// Freshness decides which readings are recent enough to use.
func (v *View) Freshness() fleet.Freshness {
	return fleet.Freshness{Now: v.now, MaxAge: v.settings.MaxReadingAge()}
}

// Reading is nil unless the node has one that may be used.
func (v *View) Reading(name string) *scoring.Reading {
	node := v.snapshot.Node(name)
	if node == nil || node.CheckReading(v.Freshness()) != nil {
		return nil
	}
	return node.Reading
}

// Node describes a node to a plan, before any projection. No source needs to know the name.
func (v *View) Node(name string) slots.Node {
	planned := slots.Node{Name: name, Unavailable: v.Filter(name).Reason, BenchmarkSeconds: v.known.Benchmarks[name]}
	planned.Speed = v.learnedSpeed(name)
	if node := v.snapshot.Node(name); node != nil {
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
	node := v.snapshot.Node(nodeName)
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
	found := v.findPolled(v.cluster, node, func(polled *fleet.TaskManager) bool {
		return polled.Cluster.Name == v.cluster && polled.ID == tm.ID && polled.Slots >= tm.Slots
	})
	return found != nil
}

// Without leaves out what was reserved for a job, as its demands take the place of that.
func (v *View) Without(job string) *View {
	apart := *v
	apart.state.Reservations = slices.DeleteFunc(slices.Clone(v.state.Reservations), func(held record.Reservation) bool { return held.Job == job })
	return &apart
}
