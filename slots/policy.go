package slots

import (
	"maps"
	"slices"
)

// The names of the policies.
const (
	FSACE     = "fsace"
	Headroom  = "headroom"
	LeastLoad = "least-load"
	PSO       = "pso"
)

// A policy places the next count slots on the nodes of one tier, which have at least that many free.
// It may place fewer if the guard holds nodes back.
type policy func(b *board, tier []*candidate, count int)

func policies() map[string]policy {
	return map[string]policy{
		FSACE:     fsace,
		Headroom:  headroom,
		LeastLoad: leastLoad,
		PSO:       pso,
	}
}

// Policies lists the names that [Options.Policy] accepts.
func Policies() []string { return slices.Sorted(maps.Keys(policies())) }

// PricesCPU reports whether a policy weighs CPU load by itself. Only memory gates a node for such
// a policy, and δ only breaks its ties.
func PricesCPU(policy string) bool { return policy == Headroom || policy == PSO }
