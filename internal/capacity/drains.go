package capacity

import (
	"time"

	"slotwise/internal/fleet"
)

// Drain is the wish that running jobs leave a node.
type Drain struct {
	// BeganAt is zero for one that Kubernetes started.
	BeganAt time.Time
}

// Drain returns nil unless an operator drains the node, or the settings take Kubernetes' marks for a drain.
func (v *View) Drain(name string) *Drain {
	if quarantine := v.known.Quarantines.Of(name, v.now); quarantine != nil && quarantine.Drain {
		return &Drain{BeganAt: quarantine.BeganAt}
	}
	node := v.snapshot.Node(name)
	if node == nil || !v.settings.DrainCordonedNodes {
		return nil
	}
	if node.Unavailable == fleet.Cordoned || (node.Offer != nil && node.Offer.IsAboutToBeEvicted()) {
		return &Drain{}
	}
	return nil
}
