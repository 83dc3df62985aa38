package evictions

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"slotwise/internal/record"
)

const (
	// Interval is the time between two calls of [Gate.Sync] and of [Gate.Follow].
	Interval = 500 * time.Millisecond
	// staleAfter is the age at which a replica no longer trusts its copy, as when Postgres hangs.
	staleAfter = 4 * time.Second
	// hookSilence is more than the longest pause between two check-ins, which is 20 s.
	hookSilence, hooksInterval = 25 * time.Second, 3 * time.Second
)

// Store is what holds need of Postgres.
type Store interface {
	BeginHolds(context.Context, []record.Hold) ([]record.Hold, error)
	OpenHolds(context.Context) ([]record.Hold, error)
	ChangeHolds(ctx context.Context, cluster string, change func([]record.Hold)) error
	CheckpointingJobs(ctx context.Context, seenSince time.Time) (map[string][]string, error)
	MovesSince(context.Context, time.Time) ([]record.Move, error)
}

// memory is one replica's copy of what its answers rest on.
type memory struct {
	mutex sync.Mutex
	// stored and unstored are by the pod's UID, and checkpointing is by cluster.
	stored, unstored      map[string]record.Hold
	checkpointing         map[string][]string
	syncedAt, hooksReadAt time.Time
}

func (g *Gate) isInSync() bool {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	return g.Now().Sub(g.syncedAt) < staleAfter && g.Outage() == nil
}

func (m *memory) holdOf(podUID string) (record.Hold, bool) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if hold, isStored := m.stored[podUID]; isStored {
		return hold, true
	}
	hold, isKnown := m.unstored[podUID]
	return hold, isKnown
}

func (m *memory) begin(hold record.Hold) record.Hold {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.unstored == nil {
		m.unstored = map[string]record.Hold{}
	}
	m.unstored[hold.PodUID] = hold
	return hold
}

func (m *memory) checkpointingJobs(cluster string) []string {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.checkpointing[cluster]
}

// oldestOpen is when the oldest open hold began. It is zero if there is none.
func (m *memory) oldestOpen() (oldest time.Time) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	for _, hold := range m.stored {
		if oldest.IsZero() || hold.BeganAt.Before(oldest) {
			oldest = hold.BeganAt
		}
	}
	return oldest
}

// Sync stores this replica's new holds, and reads those of all. Calls must not overlap.
func (g *Gate) Sync(ctx context.Context) error {
	g.mutex.Lock()
	fresh := slices.Collect(maps.Values(g.unstored))
	g.mutex.Unlock()
	begun, err := g.Store.BeginHolds(ctx, fresh)
	if err != nil {
		return err
	}
	for _, hold := range begun {
		const held = "The eviction of %s is held for at most %s, as %s."
		g.Events.Tell(hold.Cluster, "EvictionHeld", fmt.Sprintf(held, hold.Pod, hold.Deadline.Sub(hold.BeganAt), hold.Reason))
	}
	if err := g.readHooks(ctx); err != nil {
		return err
	}
	open, err := g.Store.OpenHolds(ctx)
	if err != nil {
		return err
	}
	g.SetHolds(open)
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.stored, g.syncedAt = make(map[string]record.Hold, len(open)), g.Now()
	for _, hold := range open {
		g.stored[hold.PodUID] = hold
	}
	for _, hold := range fresh {
		delete(g.unstored, hold.PodUID)
	}
	return nil
}

func (g *Gate) readHooks(ctx context.Context) error {
	if g.Now().Sub(g.hooksReadAt) < hooksInterval {
		return nil
	}
	checkpointing, err := g.Store.CheckpointingJobs(ctx, g.Now().Add(-hookSilence))
	if err != nil {
		return err
	}
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.checkpointing, g.hooksReadAt = checkpointing, g.Now()
	return nil
}
