package slots

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"slotwise/scoring"
	"slotwise/slots/internal/ranking"
)

// HeldBack is the figure by which the guard kept a slot off a node.
type HeldBack struct {
	Load  float64 `json:"load" doc:"The least load that one more slot would have brought about there"`
	Bound float64 `json:"bound" doc:"The highest load that the guard allowed"`
}

func (h HeldBack) String() string {
	return fmt.Sprintf("the guard held it back, as one more slot would bring its load to %.2f, over the bound of %.2f", h.Load, h.Bound)
}

// guard keeps a policy from slowing a job. A job runs at the pace of its most loaded TaskManager, so
// the policy may pick only those that stay within
//
//	bound = max(best, min(1, even))
//
// where best is the worst load under headroom, and even is the worst load under Flink's even spread.
// When CPU is short, every policy so reaches the best pace. When it is ample, the policy decides, but
// never leaves the job less room to catch up than Flink would have.
type guard struct {
	bound float64
	// isOn is set while the slots of a guarded job are picked, and demand is the CPU of each of those.
	isOn   bool
	demand scoring.Cores
	// picked are the seats that guarded jobs have slots on.
	picked map[*seat]bool
	// isStuck is set if slots were left, and no TaskManager within the bound.
	isStuck bool
}

// newGuard keeps the workers' seats up to date with the picks.
func newGuard(b *board, bound float64) *guard {
	b.seatWorkers()
	return &guard{bound: bound, picked: map[*seat]bool{}}
}

// planGuarded plans with headroom first, to find the bound. That plan also stands in for the
// policy's own in the rare case where early picks leave a later slot no place within the bound.
func (b *board) planGuarded(request Request) Ordering {
	b.pickWithin(math.Inf(1), withHeadroom(request))
	if b.isDeclined || !slices.ContainsFunc(batchesOf(request), batch.needsMoreThanHeadroom) {
		return b.ordering(request)
	}
	best := b.guard.worstLoad()
	bound := max(best, min(1, b.evenLoad(request)))

	b.pickWithin(bound, request)
	if !b.isDeclined && !b.guard.isStuck && b.guard.worstLoad() <= bound {
		return b.ordering(request)
	}
	b.pickWithin(math.Inf(1), withHeadroom(request))
	ordering := b.ordering(request)
	for i := range ordering.Nodes {
		ordering.Nodes[i].Reason += fmt.Sprintf("; the guard took headroom's ordering, to stay within the bound of %.2f", bound)
	}
	return ordering
}

func (b *board) pickWithin(bound float64, request Request) {
	b.clear()
	b.guardBound = &bound
	b.pickAll(request)
}

func (b batch) needsMoreThanHeadroom() bool { return b.options.Guard && b.options.Policy != Headroom }

// withHeadroom changes the policy of the guarded jobs.
func withHeadroom(request Request) Request {
	request.Jobs = slices.Clone(request.Jobs)
	for i, job := range request.Jobs {
		if options := request.OptionsOf(job); options.Guard {
			options.Policy = Headroom
			request.Jobs[i].Options = &options
		}
	}
	return request
}

// evenLoad is the worst load that Flink's mode SLOTS could bring about. That mode gives each slot to
// the TaskManager with the lowest share of its slots in use. Its ties fall by chance, so here they go
// to the TaskManager that would be loaded most.
func (b *board) evenLoad(request Request) float64 {
	batches := batchesOf(request)
	b.clear()
	b.assess(batches[0].options)
	g := newGuard(b, math.Inf(1))
	for _, batch := range batches {
		g.isOn = batch.options.Guard
		for _, run := range equalRuns(batch.demands) {
			g.demand = run[0]
			g.spreadAsFlink(b, len(run))
		}
	}
	return g.worstLoad()
}

func (g *guard) spreadAsFlink(b *board, count int) {
	type entry struct {
		*worker
		load float64
	}
	entries := make([]entry, 0, len(b.candidates))
	for _, c := range b.candidates {
		for _, w := range c.workers {
			if w.FreeSlots > 0 {
				entries = append(entries, entry{w, g.loadWithOneMore(w)})
			}
		}
	}
	order := ranking.New(entries, func(x, y entry) bool {
		return cmp.Or(cmp.Compare(y.FreeSlots*x.Slots, x.FreeSlots*y.Slots), cmp.Compare(y.load, x.load), cmp.Compare(x.ID, y.ID)) < 0
	})
	for ; count > 0 && order.Len() > 0; count-- {
		w := order.Best().worker
		w.FreeSlots--
		g.follow(w, g.demand)
		if w.FreeSlots > 0 {
			order.ReplaceBest(entry{w, g.loadWithOneMore(w)})
		} else {
			order.DropBest()
		}
	}
}

// equalRuns splits demands where they change.
func equalRuns(demands []scoring.Cores) (runs [][]scoring.Cores) {
	start := 0
	for i := range demands {
		if i+1 == len(demands) || demands[i+1] != demands[i] {
			runs = append(runs, demands[start:i+1])
			start = i + 1
		}
	}
	return runs
}

// place has a policy pick the next slots within the bound. A TaskManager that is too loaded for a
// large slot may still take a small one, so each run of equal slots starts afresh.
func (g *guard) place(b *board, pick policy, tier []*candidate, count int) {
	for _, run := range equalRuns(b.next(count)) {
		g.demand = run[0]
		var admitted []*candidate
		for _, c := range tier {
			for _, w := range c.workers {
				w.isHeldBack = false
			}
			if b.nextOn(c) != nil {
				admitted = append(admitted, c)
			}
		}
		wanted := len(b.picks) + len(run)
		pick(b, admitted, len(run))
		if len(b.picks) < wanted {
			g.isStuck = true
			return
		}
	}
}

// follow takes in a pick.
func (g *guard) follow(w *worker, demand scoring.Cores) {
	if s := w.seat; s != nil {
		s.take(demand)
		if g.isOn {
			g.picked[s] = true
		}
	}
}

func (g *guard) loadWithOneMore(w *worker) float64 {
	if s := w.seat; s != nil {
		return s.speedLoad(g.demand)
	}
	return 0
}

// admits reports whether one more slot leaves the TaskManager within the bound, and those beside it
// that have been picked. If not, it notes the figure on the node.
func (g *guard) admits(w *worker) bool {
	s := w.seat
	if s == nil || !g.isOn {
		return true
	}
	load := s.speedLoad(g.demand)
	s.take(g.demand)
	for i := range s.pool.seats {
		if other := &s.pool.seats[i]; load <= g.bound && g.picked[other] {
			load = max(load, other.speedLoad(0))
		}
	}
	s.giveBack(g.demand)
	if load > g.bound && (w.host.heldBack == nil || load < w.host.heldBack.Load) {
		w.host.heldBack = &HeldBack{Load: load, Bound: g.bound}
	}
	return load <= g.bound
}

func (g *guard) worstLoad() (worst float64) {
	for s := range g.picked {
		worst = max(worst, s.speedLoad(0))
	}
	return worst
}
