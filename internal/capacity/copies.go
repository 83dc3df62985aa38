package capacity

import (
	"maps"
	"slices"
	"sync"

	"slotwise/internal/record"
	"slotwise/slots"
)

const (
	// maxCopiedTaskManagers bounds the copies of the clusters' states. The largest are given up first.
	maxCopiedTaskManagers = 50_000
	// decisionsBetweenSweeps is how often the reservations of nodes that have left the fleet are dropped.
	decisionsBetweenSweeps = 1000
)

// Copies are the stored state as a replica's own orderings have left it. They serve while Postgres can't be used.
type Copies struct {
	mutex sync.Mutex
	// states are by cluster.
	states             map[string]record.State
	copiedTaskManagers int
	// reservations are by node. Those that were not read from Postgres have negative ids.
	reservations      map[string][]record.Reservation
	lastID, decisions int64
}

// Recall has no move and no backups, as those may end during an outage.
func (c *Copies) Recall(query record.Query) record.State {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	state := c.states[query.Cluster]
	for _, node := range slices.Sorted(slices.Values(query.Nodes)) {
		state.Reservations = append(state.Reservations, c.reservations[node]...)
	}
	return state
}

// Follow takes a decision among some nodes, with the state that it was made from.
func (c *Copies) Follow(nodes []string, before record.State, change record.Change) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.states == nil {
		c.states = map[string]record.State{}
		c.reservations = map[string][]record.Reservation{}
	}
	for _, node := range nodes {
		delete(c.reservations, node)
	}
	c.followReservations(before.Reservations, change)
	cluster := change.Decision.Cluster
	c.forget(cluster)
	c.states[cluster] = record.State{ClusterState: change.ClusterState, LearnedSlotCPU: before.LearnedSlotCPU}
	c.copiedTaskManagers += c.sizeOf(cluster)
	for c.copiedTaskManagers > maxCopiedTaskManagers {
		bySize := func(a, b string) int { return c.sizeOf(a) - c.sizeOf(b) }
		c.forget(slices.MaxFunc(slices.Collect(maps.Keys(c.states)), bySize))
	}
}

// sizeOf counts one more than the TaskManagers, so that a copy with none takes room too.
func (c *Copies) sizeOf(cluster string) int {
	state, isCopied := c.states[cluster]
	if !isCopied {
		return 0
	}
	return len(state.ClusterState.TaskManagers) + len(state.LearnedSlotCPU) + 1
}

func (c *Copies) forget(cluster string) {
	c.copiedTaskManagers -= c.sizeOf(cluster)
	delete(c.states, cluster)
}

func (c *Copies) followReservations(before []record.Reservation, change record.Change) {
	now := change.Decision.DecidedAt
	shrunkTo := make(map[int64]int, len(change.Shrunk))
	for _, r := range change.Shrunk {
		shrunkTo[r.ID] = r.Slots
	}
	for _, r := range before {
		if count, hasShrunk := shrunkTo[r.ID]; hasShrunk {
			r.Slots = count
		}
		c.keep(r)
	}
	for _, r := range change.Granted {
		c.lastID--
		r.ID, r.Cluster, r.GrantedAt = c.lastID, change.Decision.Cluster, now
		c.keep(r)
	}
	c.decisions++
	if c.decisions%decisionsBetweenSweeps == 0 {
		maps.DeleteFunc(c.reservations, func(_ string, held []record.Reservation) bool {
			return now.Sub(held[len(held)-1].GrantedAt) > slots.ReservationLifetime
		})
	}
}

// keep leaves private reservations out, as the copy serves all clusters.
func (c *Copies) keep(r record.Reservation) {
	if r.Slots > 0 && !r.IsPrivate {
		c.reservations[r.Node] = append(c.reservations[r.Node], r)
	}
}
