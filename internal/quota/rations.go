package quota

import (
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/utils/lru"
)

// Rations give each owner an amount at once, and then so much more each second. They are safe for concurrent use.
type Rations struct {
	perSecond rate.Limit
	atOnce    int

	mutex   sync.Mutex
	byOwner *lru.Cache
}

// NewRations are all full.
func NewRations(perSecond, atOnce int) *Rations {
	const ownersKept = 10_000
	return &Rations{perSecond: rate.Limit(perSecond), atOnce: atOnce, byOwner: lru.New(ownersKept)}
}

// Take takes nothing, and returns false, unless the owner has that much left.
func (r *Rations) Take(owner string, amount int, now time.Time) bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	ration, isKnown := r.byOwner.Get(owner)
	if !isKnown {
		ration = rate.NewLimiter(r.perSecond, r.atOnce)
		r.byOwner.Add(owner, ration)
	}
	return ration.(*rate.Limiter).AllowN(now, amount)
}
