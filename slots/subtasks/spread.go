package subtasks

import "math"

const (
	// capacityStep is the factor within which TaskManagers count as equal, so that noise in the readings decides nothing.
	capacityStep = 1.25
	// earlierTaskCost breaks ties, so that the vertices' remainders take turns over the TaskManagers.
	earlierTaskCost = 1e-7
)

// spreadByCapacity spreads each strand by itself, since any one of them may be the heavy one.
func (s *placed) spreadByCapacity() {
	s.clear()
	costs := s.costsOfACore()
	for _, group := range s.groups {
		counts := map[*host]int{}
		hosts := cheapestOf(s.hosts, func(h *host) float64 { return float64(counts[h]+1) / float64(h.FreeSlots) })
		for _, slot := range group.slots {
			slot.moveTo(hosts.next(hasFreeSlot))
			counts[slot.host]++
		}
	}
	totals := map[*host]int{}
	for _, strand := range s.strands {
		hosts, open := strand.group.slotsByHost()
		quotas := map[*host]int{}
		byShare := cheapestOf(hosts, func(h *host) float64 { return (float64(quotas[h]+1) + earlierTaskCost*float64(totals[h])) * costs[h] })
		for range strand.tasks {
			h := byShare.next(func(h *host) bool { return quotas[h] < len(open[h]) })
			quotas[h]++
			totals[h]++
		}
		s.fillQuotas(strand, hosts, open, quotas)
	}
}

// fillQuotas keeps a task beside its partners, or else where it was, as far as the quotas allow.
func (s *placed) fillQuotas(strand *strand, hosts []*host, open map[*host][]*jobSlot, quotas map[*host]int) {
	anyWithQuota := func(*task) *host {
		for quotas[hosts[0]] == 0 {
			hosts = hosts[1:]
		}
		return hosts[0]
	}
	for _, wish := range []func(*task) *host{(*task).wish, s.hostBefore, anyWithQuota} {
		for _, t := range strand.tasks {
			if t.slot != nil {
				continue
			}
			if h := wish(t); quotas[h] > 0 {
				quotas[h]--
				t.enter(open[h][quotas[h]])
			}
		}
	}
}

// costsOfACore are the loads that one core of demand makes on each host of an empty layout, in steps from the least.
func (l *layout) costsOfACore() map[*host]float64 {
	costs := make(map[*host]float64, len(l.hosts))
	least := math.Inf(1)
	for _, h := range l.hosts {
		costs[h] = h.load(1) * h.node.Slowness
		least = min(least, costs[h])
	}
	for h, cost := range costs {
		costs[h] = math.Pow(capacityStep, math.Floor(math.Log(cost/least)/math.Log(capacityStep)))
	}
	return costs
}
