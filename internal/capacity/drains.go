package capacity

import (
	"time"

	"slotwise/internal/record"
)

// Drain is the wish that running jobs leave a node.
type Drain struct {
	// BeganAt is zero for one that a cordon alone has started.
	BeganAt time.Time
	// By is a person, or what in Kubernetes has asked for it. It is empty if that was not recorded.
	By string
	// IsHeld is set if an eviction waits for it.
	IsHeld bool
}

// Drain returns nil unless an operator drains the node, or the settings take Kubernetes' marks for a drain.
func (v *View) Drain(name string) *Drain {
	if quarantine := v.known.Quarantines.Of(name, v.now); quarantine != nil && quarantine.Drain {
		return &Drain{BeganAt: quarantine.BeganAt, By: quarantine.BeganBy}
	}
	if v.settings.DrainCordonedNodes && v.snapshot.IsLeaving(name) {
		return &Drain{By: "the setting drainCordonedNodes"}
	}
	return nil
}

// DrainFor is [View.Drain] for one job, which must also leave while the eviction of one of its pods is held.
func (v *View) DrainFor(jobID, node string) *Drain {
	for _, hold := range v.Holds() {
		if hold.Node == node && hold.Moves(jobID, v.now) && v.snapshot.IsLeaving(node) {
			return &Drain{BeganAt: hold.BeganAt, By: "the eviction of " + hold.Pod, IsHeld: true}
		}
	}
	return v.Drain(node)
}

// Holds are the open ones of the view's cluster, as this replica last read them.
func (v *View) Holds() []record.Hold { return v.holds[v.cluster] }

// SetHolds takes all that are open.
func (vs *Views) SetHolds(open []record.Hold) {
	byCluster := map[string][]record.Hold{}
	for _, hold := range open {
		byCluster[hold.Cluster] = append(byCluster[hold.Cluster], hold)
	}
	vs.holds.Store(&byCluster)
}

// IsHolding reports whether any eviction waits now.
func (vs *Views) IsHolding() bool {
	for _, holds := range vs.openHolds() {
		for _, hold := range holds {
			if hold.Holds(vs.Now()) {
				return true
			}
		}
	}
	return false
}

func (vs *Views) openHolds() map[string][]record.Hold {
	if holds := vs.holds.Load(); holds != nil {
		return *holds
	}
	return nil
}
