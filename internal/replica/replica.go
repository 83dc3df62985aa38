// Package replica follows how this process stands with Postgres: whether that works, whether the process leads, and
// which decisions wait to be stored.
package replica

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/google/uuid"

	"slotwise/internal/store"
)

const (
	stepTimeout = 2 * time.Second
	// A replica that is frozen or killed keeps the background passes from the others for leaseTime.
	leaseTime, renewEvery = 5 * time.Second, time.Second
	// fullFor outlasts the pause between two recordings of the scores.
	fullFor = time.Minute
)

// Health is how a replica stands with Postgres.
type Health struct {
	// Err is nil, and Trouble empty, if Postgres takes writes.
	Trouble store.Trouble
	Err     error
	// Queued decisions wait to be stored. Dropped ones never will be.
	Queued, Dropped int
	// DegradedAt is the time of the last degraded decision, or zero.
	DegradedAt time.Time
}

// Replica is safe for concurrent use.
type Replica struct {
	*Queue
	id string

	mutex sync.Mutex
	// err is that of the last step.
	err       error
	renewedAt time.Time
	isLeader  bool
	// fullErr is the last that a background pass got from a full disk.
	fullErr error
	fullAt  time.Time
}

// New does not lead until its first upkeep.
func New(database *store.Store) *Replica {
	return &Replica{Queue: newQueue(database), id: uuid.NewString()}
}

// Upkeep renews the lease, and writes what is queued. Its result is the replica's trouble. Calls must not overlap.
func (r *Replica) Upkeep(ctx context.Context) error {
	for {
		hasMore, err := r.step(ctx)
		if errors.Is(err, store.ErrOvertaken) && ctx.Err() == nil {
			continue
		}
		// Orderings are normal again from the first step that works, while the backlog drains.
		r.mutex.Lock()
		r.err = err
		r.mutex.Unlock()
		if trouble := store.TroubleOf(err); trouble == store.Down || trouble == store.ReadOnly {
			r.database.Reconnect()
		}
		if err != nil || !hasMore {
			return err
		}
	}
}

func (r *Replica) step(ctx context.Context) (hasMore bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	if err := r.renewLease(ctx); err != nil {
		return false, err
	}
	return r.writeOldest(ctx)
}

// renewLease is also the probe of a replica that has nothing else to write. A read would pass on a
// database that is read-only.
func (r *Replica) renewLease(ctx context.Context) error {
	r.mutex.Lock()
	isDue := r.err != nil || time.Since(r.renewedAt) >= renewEvery
	r.mutex.Unlock()
	if !isDue {
		return nil
	}
	began := time.Now()
	isLeader, err := r.database.TakeLease(ctx, r.id, leaseTime)
	if err != nil {
		return err
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.renewedAt = began
	r.isLeader = isLeader
	return nil
}

// IsLeader reports whether this replica is the one to run the background passes.
func (r *Replica) IsLeader() bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.isLeader && time.Since(r.renewedAt) < leaseTime
}

// Finish stores all that is queued, and hands the lease on. It is for a replica that stops.
func (r *Replica) Finish(ctx context.Context) error {
	if err := r.Upkeep(ctx); err != nil {
		return err
	}
	return r.database.EndLease(ctx, r.id)
}

// NoteFailure takes the error of a background pass. A full disk still has room for the lease, so on
// a quiet fleet only those passes meet it.
func (r *Replica) NoteFailure(err error) {
	if store.TroubleOf(err) == store.Full {
		r.mutex.Lock()
		defer r.mutex.Unlock()
		r.fullErr, r.fullAt = err, time.Now()
	}
}

// Outage is the error of the last upkeep. While there is one, calls that can do without Postgres don't try it.
func (r *Replica) Outage() error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.err
}

// Health never waits for Postgres.
func (r *Replica) Health() Health {
	health := r.backlog()
	r.mutex.Lock()
	defer r.mutex.Unlock()
	health.Err = r.err
	if health.Err == nil && time.Since(r.fullAt) < fullFor {
		health.Err = r.fullErr
	}
	health.Trouble = store.TroubleOf(health.Err)
	return health
}
