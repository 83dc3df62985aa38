package settings

import (
	"cmp"

	"slotwise/slots"
)

// Mode says whether orderings are planned, and whether they are applied.
type Mode string

// The modes.
const (
	Apply  Mode = "apply"
	Shadow Mode = "shadow"
	Off    Mode = "off"
)

// StandsAside says why no slot is to be planned at all, or returns "". It takes Flink's taskmanager.load-balance.mode.
func (s Settings) StandsAside(loadBalanceMode string) string {
	switch {
	case s.Mode == Off:
		return "the mode is off"
	case loadBalanceMode == "MIN_RESOURCES" && !s.OverrideMinResources:
		return "taskmanager.load-balance.mode is MIN_RESOURCES, which packs slots to free TaskManagers; " +
			"set overrideMinResources to place them by score all the same"
	}
	return ""
}

// WhyNotApplied says why Flink's own placement stands in place of an ordering, or returns "".
func (s Settings) WhyNotApplied(loadBalanceMode string, ordering slots.Ordering) string {
	reason := cmp.Or(s.StandsAside(loadBalanceMode), ordering.Declined)
	if reason == "" && s.Mode == Shadow {
		return "the mode is shadow"
	}
	return reason
}

// WhyNoAssignments says why Flink is left to choose which subtask runs in which slot, or returns "".
func (s Settings) WhyNoAssignments(loadBalanceMode string) string {
	if !s.PlaceSubtasks {
		return "the setting placeSubtasks is false"
	}
	return s.WhyNotApplied(loadBalanceMode, slots.Ordering{})
}
