package slots

import (
	"maps"
	"slices"
)

// The names of the policies.
const (
	FSACE = "fsace"
)

// A policy picks count slots from the nodes of one tier, which have at least that many free.
type policy func(b *board, tier []*candidate, count int)

func policies() map[string]policy {
	return map[string]policy{
		FSACE: fsace,
	}
}

// Policies lists the names that [Options.Policy] accepts.
func Policies() []string { return slices.Sorted(maps.Keys(policies())) }
