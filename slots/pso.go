package slots

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"slotwise/scoring"
)

const (
	particleCount = 30
	maxRounds     = 100
	inertia       = 0.7298
	attraction    = 1.49618
	// maxSeatings bounds the work of a search: slots × particles × rounds. A bound by the clock
	// would make the answer depend on the machine.
	maxSeatings = 300_000
)

// pso searches with a particle swarm for the placement with the lowest largest slowdown. One
// particle starts at headroom's answer, which stands unless another is strictly better.
func pso(b *board, tier []*candidate, count int) {
	demands := b.next(count)
	chosen := seatGreedily(poolsOf(b, tier), demands)
	if worthSearching(demands) {
		chosen = newSwarm(poolsOf(b, tier), demands, chosen).search()
	}
	for _, s := range chosen {
		b.pick(s.worker)
	}
}

// worthSearching is false where headroom is optimal, and where the bound allows no round.
func worthSearching(demands []scoring.Cores) bool {
	return len(demands) > 1 && roundsFor(len(demands)) > 1 && slices.Min(demands) != slices.Max(demands)
}

func roundsFor(slots int) int { return min(maxRounds, maxSeatings/(particleCount*slots)) }

// A position has one coordinate for each slot, which rounds down to an index into the seats.
type swarm struct {
	demands []scoring.Cores
	// seats are the promising ones, best first.
	seats []*seat
	seed  []float64
	// seated has the seat of each slot in the position that was tried last.
	seated []*seat
}

type particle struct {
	position, velocity, best []float64
	bestSlowdown             float64
}

// newSwarm searches only headroom's seats and the best others, one for each slot. Among thousands
// a particle would never meet a good one.
func newSwarm(pools []pool, demands []scoring.Cores, greedy []*seat) *swarm {
	var offers []offer
	largest := slices.Max(demands)
	for i := range pools {
		for j := range pools[i].seats {
			if s := &pools[i].seats[j]; s.freeSlots > 0 {
				offers = append(offers, s.offer(largest))
			}
		}
	}
	index := make(map[*worker]int, len(greedy))
	for _, s := range greedy {
		index[s.worker] = 0
	}
	slices.SortStableFunc(offers, func(x, y offer) int { return cmp.Compare(x.slowdown, y.slowdown) })
	s := &swarm{demands: demands, seated: make([]*seat, len(demands))}
	for rank, o := range offers {
		if _, isGreedy := index[o.seat.worker]; isGreedy || rank < len(demands) {
			index[o.seat.worker] = len(s.seats)
			s.seats = append(s.seats, o.seat)
		}
	}
	for _, chosen := range greedy {
		s.seed = append(s.seed, float64(index[chosen.worker])+0.5)
	}
	return s
}

// search moves each particle by
//
//	v ← w·v + c·r₁·(its best − x) + c·r₂·(the swarm's best − x);  x ← x + v
func (s *swarm) search() []*seat {
	random := rand.New(rand.NewPCG(1, 1)) // The same request must get the same answer.
	edge := float64(len(s.seats)) - 0.5
	particles := make([]particle, particleCount)
	leader := &particles[0]
	for round := range roundsFor(len(s.demands)) {
		for i := range particles {
			p := &particles[i]
			if round == 0 {
				*p = s.scatter(float64(i)/(particleCount-1), random)
			} else {
				for k, x := range p.position {
					pull := random.Float64()*(p.best[k]-x) + random.Float64()*(leader.best[k]-x)
					p.velocity[k] = inertia*p.velocity[k] + attraction*pull
					p.position[k] = min(max(x+p.velocity[k], 0), edge)
				}
			}
			if slowdown := s.seat(p.position); round == 0 || slowdown < p.bestSlowdown {
				p.best, p.bestSlowdown = append(p.best[:0], p.position...), slowdown
			}
			if p.bestSlowdown < leader.bestSlowdown {
				leader = p
			}
		}
	}
	s.seat(leader.best)
	return s.seated
}

// scatter starts a particle at the seed, with a share of its slots put anywhere.
func (s *swarm) scatter(share float64, random *rand.Rand) particle {
	p := particle{position: slices.Clone(s.seed), velocity: make([]float64, len(s.seed))}
	for k := range p.position {
		if random.Float64() < share {
			p.position[k] = random.Float64() * float64(len(s.seats))
		}
	}
	return p
}

// seat tries a position and returns its largest slowdown. Slots that overflow go to the best seats
// that have room.
func (s *swarm) seat(position []float64) float64 {
	for k, seat := range s.seated {
		if seat != nil {
			seat.giveBack(s.demands[k])
		}
	}
	for k, x := range position {
		s.seated[k] = nil
		if seat := s.seats[int(x)]; seat.freeSlots > 0 {
			s.seated[k] = seat
			seat.take(s.demands[k])
		}
	}
	roomy := s.seats
	for k := range s.seated {
		if s.seated[k] == nil {
			for roomy[0].freeSlots == 0 {
				roomy = roomy[1:]
			}
			s.seated[k] = roomy[0]
			roomy[0].take(s.demands[k])
		}
	}
	return worstSlowdown(s.seated)
}
