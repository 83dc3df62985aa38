// Package ranking finds the best of many items.
package ranking

import (
	"container/heap"
	"math"
)

// Rounded sheds the error of floats, so that equal values tie.
func Rounded(value float64) float64 {
	const precision = 1e9
	return math.Round(value*precision) / precision
}

// Ranking finds the best of many items in logarithmic time, where only the best ever changes.
type Ranking[T any] struct {
	items  []T
	before func(x, y T) bool
}

// New keeps the slice.
func New[T any](items []T, before func(x, y T) bool) *Ranking[T] {
	r := &Ranking[T]{items: items, before: before}
	heap.Init(r)
	return r
}

// Best needs an item.
func (r *Ranking[T]) Best() T { return r.items[0] }

// ReplaceBest ranks the new item.
func (r *Ranking[T]) ReplaceBest(item T) {
	r.items[0] = item
	heap.Fix(r, 0)
}

// DropBest needs an item.
func (r *Ranking[T]) DropBest() { heap.Pop(r) }

func (r *Ranking[T]) Len() int           { return len(r.items) }
func (r *Ranking[T]) Less(i, j int) bool { return r.before(r.items[i], r.items[j]) }
func (r *Ranking[T]) Swap(i, j int)      { r.items[i], r.items[j] = r.items[j], r.items[i] }

// Push is for package heap.
func (r *Ranking[T]) Push(item any) { r.items = append(r.items, item.(T)) }

// Pop is for package heap.
func (r *Ranking[T]) Pop() any {
	last := r.items[len(r.items)-1]
	r.items = r.items[:len(r.items)-1]
	return last
}
