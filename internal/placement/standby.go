package placement

import (
	"errors"
	"maps"
	"slices"
	"sync"

	"slotwise/internal/decision"
	"slotwise/internal/store"
	"slotwise/slots"
)

// The bounds on the queue of degraded decisions. Their size goes by their TaskManagers.
const mostQueued, mostQueuedTaskManagers = 10_000, 20_000

var errNoCopy = errors.New("this replica has no copy of the settings yet")

// standby is a replica's last copy of the stored state, and what it has decided from that copy.
type standby struct {
	mutex sync.Mutex
	// isActive lasts from a failure of Postgres until the queue is stored.
	isActive bool
	rules    *store.Rules
	states   map[string]decision.State
	// reservations are by node. Those that were not read from Postgres have negative ids.
	reservations map[string][]decision.Reservation
	lastID, kept int64

	queue                       []*decision.Change
	queuedTaskManagers, dropped int
}

// keep takes in a decision, and the state that it was made from. The caller holds the mutex.
func (b *standby) keep(question store.Question, state decision.State, change decision.Change) {
	if b.states == nil {
		b.states, b.reservations = map[string]decision.State{}, map[string][]decision.Reservation{}
	}
	for _, node := range question.Nodes {
		b.reservations[node] = b.reservations[node][:0]
	}
	shrunkTo := make(map[int64]int, len(change.Shrunk))
	for _, r := range change.Shrunk {
		shrunkTo[r.ID] = r.Slots
	}
	for _, r := range state.Reservations {
		if count, hasShrunk := shrunkTo[r.ID]; hasShrunk {
			r.Slots = count
		}
		if r.Slots > 0 {
			b.reservations[r.Node] = append(b.reservations[r.Node], r)
		}
	}
	for _, r := range change.Granted {
		b.lastID--
		r.ID, r.Cluster, r.GrantedAt = b.lastID, question.Cluster, change.Decision.DecidedAt
		b.reservations[r.Node] = append(b.reservations[r.Node], r)
	}
	// Only a stream of made-up names gets here, and any one of them can go.
	const mostCopies = 2000
	for name := range b.states {
		if len(b.states) < mostCopies {
			break
		}
		delete(b.states, name)
	}
	// Nodes that have left the fleet would otherwise stay for good.
	if b.kept++; b.kept%1000 == 0 {
		maps.DeleteFunc(b.reservations, func(_ string, held []decision.Reservation) bool {
			return len(held) == 0 || change.Decision.DecidedAt.Sub(held[len(held)-1].GrantedAt) > slots.ReservationLifetime
		})
	}
	b.states[question.Cluster] = decision.State{Memory: change.Memory, Benchmarks: state.Benchmarks, LearnedSlotCPU: state.LearnedSlotCPU}
}

// decide answers from the copy, unless Postgres failed only after the decision had been made.
func (b *standby) decide(s *situation, made attempt) (decision.Answer, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.isActive = true
	if queued := b.find(s.cluster, s.request.RequestID); queued != nil {
		return queued.Decision.Answer, nil
	}
	question := s.question()
	if made.change == nil {
		state, err := b.state(question)
		if err != nil {
			return decision.Answer{}, err
		}
		change, err := s.decide(state, slots.Plan)
		if err != nil {
			return decision.Answer{}, err
		}
		made = attempt{state, &change}
	}
	made.change.Decision.Degraded = true
	b.keep(question, made.state, *made.change)
	made.change.Memory, made.change.Shrunk = decision.Memory{}, nil
	b.queue, b.queuedTaskManagers = append(b.queue, made.change), b.queuedTaskManagers+len(s.request.TaskManagers)
	for len(b.queue) > mostQueued || b.queuedTaskManagers > mostQueuedTaskManagers {
		b.dequeue()
		b.dropped++
	}
	return made.change.Decision.Answer, nil
}

func (b *standby) state(question store.Question) (state decision.State, err error) {
	if b.rules == nil {
		return state, errNoCopy
	}
	state = b.states[question.Cluster]
	for _, node := range question.Nodes {
		state.Reservations = append(state.Reservations, b.reservations[node]...)
	}
	state.Quarantines = b.rules.Quarantines
	state.Settings, err = b.rules.Settings(question.Cluster)
	return state, err
}

func (b *standby) find(cluster, requestID string) *decision.Change {
	for _, queued := range slices.Backward(b.queue) {
		if queued.Decision.RequestID == requestID && queued.Decision.Cluster == cluster {
			return queued
		}
	}
	return nil
}

func (b *standby) dequeue() {
	b.queuedTaskManagers -= len(b.queue[0].Decision.Request.TaskManagers)
	b.queue[0], b.queue = nil, b.queue[1:]
}

// next drops the oldest decision if it is the one that was stored, and returns a copy of the one
// that is then the oldest. With none left, the outage is over.
func (b *standby) next(stored *decision.Change) *decision.Change {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if stored != nil && len(b.queue) > 0 && b.queue[0].Decision.DecisionID == stored.Decision.DecisionID && b.queue[0].Decision.Outcome == stored.Decision.Outcome {
		b.dequeue()
	}
	if b.isActive = len(b.queue) > 0; !b.isActive {
		return nil
	}
	return new(*b.queue[0])
}
