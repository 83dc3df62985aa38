package subtasks

import (
	"math"
	"math/rand/v2"
	"slices"

	"slotwise/slots/internal/ranking"
)

// A search is bounded by a count of steps and not by time, so that its result is always the same.
const (
	stepsPerTask = 400
	minSteps     = 10_000
	// allSteps is for all starts of a job, in which one step costs little.
	allSteps  = 400_000
	maxStarts = 24
	// No further start is tried once the loads are within this factor of each other.
	evenEnough = 1.01
	// A step may at first add this share to the strain, which is about 4% to a load.
	firstTolerance = 1.0
	countNoise     = 0.6
	// A forward edge across TaskManagers costs this much, beside 1 for a task away from its state.
	brokenEdgeCost = 1e-3
)

// strain is a load's 16th power. Its sum is ruled by the worst loads, and unlike their maximum it falls with each of them.
func strain(load float64) float64 {
	for range 4 {
		load *= load
	}
	return load
}

// goal is what a search lowers.
type goal struct {
	ofLoad func(load float64) float64
	// heedsPreferences adds each task's loss.
	heedsPreferences bool
	// tolerance is the share by which a step may raise the cost at first. It falls to 0.
	tolerance float64
}

// effort divides the steps between starts. Large slots and crowded nodes make each step dearer.
func (l *layout) effort() (starts, steps int) {
	const usualSlot, usualNode = 20, 2
	dearness := max(1, len(l.tasks)/len(l.slots)/usualSlot)
	for _, h := range l.hosts {
		dearness = max(dearness, len(h.onNode)*len(h.onNode)/(usualNode*usualNode), len(h.slots)/usualSlot)
	}
	affordable := max(1, allSteps/dearness)
	steps = min(affordable, max(minSteps, stepsPerTask*len(l.tasks)))
	return min(maxStarts, affordable/steps), steps
}

// balance leaves the layout at the least worst load that it finds. Its starts differ in how many slots each host gives.
func (l *layout) balance(random *rand.Rand) {
	l.startBalanced(0, random)
	starts, steps := l.effort()
	least, restoreBest := l.worstLoad(), l.remember()
	for start := range starts {
		if start > 0 {
			l.startBalanced(countNoise, random)
		}
		l.search(goal{ofLoad: strain, tolerance: firstTolerance}, steps, random)
		if worst := l.worstLoad(); ranking.Rounded(worst) < ranking.Rounded(least) {
			least, restoreBest = worst, l.remember()
		}
		if l.isEvenWithin(evenEnough) {
			break
		}
	}
	restoreBest()
}

func (l *layout) hasPreferences() bool {
	return slices.ContainsFunc(l.tasks, func(t *task) bool { return t.home != nil || len(t.partners) > 0 })
}

// prefer leaves the layout with the least loss that it finds, among those with no load above the bound.
func (l *layout) prefer(bound float64, random *rand.Rand) {
	const wall, tieBreak = 1e6, brokenEdgeCost / 100
	bound = max(bound, math.SmallestNonzeroFloat32)
	withinBound := goal{heedsPreferences: true, ofLoad: func(load float64) float64 {
		return wall*max(0, load/bound-1) + tieBreak*strain(min(1, load/bound))
	}}
	_, steps := l.effort()
	least, restoreBest := lossOf(l.tasks), l.remember()
	for _, isFromPreferred := range []bool{false, true} {
		if isFromPreferred {
			l.startPreferred(random)
		}
		l.search(withinBound, steps/2, random)
		if loss := lossOf(l.tasks); loss < least && l.worstLoad() <= bound {
			least, restoreBest = loss, l.remember()
		}
	}
	restoreBest()
}

// lossOf counts the tasks that are away from their state, and less so their edges that cross TaskManagers.
func lossOf(tasks []*task) (loss float64) {
	for _, t := range tasks {
		loss += t.loss()
	}
	return loss
}

func (t *task) loss() (loss float64) {
	if t.home != nil && t.home != t.slot.host {
		loss++
	}
	for _, partner := range t.partners {
		if partner.slot.host != t.slot.host {
			loss += brokenEdgeCost
		}
	}
	return loss
}

// search tries small changes at random, and takes back each that raises the cost by more than the tolerance.
func (l *layout) search(g goal, steps int, random *rand.Rand) {
	for step := range steps {
		c := l.propose(random)
		if c.from == c.to {
			continue
		}
		tolerance := g.tolerance * float64(steps-1-step) / float64(steps)
		before := c.cost(g)
		c.flip()
		if c.cost(g) > before*(1+tolerance*tolerance) {
			c.flip()
		}
	}
}

// change is one of three kinds: two slots exchange some tasks, two slots exchange hosts, or one slot moves.
type change struct {
	from, to *host
	a, b     *jobSlot
	// strands are those whose tasks are exchanged. There are none, one or two.
	strands [2]*strand
}

func (l *layout) propose(random *rand.Rand) change {
	const ofOneStrand, ofTwoStrands, ofHosts = 0.5, 0.8, 0.9
	t := pickOne(l.tasks, random)
	c := change{from: t.slot.host, a: t.slot}
	switch kind := random.Float64(); {
	case kind < ofTwoStrands:
		c.b = pickOne(t.strand.group.slots, random)
		c.strands[0] = t.strand
		if other := pickOne(c.b.tasks, random).strand; kind >= ofOneStrand && other != t.strand {
			c.strands[1] = other
		}
	case kind < ofHosts:
		c.b = pickOne(l.slots, random)
	default:
		c.to = pickOne(l.hosts, random)
		if c.to.tier != c.from.tier || !hasFreeSlot(c.to) {
			c.to = c.from
		}
		return c
	}
	c.to = c.b.host
	return c
}

func pickOne[T any](items []T, random *rand.Rand) T { return items[random.IntN(len(items))] }

// flip makes the change, or takes it back if it was made.
func (c change) flip() {
	switch {
	case c.b == nil && c.a.host == c.from:
		c.a.moveTo(c.to)
	case c.b == nil:
		c.a.moveTo(c.from)
	case c.strands[0] == nil:
		exchangeHosts(c.a, c.b)
	default:
		exchangeTasks(c.a, c.b, c.strands[0])
		exchangeTasks(c.a, c.b, c.strands[1])
	}
}

// cost is the part of a goal that the change can alter.
func (c change) cost(g goal) (cost float64) {
	for _, h := range c.from.onNode {
		cost += g.ofLoad(h.jobLoad())
	}
	if c.to.node != c.from.node {
		for _, h := range c.to.onNode {
			cost += g.ofLoad(h.jobLoad())
		}
	}
	if g.heedsPreferences {
		cost += lossOf(c.a.tasks)
		if c.b != nil {
			cost += lossOf(c.b.tasks)
		}
	}
	return cost
}
