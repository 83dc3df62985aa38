package slots

import "slotwise/scoring"

// pool is a node as the CPU that its TaskManagers share. Pools and seats are copies, on which
// headroom and pso try placements before any is picked.
type pool struct {
	load, capacity scoring.Cores
	// slowness is the node's benchmark time over the fastest.
	slowness, score float64
	seats           []seat
}

// seat is a TaskManager in a pool.
type seat struct {
	worker    *worker
	pool      *pool
	load      scoring.Cores
	freeSlots int
}

// poolsOf prices the nodes of a tier.
//
//	capacity = max(allocatable − usage not by TaskManagers, Σ their CPU requests, 1% of allocatable)
//	load     = TaskManagers' usage + reservations + slots picked so far
func poolsOf(b *board, tier []*candidate) []pool {
	fastest, _ := b.compareBenchmarks()
	pools := make([]pool, len(tier))
	for i, c := range tier {
		measured, usage := b.measured(c)
		var byTaskManagers, requested scoring.Cores
		for _, w := range measured.workers {
			byTaskManagers, requested = byTaskManagers+w.CPUUsage, requested+w.CPURequest
		}
		allocatable, p := measured.Allocatable.CPU, &pools[i]
		*p = pool{
			load:     byTaskManagers + measured.Reserved + c.pickedCPU,
			capacity: max(allocatable-max(0, usage.CPU-byTaskManagers), requested, allocatable/100, leastCapacity),
			slowness: c.benchmark / fastest,
			score:    settled(c.assessment.P),
			seats:    make([]seat, len(c.workers)),
		}
		for j, w := range c.workers {
			p.load += w.Reserved
			p.seats[j] = seat{worker: w, pool: p, load: w.CPUUsage + w.Reserved + w.pickedCPU, freeSlots: w.FreeSlots}
		}
	}
	return pools
}

// strain is load over capacity with some more CPU added, of the node or of the TaskManager's
// limit, whichever is higher.
func (s *seat) strain(more scoring.Cores) float64 {
	strain := (s.pool.load + more) / s.pool.capacity
	if limit := s.worker.CPULimit; limit > 0 {
		strain = max(strain, (s.load+more)/limit)
	}
	return float64(strain)
}

// slowdown is how many times as long a slot takes here as on an idle core of the fastest node.
func (s *seat) slowdown(strain float64) float64 { return max(1, strain) * s.pool.slowness }

func (s *seat) take(demand scoring.Cores) {
	s.load, s.pool.load, s.freeSlots = s.load+demand, s.pool.load+demand, s.freeSlots-1
}
