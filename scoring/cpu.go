package scoring

const (
	// minSupply keeps a load finite on a node that has no CPU at all.
	minSupply = 1e-6
	// minWeight is the weight that the kubelet gives a pod with no request.
	minWeight = 0.002
	// maxToldApart bounds the work of a plan. On a node with more TaskManagers, they share by demand and not by weight.
	maxToldApart = 32
)

// NodeCPU is what is known of a node's CPU, apart from the work of the TaskManagers in question.
type NodeCPU struct {
	Allocatable Cores
	// Others is the CPU that all other work on the node uses.
	Others Cores
	// Neighbours is nil if nothing is known of the node's pods.
	Neighbours *Neighbours
}

// Neighbours are the pods on a node other than the TaskManagers in question.
type Neighbours struct {
	Request     Cores   `json:"request" doc:"The sum of their CPU requests"`
	AreMeasured bool    `json:"measured,omitempty" doc:"The pods account for all of their usage, so any other usage is outside pods"`
	Pods        []Claim `json:"pods,omitempty" doc:"With their usage as their demand"`
}

// Claim is one pod's claim on its node's CPU.
type Claim struct {
	// Demand is the CPU that its work would use if nothing held it back.
	Demand Cores `json:"demand"`
	// Request and Limit are 0 where there is none.
	Request Cores `json:"request,omitempty"`
	Limit   Cores `json:"limit,omitempty"`
}

func (c Claim) weight() Cores { return max(c.Request, minWeight) }

// withinLimit is the part of an amount that the claim's limit allows.
func (c Claim) withinLimit(amount Cores) Cores {
	if c.Limit > 0 {
		return min(amount, c.Limit)
	}
	return amount
}

// SharedCPU is a node's CPU as the kernel shares it: by the weight of each pod's request, up to each
// pod's limit. It answers "at what pace would this work run here?" for every lever, the explanations
// and the simulator, from the best facts that it has:
//
//	Each pod's usage and request:  weighted max-min shares. Usage outside any pod does not yield.
//	The sum of the pods' requests: what the others leave, or the own request's share of the node if that is more.
//	Only the node's usage:         what the others leave, or the TaskManagers' requests if that is more.
type SharedCPU struct {
	node   NodeCPU
	claims []Claim
	// demand and requested are sums over the claims.
	demand, requested Cores
	// forPods is the CPU that work outside any pod leaves, as far as that is known.
	forPods Cores
	// pods are the neighbours, with their usage shrunk to fit in Others, from which a projection may have taken some.
	pods []Claim
}

// Share returns the node's CPU under these TaskManagers' claims. It keeps the slice, and Add changes it.
func (n NodeCPU) Share(claims []Claim) SharedCPU {
	shared := SharedCPU{node: n, claims: claims, forPods: n.Allocatable}
	for _, claim := range claims {
		shared.demand += claim.Demand
		shared.requested += claim.Request
	}
	if shared.knowsEachPod() {
		var inPods Cores
		for _, pod := range n.Neighbours.Pods {
			inPods += pod.Demand
		}
		shared.forPods = max(0, n.Allocatable-max(0, n.Others-inPods))
		for _, pod := range n.Neighbours.Pods {
			pod.Demand *= min(1, n.Others/max(inPods, minSupply))
			shared.pods = append(shared.pods, pod)
		}
	}
	return shared
}

func (s *SharedCPU) knowsEachPod() bool {
	return s.node.Neighbours != nil && s.node.Neighbours.AreMeasured
}

// Add raises the demand of the TaskManager with this index.
func (s *SharedCPU) Add(index int, demand Cores) {
	s.claims[index].Demand += demand
	s.demand += demand
}

// Load is a TaskManager's demand, with some more added, over the CPU that it can get. It is taken
// at the node or at the TaskManager's limit, whichever is tighter. Above 1, the work is slowed by
// that factor.
func (s *SharedCPU) Load(index int, more Cores) float64 {
	claim := s.claims[index]
	demand := claim.Demand + more
	before, after := s.claims[:index], s.claims[index+1:]
	var load Cores
	switch {
	case s.node.Neighbours == nil || len(s.claims) > maxToldApart:
		load = (s.demand + more) / s.Supply()
	case s.knowsEachPod():
		load = demand / s.atLeastMinimum(maxMinShare(s.forPods, claim.weight(), s.pods, before, after))
	default:
		load = demand / s.atLeastMinimum(maxMinShare(s.Supply(), claim.weight(), before, after))
	}
	// Whatever the others want, they can't take a TaskManager's share from it.
	if share := s.shareOf(claim.Request); share > 0 {
		load = min(load, demand/share)
	}
	if claim.Limit > 0 {
		load = max(load, demand/claim.Limit)
	}
	return float64(load)
}

// Supply is the CPU that the TaskManagers can get together, before their limits.
func (s *SharedCPU) Supply() Cores {
	if s.knowsEachPod() {
		return s.atLeastMinimum(maxMinShare(s.forPods, max(s.requested, minWeight), s.pods))
	}
	return s.atLeastMinimum(max(s.node.Allocatable-s.node.Others, s.requested, s.shareOf(s.requested)))
}

// atLeastMinimum keeps loads comparable between nodes that are full.
func (s *SharedCPU) atLeastMinimum(supply Cores) Cores {
	return max(supply, s.node.Allocatable/100, minSupply)
}

// shareOf is what a request gets when every pod on the node wants all that it can get. It is 0 if
// the other pods' requests are not known.
func (s *SharedCPU) shareOf(request Cores) Cores {
	if s.node.Neighbours == nil || request <= 0 {
		return 0
	}
	return s.forPods * request / (s.requested + s.node.Neighbours.Request)
}

// maxMinShare is what a pod of this weight would get of some CPU if it wanted all of it. All pods rise
// in step with their weights. A pod stops at its demand or its limit, and the others share what it leaves.
func maxMinShare(total, weight Cores, others ...[]Claim) Cores {
	// level is the CPU for each unit of weight.
	var level Cores
	for {
		left, rising := total, weight
		for _, group := range others {
			for _, pod := range group {
				if wanted := pod.withinLimit(pod.Demand); wanted <= level*pod.weight() {
					left -= wanted
				} else {
					rising += pod.weight()
				}
			}
		}
		if next := left / rising; next > level {
			level = next
		} else {
			return level * weight
		}
	}
}
