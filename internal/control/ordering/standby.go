package ordering

import (
	"errors"
	"maps"
	"slices"
	"sync"

	"slotwise/internal/record"
	"slotwise/internal/store"
	"slotwise/slots"
)

const (
	// maxCopiedTaskManagers bounds the copies of the clusters' states. The largest are given up first.
	maxCopiedTaskManagers = 50_000
	// decisionsBetweenSweeps is how often the reservations of nodes that have left the fleet are dropped.
	decisionsBetweenSweeps = 1000
)

var errNoCopy = errors.New("this replica has no copy of the settings yet")

// standby is a replica's last copy of the stored state, from which it decides while Postgres can't be used.
type standby struct {
	mutex sync.Mutex
	rules *store.Rules
	// states are by cluster.
	states             map[string]record.State
	copiedTaskManagers int
	// reservations are by node. Those that were not read from Postgres have negative ids.
	reservations      map[string][]record.Reservation
	lastID, decisions int64
}

func (s *standby) setRules(rules store.Rules) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.rules = &rules
}

func (s *standby) lastRules() *store.Rules {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.rules
}

// follow brings the copy up to date with a decision.
func (s *standby) follow(c *call) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.states == nil {
		s.states = map[string]record.State{}
		s.reservations = map[string][]record.Reservation{}
	}
	s.applyReservations(c)
	s.forget(c.view.Cluster)
	copied := c.view.State
	// A move or a backup may end during an outage, so a copy has none. Reservations are kept by node.
	copied.Move, copied.Backups, copied.Reservations = nil, nil, nil
	copied.StoredClusterState = record.StoredClusterState{ClusterState: c.change.ClusterState}
	if !c.change.Decision.Degraded {
		copied.Version, copied.WrittenAt = c.view.Version+1, c.change.Decision.DecidedAt
	}
	s.states[c.view.Cluster] = copied
	s.copiedTaskManagers += s.sizeOf(c.view.Cluster)
	for s.copiedTaskManagers > maxCopiedTaskManagers {
		bySize := func(a, b string) int { return s.sizeOf(a) - s.sizeOf(b) }
		s.forget(slices.MaxFunc(slices.Collect(maps.Keys(s.states)), bySize))
	}
}

// clusterState is empty if there is no copy.
func (s *standby) clusterState(cluster string) record.StoredClusterState {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.states[cluster].StoredClusterState
}

// sizeOf counts one more than the TaskManagers, so that a copy with none takes room too.
func (s *standby) sizeOf(cluster string) int {
	state, isCopied := s.states[cluster]
	if !isCopied {
		return 0
	}
	return len(state.ClusterState.TaskManagers) + 1
}

func (s *standby) forget(cluster string) {
	s.copiedTaskManagers -= s.sizeOf(cluster)
	delete(s.states, cluster)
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
		s.keep(r)
	}
	for _, r := range c.change.Granted {
		s.lastID--
		r.ID, r.Cluster, r.GrantedAt = s.lastID, c.view.Cluster, now
		s.keep(r)
	}
	s.decisions++
	if s.decisions%decisionsBetweenSweeps == 0 {
		maps.DeleteFunc(s.reservations, func(_ string, held []record.Reservation) bool {
			return len(held) == 0 || now.Sub(held[len(held)-1].GrantedAt) > slots.ReservationLifetime
		})
	}
}

// keep leaves private reservations out, as the copy serves all clusters.
func (s *standby) keep(r record.Reservation) {
	if r.Slots > 0 && !r.IsPrivate {
		s.reservations[r.Node] = append(s.reservations[r.Node], r)
	}
}

func (s *standby) state(query record.Query) (state record.State, err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.rules == nil {
		return state, errNoCopy
	}
	state = s.states[query.Cluster]
	nodes := slices.Clone(query.Nodes)
	slices.Sort(nodes)
	byNode := make([][]record.Reservation, len(nodes))
	for i, node := range nodes {
		byNode[i] = s.reservations[node]
	}
	state.Reservations = slices.Concat(byNode...)
	state.Quarantines = s.rules.Quarantines
	state.Settings, err = s.rules.Settings(query.Cluster)
	return state, err
}
