package identity

import (
	"errors"
	"sync"
	"time"

	"slotwise/internal/quota"
)

// ErrTooManyClusters is for a cluster that the roster has no room for.
var ErrTooManyClusters = errors.New("the service has as many clusters as --max-clusters allows, and no namespace has more than this one")

// lapse is how long a cluster counts after it was last seen. Hooks check in three times as often, at the least.
const lapse = time.Minute

// Roster has the clusters that exist, up to a limit that namespaces share. It is safe for concurrent use.
type Roster struct {
	mutex   sync.Mutex
	pool    *quota.Pool
	members map[string]*member
	sweptAt time.Time
}

type member struct {
	holding *quota.Holding
	seenAt  time.Time
}

// NewRoster is empty.
func NewRoster(limit int) *Roster {
	return &Roster{pool: quota.NewPool(limit), members: map[string]*member{}}
}

// Admit notes that a cluster exists. The namespace is empty outside Kubernetes, where all clusters share one part.
func (r *Roster) Admit(namespace, name string, now time.Time) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if known := r.members[name]; known != nil {
		known.seenAt = now
		return nil
	}
	r.sweep(now)
	holding := r.pool.Hold(namespace, func() { delete(r.members, name) })
	if !holding.Grow(1) {
		return ErrTooManyClusters
	}
	r.members[name] = &member{holding, now}
	return nil
}

// sweep runs at most once a second, so that a refusal stays cheap.
func (r *Roster) sweep(now time.Time) {
	if now.Sub(r.sweptAt) < time.Second {
		return
	}
	r.sweptAt = now
	for name, known := range r.members {
		if now.Sub(known.seenAt) >= lapse {
			known.holding.Release()
			delete(r.members, name)
		}
	}
}
