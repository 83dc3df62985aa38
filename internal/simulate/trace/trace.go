// Package trace holds the background load of nodes over time, and reads it from CSV.
package trace

import (
	"cmp"
	"math"
	"slices"
	"sort"
)

// Sample holds from its moment until the node's next. CPU and Memory are shares of allocatable.
type Sample struct {
	Seconds, CPU float64
	// Memory is NaN if the trace does not give it.
	Memory float64
}

// Trace starts at 0 seconds, and repeats when it ends.
type Trace struct {
	// Nodes have their samples in the order of time.
	Nodes map[string][]Sample
	// Start is what was taken off the samples' own times.
	Start float64
	// changes are the distinct moments of the samples, followed by the end. The last sample lasts as long as the one before.
	changes []float64
}

// New takes over the samples, in any order.
func New(nodes map[string][]Sample) Trace {
	t := Trace{Nodes: nodes, Start: math.Inf(1)}
	for _, samples := range nodes {
		slices.SortFunc(samples, func(a, b Sample) int { return cmp.Compare(a.Seconds, b.Seconds) })
		t.Start = min(t.Start, samples[0].Seconds)
	}
	for _, samples := range nodes {
		for i := range samples {
			samples[i].Seconds -= t.Start
			t.changes = append(t.changes, samples[i].Seconds)
		}
	}
	slices.Sort(t.changes)
	t.changes = slices.Compact(t.changes)
	if len(t.changes) > 1 {
		last := len(t.changes) - 1
		t.changes = append(t.changes, 2*t.changes[last]-t.changes[last-1])
	}
	return t
}

// Span is the trace's length in seconds, or 0 if it never changes.
func (t Trace) Span() float64 {
	if len(t.changes) == 0 {
		return 0
	}
	return t.changes[len(t.changes)-1]
}

// At returns a node's sample at a moment, or its first if the moment is earlier.
func (t Trace) At(node string, seconds float64) (sample Sample, traced bool) {
	samples := t.Nodes[node]
	if len(samples) == 0 {
		return Sample{}, false
	}
	if t.Span() > 0 {
		seconds = math.Mod(seconds, t.Span())
	}
	next := sort.Search(len(samples), func(i int) bool { return samples[i].Seconds > seconds })
	return samples[max(0, next-1)], true
}

// UntilChange is the time from a moment to the next sample of any node.
func (t Trace) UntilChange(seconds float64) float64 {
	if t.Span() == 0 {
		return math.Inf(1)
	}
	seconds = math.Mod(seconds, t.Span())
	return t.changes[sort.Search(len(t.changes), func(i int) bool { return t.changes[i] > seconds })] - seconds
}
