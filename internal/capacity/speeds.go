package capacity

import (
	"cmp"

	"slotwise/internal/diagnosis"
	"slotwise/internal/record"
	"slotwise/slots"
)

// learnedSpeed is 0 if nothing was learned, or if the node's benchmark is the better evidence. It goes by what
// the view's own namespace has seen, and else by what counts for all.
func (v *View) learnedSpeed(name string) float64 {
	if len(v.known.LearnedSpeeds) == 0 {
		return 0
	}
	learned, isLearned := v.known.LearnedSpeeds[name]
	own, hasOwn := v.known.LearnedSpeeds[record.NodeKey(v.Namespace(), name)]
	if hasOwn && (!isLearned || own.At(v.now) != 1) {
		learned, isLearned = own, true
	}
	if !isLearned || (v.known.Benchmarks[name] > 0 && learned.Confidence(v.now) < 0.5) {
		return 0
	}
	return learned.At(v.now)
}

// SpeedsOf gives the speeds of some nodes, by name, as a plan among them would take them. A usual node has 1.
func (v *View) SpeedsOf(names []string) map[string]float64 {
	nodes := make([]slots.Node, len(names))
	for i, name := range names {
		nodes[i] = slots.Node{BenchmarkSeconds: v.known.Benchmarks[name], Speed: v.learnedSpeed(name)}
	}
	byName := make(map[string]float64, len(names))
	for i, speed := range slots.Speeds(nodes) {
		byName[names[i]] = speed
	}
	return byName
}

// IsSlow reports whether jobs were seen to be much slower on a node than on others.
func (v *View) IsSlow(name string) bool { return IsSlow(cmp.Or(v.learnedSpeed(name), 1)) }

// IsSlow reports whether a learned speed makes a node slow.
func IsSlow(speed float64) bool { return speed <= 1/diagnosis.SlowFactor }
