package slots

import (
	"cmp"
	"fmt"

	"slotwise/scoring"
)

// State decides the tier of a node: open and unknown nodes fill first, then gated, then unavailable.
type State string

// The states of a node.
const (
	Open        State = "open"
	Unknown     State = "unknown"
	Gated       State = "gated"
	Unavailable State = "unavailable"
)

// TierCount is the last tier.
const TierCount = 3

// Tier counts from 1.
func (s State) Tier() int { return s.tier() + 1 }

func (s State) tier() int {
	switch s {
	case Gated:
		return 1
	case Unavailable:
		return 2
	default:
		return 0
	}
}

// Assessment is how a node stands before any slot is picked.
type Assessment struct {
	Name   string `json:"name"`
	State  State  `json:"state" enum:"open,unknown,gated,unavailable"`
	Reason string `json:"reason"`
	// Free is what the score was computed from. For a node with no reading it is an assumption.
	Free scoring.Resources `json:"free"`
	scoring.Score
}

// Assess gives each node its state and its score among these nodes, in the same order.
func Assess(nodes []Node, options Options) []Assessment {
	assessments := make([]Assessment, len(nodes))
	for i, node := range nodes {
		assessments[i] = assessAlone(node, options)
	}
	assumed := assumedFree(assessments)
	free := make([]scoring.Resources, len(nodes))
	for i, node := range nodes {
		if node.Usage == nil {
			assessments[i].Free = assumed
		}
		free[i] = assessments[i].Free
	}
	for i, score := range scoring.Scores(free, options.Delta) {
		assessments[i].Score = score
	}
	return assessments
}

func assessAlone(node Node, options Options) Assessment {
	assessment := Assessment{Name: node.Name, State: Unknown, Reason: "no valid reading"}
	if node.Usage != nil {
		usage := scoring.Resources{CPU: node.Usage.CPU + node.Reserved, Memory: node.Usage.Memory}
		assessment.Free = scoring.Free(node.Allocatable, usage)
		assessment.State, assessment.Reason = gate(node, usage, options)
	}
	if options.Guard && node.MemoryPressure {
		assessment.State, assessment.Reason = Gated, "memory pressure"
	}
	if node.Unavailable != "" {
		assessment.State, assessment.Reason = Unavailable, node.Unavailable
	}
	return assessment
}

// gate closes on memory at the threshold, and on CPU at the threshold with no room for one slot.
// The guard weighs CPU by itself, and trusts no memory figure that counts the page cache.
func gate(node Node, usage scoring.Resources, options Options) (State, string) {
	allocatable := node.Allocatable
	const roundingError = 1e-9 // 3.8 of 4 cores is 95%, whatever floats say
	cpu := utilisation(float64(usage.CPU), float64(allocatable.CPU))
	memory := utilisation(float64(usage.Memory), float64(allocatable.Memory))
	threshold := options.GateThreshold - roundingError
	hasRoom := allocatable.CPU-usage.CPU >= options.SlotCPU-roundingError
	switch {
	case allocatable.CPU == 0:
		return Gated, "no allocatable CPU"
	case memory >= threshold && (node.MemoryExcludesCache || !options.Guard):
		return Gated, fmt.Sprintf("memory at %.0f%%", 100*memory)
	case options.Withhold && cpu >= threshold:
		return Gated, fmt.Sprintf("CPU at %.0f%%", 100*cpu)
	case cpu >= threshold && !hasRoom && !options.Guard && !PricesCPU(options.Policy):
		return Gated, fmt.Sprintf("CPU at %.0f%%, with no room for a slot", 100*cpu)
	case memory >= threshold:
		return Open, fmt.Sprintf("memory at %.0f%%, which may be page cache, so it is not gated", 100*memory)
	case cpu >= threshold:
		return Open, fmt.Sprintf("CPU at %.0f%%, which is weighed and not gated", 100*cpu)
	}
	return Open, "below the gate"
}

// assessAlike reports whether two sets of options give the same assessments. Under the guard, the gate ignores the policy.
func assessAlike(a, b Options) bool {
	if a.Guard {
		a.Policy = b.Policy
	}
	return a == b
}

func utilisation(used, allocatable float64) float64 {
	if allocatable == 0 {
		return 1
	}
	return used / allocatable
}

// assumedFree is half of what the open node with the least free CPU has. So a node with no
// reading is never taken for idle, and never left empty while the others overflow.
func assumedFree(assessments []Assessment) scoring.Resources {
	i := leastFreeOpen(assessments)
	if i < 0 {
		return scoring.Resources{}
	}
	return scoring.Resources{CPU: assessments[i].Free.CPU / 2, Memory: assessments[i].Free.Memory / 2}
}

// leastFreeOpen is the index of the open node with the least free CPU, or -1.
func leastFreeOpen(assessments []Assessment) int {
	least := -1
	for i, a := range assessments {
		if a.State != Open {
			continue
		}
		if least < 0 || hasLessFree(a, assessments[least]) {
			least = i
		}
	}
	return least
}

func hasLessFree(a, b Assessment) bool {
	return cmp.Or(cmp.Compare(a.Free.CPU, b.Free.CPU), cmp.Compare(a.Free.Memory, b.Free.Memory)) < 0
}
