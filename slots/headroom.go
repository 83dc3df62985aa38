package slots

import (
	"slotwise/scoring"
	"slotwise/slots/internal/ranking"
)

// headroom gives each slot to the TaskManager where it would be slowed least. A job runs at the
// pace of its slowest slot, and for slots of equal cost this makes that slot as fast as it can be.
func headroom(b *board, tier []*candidate, count int) {
	for _, s := range seatGreedily(poolsOf(b, tier), b.next(count)) {
		b.pick(s.worker)
	}
}

// seatGreedily returns a seat for each demand, and leaves them taken.
func seatGreedily(pools []pool, demands []scoring.Cores) []*seat {
	chosen := make([]*seat, len(demands))
	var offers *ranking.Ranking[offer]
	for i, demand := range demands {
		if i == 0 || demand != demands[i-1] {
			all := make([]offer, 0, len(pools))
			for j := range pools {
				if o := pools[j].bestOffer(demand); o.seat != nil {
					all = append(all, o)
				}
			}
			offers = ranking.New(all, offer.before)
		}
		chosen[i] = offers.Best().seat
		chosen[i].take(demand)
		if next := chosen[i].pool.bestOffer(demand); next.seat != nil {
			offers.ReplaceBest(next)
		} else {
			offers.DropBest()
		}
	}
	return chosen
}

// offer is the price of one more slot on a seat.
type offer struct {
	seat           *seat
	slowdown, load float64
}

func (s *seat) offer(demand scoring.Cores) offer {
	load := s.load(demand)
	return offer{seat: s, slowdown: ranking.Rounded(s.slowdown(load)), load: ranking.Rounded(load)}
}

// bestOffer has no seat if the pool is full.
func (p *pool) bestOffer(demand scoring.Cores) (best offer) {
	for i := range p.seats {
		if s := &p.seats[i]; s.freeSlots > 0 {
			if o := s.offer(demand); best.seat == nil || o.before(best) {
				best = o
			}
		}
	}
	return best
}

func (o offer) before(other offer) bool {
	switch {
	case o.slowdown != other.slowdown:
		return o.slowdown < other.slowdown
	case o.load != other.load:
		return o.load < other.load
	case o.seat.pool.score != other.seat.pool.score:
		return o.seat.pool.score > other.seat.pool.score
	}
	return o.seat.worker.ID < other.seat.worker.ID
}
