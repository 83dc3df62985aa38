package subtasks

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"slotwise/scoring"
	"slotwise/slots"
	"slotwise/slots/internal/ranking"
)

// cheapest hands out hosts by tier, and then by a price that only rises.
type cheapest struct {
	*ranking.Ranking[pricedHost]
	price func(*host) float64
}

type pricedHost struct {
	*host
	price float64
}

func cheapestOf(hosts []*host, price func(*host) float64) cheapest {
	priced := make([]pricedHost, len(hosts))
	for i, h := range hosts {
		priced[i] = pricedHost{h, price(h)}
	}
	before := func(a, b pricedHost) bool { return cmp.Or(a.tier-b.tier, cmp.Compare(a.price, b.price)) < 0 }
	return cheapest{ranking.New(priced, before), price}
}

// next needs a host that has room.
func (c cheapest) next(hasRoom func(*host) bool) *host {
	for {
		best := c.Best()
		if !hasRoom(best.host) {
			c.DropBest()
		} else if price := c.price(best.host); price > best.price {
			c.ReplaceBest(pricedHost{best.host, price})
		} else {
			return best.host
		}
	}
}

func hasFreeSlot(h *host) bool { return h.freeSlots > 0 }

// spreadSlots gives a host to each slot that has none. Meanwhile each counts with its share of the job's CPU.
func (l *layout) spreadSlots(price func(*host) float64) {
	hosts := cheapestOf(l.hosts, price)
	for _, s := range l.slots {
		if s.host == nil {
			s.moveTo(hosts.next(hasFreeSlot))
		}
		s.add(s.group.cpu / scoring.Cores(len(s.group.slots)))
	}
	for _, s := range l.slots {
		s.add(-s.cpu)
	}
}

// spreadSlotsByLoad misjudges each host by up to the given share, so that starts differ in their counts of slots.
func (l *layout) spreadSlotsByLoad(noise float64, random *rand.Rand) {
	var cpu scoring.Cores
	for _, group := range l.groups {
		cpu += group.cpu
	}
	bias := make(map[*host]float64, len(l.hosts))
	for _, h := range l.hosts {
		bias[h] = 1 + noise*random.Float64()
	}
	l.spreadSlots(func(h *host) float64 { return h.load(cpu/scoring.Cores(len(l.slots))) * h.node.Slowness * bias[h] })
}

// spreadTasks places the heaviest first, each on the host that it wishes for, or else on the least loaded.
func (l *layout) spreadTasks(wish func(*task) *host) {
	meanCPU := func(s *strand) scoring.Cores { return s.cpu / scoring.Cores(len(s.tasks)) }
	for _, s := range slices.SortedStableFunc(slices.Values(l.strands), func(a, b *strand) int { return cmp.Compare(meanCPU(b), meanCPU(a)) }) {
		hosts, open := s.group.slotsByHost()
		place := func(t *task, h *host) {
			t.enter(open[h][0])
			open[h] = open[h][1:]
		}
		hasRoom := func(h *host) bool { return len(open[h]) > 0 }
		tasks := slices.SortedStableFunc(slices.Values(s.tasks), func(a, b *task) int { return cmp.Compare(b.cpu, a.cpu) })
		for _, t := range tasks {
			if h := wish(t); hasRoom(h) {
				place(t, h)
			}
		}
		leastLoaded := cheapestOf(hosts, func(h *host) float64 { return h.load(meanCPU(s)) * h.node.Slowness })
		for _, t := range tasks {
			if t.slot == nil {
				place(t, leastLoaded.next(hasRoom))
			}
		}
	}
}

func (g *sharingGroup) slotsByHost() (hosts []*host, slots map[*host][]*jobSlot) {
	slots = map[*host][]*jobSlot{}
	for _, s := range g.slots {
		if slots[s.host] == nil {
			hosts = append(hosts, s.host)
		}
		slots[s.host] = append(slots[s.host], s)
	}
	return hosts, slots
}

// startBalanced lays the job out by its load alone.
func (l *layout) startBalanced(noise float64, random *rand.Rand) {
	l.clear()
	l.spreadSlotsByLoad(noise, random)
	l.spreadTasks(func(*task) *host { return nil })
}

// startPreferred lays the job out by its local state and its forward edges, as far as there is room.
func (l *layout) startPreferred(random *rand.Rand) {
	// The last tier may take no more slots than it has now, which is as few as can be.
	var roomByTier [slots.TierCount]int
	for _, s := range l.slots {
		roomByTier[s.host.tier]++
	}
	l.clear()
	for _, s := range l.strands {
		if len(s.tasks) < len(s.group.slots) {
			continue
		}
		for i, t := range s.tasks {
			if slot := s.group.slots[i]; slot.host == nil && t.home != nil && hasFreeSlot(t.home) && roomByTier[t.home.tier] > 0 {
				slot.moveTo(t.home)
				roomByTier[t.home.tier]--
			}
		}
	}
	l.spreadSlotsByLoad(0, random)
	l.spreadTasks((*task).wish)
}

// wish is nil for a task that is as well off anywhere.
func (t *task) wish() *host {
	if t.home != nil {
		return t.home
	}
	for _, partner := range t.partners {
		if partner.slot != nil {
			return partner.slot.host
		}
	}
	return nil
}
