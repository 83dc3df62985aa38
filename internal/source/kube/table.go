package kube

import (
	"context"
	"maps"
	"slices"
	"sync"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"
)

// table is a mirror with its own store, for objects that are few or seldom change.
type table[T any] struct {
	*mirror
	mutex sync.Mutex
	rows  map[string]T
}

type row[T any] struct {
	key   string
	value T
}

func newTable[Object interface {
	runtime.Object
	meta.Object
}, T any](api *cache.ListWatch, example Object, keep func(Object) T) *table[T] {
	t := &table[T]{rows: map[string]T{}}
	rowOf := func(object Object) row[T] { return row[T]{cache.MetaObjectToName(object).String(), keep(object)} }
	t.mirror = newMirror(api, example, rowOf, t)
	return t
}

func (t *table[T]) Put(r row[T]) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.rows[r.key] = r.value
}

func (t *table[T]) Remove(r row[T]) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	delete(t.rows, r.key)
}

func (t *table[T]) Replace(rows []row[T]) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	clear(t.rows)
	for _, r := range rows {
		t.rows[r.key] = r.value
	}
}

// get takes "namespace/name", or the name of an object with no namespace. It returns the zero value for an unknown one.
func (t *table[T]) get(key string) T {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.rows[key]
}

// list waits for the first full list, and returns the values in an order that stays the same from call to call.
func (t *table[T]) list(ctx context.Context) ([]T, error) {
	if err := t.await(ctx); err != nil {
		return nil, err
	}
	return t.values(), nil
}

// matching is in no order.
func (t *table[T]) matching(matches func(T) bool) (found []T) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for _, value := range t.rows {
		if matches(value) {
			found = append(found, value)
		}
	}
	return found
}

func (t *table[T]) values() []T {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	values := make([]T, len(t.rows))
	for i, key := range slices.Sorted(maps.Keys(t.rows)) {
		values[i] = t.rows[key]
	}
	return values
}
