package capacity

import (
	"cmp"
	"time"

	"slotwise/scoring"
)

// IsHot reports whether this much CPU in use makes a node of this size hot.
func IsHot(used, allocatable scoring.Cores, threshold float64) bool {
	return allocatable > 0 && float64(used/allocatable) >= threshold
}

// IsHot goes by the node's last reading and the setting hotThreshold. A node with no valid reading is not hot.
func (v *View) IsHot(name string) bool {
	reading := v.Reading(name)
	return reading != nil && IsHot(reading.Usage.CPU, v.snapshot.Node(name).Allocatable.CPU, v.settings.HotThreshold)
}

// IsHotOrSlow reports whether a node may hold a job back.
func (v *View) IsHotOrSlow(name string) bool { return v.IsHot(name) || v.IsSlow(name) }

// CPUShare is the share of its allocatable CPU that a node uses. It is 0 with no valid reading.
func (v *View) CPUShare(name string) float64 {
	reading := v.Reading(name)
	if reading == nil || v.snapshot.Node(name).Allocatable.CPU == 0 {
		return 0
	}
	return float64(reading.Usage.CPU / v.snapshot.Node(name).Allocatable.CPU)
}

// HotSince holds, for each node that is hot, the moment since which it has been.
type HotSince map[string]time.Time

// After returns the moments once these nodes, and no others, are seen to be hot.
func (h HotSince) After(hot []string, now time.Time) HotSince {
	next := make(HotSince, len(hot))
	for _, node := range hot {
		next[node] = cmp.Or(h[node], now)
	}
	return next
}
