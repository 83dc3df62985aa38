package slots

import (
	"slotwise/scoring"
	"slotwise/slots/internal/ranking"
)

// leastLoad gives each slot to the node with the lowest [scoring.Load.L], or on a tie the lowest name.
func leastLoad(b *board, tier []*candidate, count int) {
	nodes := b.rankedLoads(tier)
	order := ranking.New(nodes, func(x, y loaded) bool { return x.l < y.l || (x.l == y.l && x.Name < y.Name) })
	for i, demand := range b.next(count) {
		if order.Len() == 0 {
			return
		}
		node := order.Best()
		b.pick(b.nextOn(node.candidate))
		if i+1 < count && b.nextOn(node.candidate) == nil {
			order.DropBest()
			continue
		}
		node.load.CPU += float64(demand) / node.cores
		node.load.RunQueue += 1 / node.cores
		node.l = ranking.Rounded(node.load.L())
		order.ReplaceBest(node)
	}
}

// rankedLoads has each node with its L.
func (b *board) rankedLoads(tier []*candidate) []loaded {
	fastest, slowest := b.compareBenchmarks()
	nodes := make([]loaded, len(tier))
	for i, c := range tier {
		nodes[i] = b.loadOf(c)
		if slowest > fastest {
			nodes[i].load.Static = (c.benchmark - fastest) / (slowest - fastest)
		}
		nodes[i].l = ranking.Rounded(nodes[i].load.L())
	}
	return nodes
}

type loaded struct {
	*candidate
	load     scoring.Load
	cores, l float64
}

func (b *board) loadOf(c *candidate) loaded {
	measured, usage := b.measured(c)
	// minCores keeps the shares finite on a node that has no CPU at all.
	const minCores = 1e-6
	cores := max(float64(measured.Allocatable.CPU), minCores)
	cpu := usage.CPU + measured.Reserved + c.pickedCPU
	for _, w := range c.workers {
		cpu += w.Reserved
	}
	return loaded{candidate: c, cores: cores, load: scoring.Load{
		CPU:      float64(cpu) / cores,
		Memory:   utilisation(float64(usage.Memory), float64(measured.Allocatable.Memory)),
		RunQueue: max(c.runQueue(), measured.runQueue()) / cores,
	}}
}

// runQueue counts slots in use where there is no load average, as under Metrics-Server alone.
func (c *candidate) runQueue() float64 {
	if c.LoadAverage != nil {
		return *c.LoadAverage + float64(c.picked)
	}
	return float64(c.slotsInUse + c.picked)
}
