package ordering

import (
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"slotwise/internal/protocol"
	"slotwise/internal/record"
	"slotwise/internal/store"
	"slotwise/slots"
)

const (
	// These bound the queue of degraded decisions. A decision's size goes by its TaskManagers.
	maxQueued, maxQueuedTaskManagers = 10_000, 20_000
	// maxCopies bounds the clusters whose state is copied. Only a stream of made-up names reaches it.
	maxCopies = 2000
	// decisionsBetweenSweeps is how often the reservations of nodes that have left the fleet are dropped.
	decisionsBetweenSweeps = 1000
)

var errNoCopy = errors.New("this replica has no copy of the settings yet")

// standby is a replica's last copy of the stored state, and what it has decided from that copy
// while Postgres was down.
type standby struct {
	mutex sync.Mutex
	// isActive lasts from a failure of Postgres until the queue is stored.
	isActive bool
	rules    *store.Rules
	// states are by cluster.
	states map[string]record.State
	// reservations are by node. Those that were not read from Postgres have negative ids.
	reservations      map[string][]record.Reservation
	lastID, decisions int64

	queue                       []*record.Change
	queuedTaskManagers, dropped int
}

// follow brings the copy up to date with a decision that Postgres has stored.
func (s *standby) follow(c *call) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.apply(c)
}

func (s *standby) apply(c *call) {
	if s.states == nil {
		s.states = map[string]record.State{}
		s.reservations = map[string][]record.Reservation{}
	}
	s.applyReservations(c)
	for name := range s.states {
		if len(s.states) < maxCopies {
			break
		}
		delete(s.states, name)
	}
	s.states[c.view.Cluster] = record.State{
		ClusterState:   c.change.ClusterState,
		Benchmarks:     c.view.Benchmarks,
		LearnedSlotCPU: c.view.LearnedSlotCPU,
	}
}

func (s *standby) applyReservations(c *call) {
	now := c.change.Decision.DecidedAt
	for _, node := range c.request.Nodes {
		s.reservations[node] = s.reservations[node][:0]
	}
	shrunkTo := make(map[int64]int, len(c.change.Shrunk))
	for _, r := range c.change.Shrunk {
		shrunkTo[r.ID] = r.Slots
	}
	for _, r := range c.view.Reservations {
		if count, hasShrunk := shrunkTo[r.ID]; hasShrunk {
			r.Slots = count
		}
		if r.Slots > 0 {
			s.reservations[r.Node] = append(s.reservations[r.Node], r)
		}
	}
	for _, r := range c.change.Granted {
		s.lastID--
		r.ID, r.Cluster, r.GrantedAt = s.lastID, c.view.Cluster, now
		s.reservations[r.Node] = append(s.reservations[r.Node], r)
	}
	s.decisions++
	if s.decisions%decisionsBetweenSweeps == 0 {
		maps.DeleteFunc(s.reservations, func(_ string, held []record.Reservation) bool {
			return len(held) == 0 || now.Sub(held[len(held)-1].GrantedAt) > slots.ReservationLifetime
		})
	}
}

// decide answers from the copy. If Postgres failed only after the decision was made, that decision stands.
func (s *standby) decide(c *call, now time.Time) (protocol.Answer, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.isActive = true
	if queued := s.find(c.view.Cluster, c.request.RequestID); queued != nil {
		return queued.Decision.Answer, nil
	}
	if c.change == nil {
		state, err := s.state(c.query())
		if err != nil {
			return protocol.Answer{}, err
		}
		if err := c.decide(state, now, slots.Plan); err != nil {
			return protocol.Answer{}, err
		}
	}
	c.change.Decision.Degraded = true
	s.apply(c)
	s.enqueue(&record.Change{Decision: c.change.Decision, Granted: c.change.Granted})
	return c.change.Decision.Answer, nil
}

func (s *standby) state(query record.Query) (state record.State, err error) {
	if s.rules == nil {
		return state, errNoCopy
	}
	state = s.states[query.Cluster]
	for _, node := range query.Nodes {
		state.Reservations = append(state.Reservations, s.reservations[node]...)
	}
	state.Quarantines = s.rules.Quarantines
	state.Settings, err = s.rules.Settings(query.Cluster)
	return state, err
}

func (s *standby) find(cluster, requestID string) *record.Change {
	for _, queued := range slices.Backward(s.queue) {
		if queued.Decision.RequestID == requestID && queued.Decision.Cluster == cluster {
			return queued
		}
	}
	return nil
}

func (s *standby) enqueue(change *record.Change) {
	s.queue = append(s.queue, change)
	s.queuedTaskManagers += len(change.Decision.Request.TaskManagers)
	for len(s.queue) > maxQueued || s.queuedTaskManagers > maxQueuedTaskManagers {
		s.dequeue()
		s.dropped++
	}
}

func (s *standby) dequeue() {
	s.queuedTaskManagers -= len(s.queue[0].Decision.Request.TaskManagers)
	s.queue[0] = nil
	s.queue = s.queue[1:]
}

// next returns a copy of the oldest decision that is still to be stored, given the one that just
// was. With none left, the outage is over.
func (s *standby) next(stored *record.Change) *record.Change {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if stored != nil && len(s.queue) > 0 {
		// If the hook reported meanwhile, the decision is stored once more, with its outcome.
		oldest := s.queue[0].Decision
		if oldest.DecisionID == stored.Decision.DecisionID && oldest.Outcome == stored.Decision.Outcome {
			s.dequeue()
		}
	}
	s.isActive = len(s.queue) > 0
	if !s.isActive {
		return nil
	}
	return new(*s.queue[0])
}
