package quota

import (
	"context"
	"slices"
	"sync"
)

// Turns let only so many calls with the same key go at once. The zero value is ready for concurrent use.
type Turns struct {
	mutex  sync.Mutex
	queues map[string]*queue
}

type queue struct {
	going chan struct{}
	// users go or wait.
	users int
}

// Take waits for a turn until the context ends. All calls with one key must give the same atOnce.
func (t *Turns) Take(ctx context.Context, key string, atOnce int) (endTurn func(), err error) {
	q := t.join(key, atOnce)
	select {
	case q.going <- struct{}{}:
		return func() {
			<-q.going
			t.leave(key)
		}, nil
	case <-ctx.Done():
		t.leave(key)
		return nil, ctx.Err()
	}
}

func (t *Turns) join(key string, atOnce int) *queue {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.queues == nil {
		t.queues = map[string]*queue{}
	}
	if t.queues[key] == nil {
		t.queues[key] = &queue{going: make(chan struct{}, atOnce)}
	}
	t.queues[key].users++
	return t.queues[key]
}

func (t *Turns) leave(key string) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.queues[key].users--
	if t.queues[key].users == 0 {
		delete(t.queues, key)
	}
}

// TakeAll takes the one turn of each key. Calls that share keys must have them in the same order.
func (t *Turns) TakeAll(ctx context.Context, keys []string) (endTurns func(), err error) {
	var ends []func()
	endTurns = func() {
		for _, end := range slices.Backward(ends) {
			end()
		}
	}
	for _, key := range keys {
		end, err := t.Take(ctx, key, 1)
		if err != nil {
			endTurns()
			return nil, err
		}
		ends = append(ends, end)
	}
	return endTurns, nil
}
