package scoring

// minSupply keeps a load finite on a node that has no CPU at all.
const minSupply = 1e-6

// NodeCPU is what is known of a node's CPU, apart from the work of the TaskManagers in question.
type NodeCPU struct {
	Allocatable Cores
	// Others is the CPU that all other work on the node uses.
	Others Cores
}

// Claim is one TaskManager's claim on its node's CPU.
type Claim struct {
	// Demand is the CPU that its work would use if nothing held it back.
	Demand Cores
	// Request and Limit are those of its container, or 0 where there is none.
	Request, Limit Cores
}

// SharedCPU is a node's CPU as its TaskManagers share it. It answers "at what pace would this work
// run here?" for orderings, moves, explanations and the simulator.
type SharedCPU struct {
	node   NodeCPU
	claims []Claim
	// demand and requested are sums over the claims.
	demand, requested Cores
}

// Share returns the node's CPU under these claims. It keeps the slice, and Add changes it.
func (n NodeCPU) Share(claims []Claim) SharedCPU {
	shared := SharedCPU{node: n, claims: claims}
	for _, claim := range claims {
		shared.demand += claim.Demand
		shared.requested += claim.Request
	}
	return shared
}

// Add raises the demand of the TaskManager with this index.
func (s *SharedCPU) Add(index int, demand Cores) {
	s.claims[index].Demand += demand
	s.demand += demand
}

// Supply is the CPU that the TaskManagers can get together, before their limits. The kernel gives
// a container its request however busy the node is.
//
//	supply = max(allocatable − others, Σ requests, 1% of allocatable)
func (s *SharedCPU) Supply() Cores {
	allocatable := s.node.Allocatable
	return max(allocatable-s.node.Others, s.requested, allocatable/100, minSupply)
}

// Load is a TaskManager's demand, with some more added, over the CPU that it can get. It is taken
// at the node or at the TaskManager's limit, whichever is tighter. Above 1, the work is slowed by
// that factor.
func (s *SharedCPU) Load(index int, more Cores) float64 {
	load := (s.demand + more) / s.Supply()
	if claim := s.claims[index]; claim.Limit > 0 {
		load = max(load, (claim.Demand+more)/claim.Limit)
	}
	return float64(load)
}
