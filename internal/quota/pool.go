// Package quota shares limits among owners, such as namespaces, so that none can use up another's part.
package quota

import (
	"container/list"
	"sync"
)

// Pool lets any owner use all of a limit that no other needs. When it is full, the owner that holds most makes
// room for a smaller one, and loses its newest holding. It is safe for concurrent use.
type Pool struct {
	limit int

	mutex  sync.Mutex
	used   int
	owners map[string]*account
}

type account struct {
	used     int
	holdings list.List
}

// Holding is a part of a pool.
type Holding struct {
	pool  *Pool
	owner string
	size  int
	lost  func()
	// place is nil once the holding is released or lost.
	place *list.Element
}

// NewPool is empty.
func NewPool(limit int) *Pool { return &Pool{limit: limit, owners: map[string]*account{}} }

// Hold starts a holding of no size. lost is called if it has to make room, and must neither wait nor use the pool.
func (p *Pool) Hold(owner string, lost func()) *Holding {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.owners[owner] == nil {
		p.owners[owner] = &account{}
	}
	h := &Holding{pool: p, owner: owner, lost: lost}
	h.place = p.owners[owner].holdings.PushBack(h)
	return h
}

// Grow reports whether there is room for so much more. If there is none, it releases the holding.
func (h *Holding) Grow(more int) bool {
	p := h.pool
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if h.place == nil {
		return false
	}
	own := p.owners[h.owner]
	for p.used+more > p.limit {
		largest := p.largest()
		if largest.used <= own.used+more {
			p.remove(h)
			return false
		}
		newest := largest.holdings.Back().Value.(*Holding)
		p.remove(newest)
		newest.lost()
	}
	h.size += more
	own.used += more
	p.used += more
	return true
}

// Release gives the holding back, unless it is gone already.
func (h *Holding) Release() {
	h.pool.mutex.Lock()
	defer h.pool.mutex.Unlock()
	if h.place != nil {
		h.pool.remove(h)
	}
}

func (p *Pool) largest() *account {
	largest := &account{}
	for _, owner := range p.owners {
		if owner.used > largest.used {
			largest = owner
		}
	}
	return largest
}

func (p *Pool) remove(h *Holding) {
	owner := p.owners[h.owner]
	owner.holdings.Remove(h.place)
	owner.used -= h.size
	p.used -= h.size
	h.place = nil
	if owner.holdings.Len() == 0 {
		delete(p.owners, h.owner)
	}
}
