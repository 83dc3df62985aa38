package capacity

import (
	"cmp"

	"slotwise/internal/diagnosis"
	"slotwise/internal/fleet"
	"slotwise/scoring"
)

// Workload is that of the view's cluster, which must be polled.
func (v *View) Workload() *diagnosis.Workload { return diagnosis.NewWorkload(v.Polled(), v) }

// Host describes a TaskManager to a diagnosis. A limit other than 0 stands in for its pod's.
func (v *View) Host(tm *fleet.TaskManager, limit scoring.Cores) diagnosis.Host {
	host := diagnosis.Host{Node: tm.Node, NodeCPU: v.CPUShare(tm.Node), IsHot: v.IsHot(tm.Node), Limit: limit}
	claim := scoring.Claim{Demand: 1}
	if tm.Pod != nil {
		claim.Request = tm.Pod.CPURequest
		host.Limit = cmp.Or(limit, tm.Pod.CPULimit)
		host.Throttled = v.snapshot.Throttled(tm.Pod)
	}
	claim.Limit = host.Limit
	usage, usageReading := v.TaskManagerCPU(tm)
	if usageReading != nil {
		host.Usage, host.IsUsageEstimated = &usage, usage != v.MeasuredCPU(tm)
	} else if own, isKnown := v.jvmCPU(tm); isKnown {
		host.Usage = &own
	}
	if reading := v.Reading(tm.Node); reading != nil {
		node := v.nodeCPUBeside(tm, usage, *reading)
		node.Neighbours = v.Neighbours(tm.Node, []*fleet.Pod{tm.Pod})
		cpu := node.Share([]scoring.Claim{claim})
		host.Supply = scoring.Cores(1 / cpu.Load(0, 0))
	}
	return host
}

// nodeCPUBeside is a node's CPU apart from the usage of one of its TaskManagers, with no neighbours yet.
func (v *View) nodeCPUBeside(tm *fleet.TaskManager, usage scoring.Cores, reading scoring.Reading) scoring.NodeCPU {
	return scoring.NodeCPU{Allocatable: v.snapshot.Node(tm.Node).Allocatable.CPU, Others: max(0, reading.Usage.CPU-usage)}
}
