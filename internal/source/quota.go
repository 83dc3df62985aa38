package source

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"slotwise/internal/quota"
)

// MaxFleetSize is how many TaskManagers and jobs the polled clusters may have together.
const MaxFleetSize = 100_000

// Quota keeps the polled clusters within [MaxFleetSize] by refusing the largest of the largest
// namespace. Among clusters of one size, it refuses those that came last. It is safe for concurrent use.
type Quota struct {
	mutex sync.Mutex
	// shares are those with a size, smallest first.
	shares []*Share
}

// Share is one cluster's part of a quota.
type Share struct {
	quota     *Quota
	owner     string
	size      int
	isRefused bool
}

// NewShare returns a share of no size.
func (q *Quota) NewShare(owner string) *Share { return &Share{quota: q, owner: owner} }

// Claim sets the cluster's size, and returns its [Share.Refusal]. It may push larger clusters out, or let them back in.
func (s *Share) Claim(size int) error {
	s.quota.resize(s, size)
	return s.Refusal()
}

// Release gives the whole share back.
func (s *Share) Release() { s.quota.resize(s, 0) }

// Refusal is nil while the cluster fits.
func (s *Share) Refusal() error {
	s.quota.mutex.Lock()
	defer s.quota.mutex.Unlock()
	if !s.isRefused {
		return nil
	}
	const refusal = "the polled clusters are over the limit of %d TaskManagers and jobs, and this one or its namespace is among the largest, at %d"
	return fmt.Errorf(refusal, MaxFleetSize, s.size)
}

func (q *Quota) resize(share *Share, size int) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if size == share.size {
		return
	}
	share.size, share.isRefused = size, false
	q.shares = slices.DeleteFunc(q.shares, func(other *Share) bool { return other == share })
	if size > 0 {
		q.shares = append(q.shares, share)
	}
	slices.SortStableFunc(q.shares, func(a, b *Share) int { return cmp.Compare(a.size, b.size) })
	total := 0
	for _, other := range quota.FairOrder(q.shares, func(s *Share) (string, int) { return s.owner, s.size }) {
		total += other.size
		other.isRefused = total > MaxFleetSize
	}
}
