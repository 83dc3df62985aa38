package replica

import (
	"container/list"
	"context"
	"errors"
	"sync"
	"time"

	"slotwise/internal/protocol"
	"slotwise/internal/quota"
	"slotwise/internal/store"
)

// maxQueuedBytes has room for about 7,000 decisions among 50 TaskManagers.
const maxQueuedBytes = 48 << 20

// Queue holds the decisions and outcomes that came without Postgres, until that takes them.
type Queue struct {
	database *store.Store
	room     *quota.Pool

	mutex sync.Mutex
	// entries are oldest first.
	entries    list.List
	byRequest  map[requestKey]*entry
	dropped    int
	degradedAt time.Time
}

type requestKey struct{ cluster, requestID string }

type entry struct {
	row     store.DecisionRow
	place   *list.Element
	holding *quota.Holding
}

func newQueue(database *store.Store) *Queue {
	return &Queue{database: database, room: quota.NewPool(maxQueuedBytes), byRequest: map[requestKey]*entry{}}
}

// Keep takes a decision. If the queue is full, the namespace that has most in it loses its newest.
func (q *Queue) Keep(row store.DecisionRow) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.degradedAt = time.Now()
	e := &entry{row: row}
	e.place = q.entries.PushBack(e)
	q.byRequest[requestKey{row.Cluster, row.RequestID}] = e
	drop := func() {
		q.remove(e)
		q.dropped++
	}
	e.holding = q.room.Hold(q.database.Names.Owner(row.Cluster), drop)
	if !e.holding.Grow(row.Bytes()) {
		drop()
	}
}

func (q *Queue) remove(e *entry) {
	q.entries.Remove(e.place)
	delete(q.byRequest, requestKey{e.row.Cluster, e.row.RequestID})
}

// KeepOutcome reports whether the outcome is of a queued decision, and so will be stored with that.
func (q *Queue) KeepOutcome(cluster string, outcome protocol.Outcome) bool {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	e := q.byRequest[requestKey{cluster, outcome.RequestID}]
	if e != nil {
		e.row.Outcome = &outcome
	}
	return e != nil
}

// writeOldest gives up a decision that Postgres refuses, so that it holds up no other.
func (q *Queue) writeOldest(ctx context.Context) (hasMore bool, err error) {
	e, row := q.oldest()
	if e == nil {
		return false, nil
	}
	err = q.database.CommitLate(ctx, row)
	if errors.Is(err, store.ErrNotFound) {
		err = nil // The outcome is of a request that got no decision.
	}
	if err != nil && !store.IsRefusal(err) {
		return false, err
	}
	q.mutex.Lock()
	defer q.mutex.Unlock()
	// An outcome that has come meanwhile takes one more write.
	if err != nil || e.row.Outcome == row.Outcome {
		e.holding.Release()
		q.remove(e)
	}
	if err != nil {
		q.dropped++
	}
	return true, nil
}

func (q *Queue) oldest() (*entry, store.DecisionRow) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if q.entries.Len() == 0 {
		return nil, store.DecisionRow{}
	}
	e := q.entries.Front().Value.(*entry)
	return e, e.row
}

// backlog fills in the queue's part of the health.
func (q *Queue) backlog() Health {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	return Health{Queued: q.entries.Len(), Dropped: q.dropped, DegradedAt: q.degradedAt}
}
