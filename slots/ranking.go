package slots

import (
	"container/heap"
	"math"
)

// rounded sheds the error of floats, so that equal values tie.
func rounded(value float64) float64 {
	const precision = 1e9
	return math.Round(value*precision) / precision
}

// ranking finds the best of many items in logarithmic time, where only the best ever changes.
type ranking[T any] struct {
	items  []T
	before func(x, y T) bool
}

func newRanking[T any](items []T, before func(x, y T) bool) *ranking[T] {
	r := &ranking[T]{items: items, before: before}
	heap.Init(r)
	return r
}

func (r *ranking[T]) best() T { return r.items[0] }

func (r *ranking[T]) replaceBest(item T) {
	r.items[0] = item
	heap.Fix(r, 0)
}

func (r *ranking[T]) dropBest() { heap.Pop(r) }

func (r *ranking[T]) Len() int           { return len(r.items) }
func (r *ranking[T]) Less(i, j int) bool { return r.before(r.items[i], r.items[j]) }
func (r *ranking[T]) Swap(i, j int)      { r.items[i], r.items[j] = r.items[j], r.items[i] }
func (r *ranking[T]) Push(item any)      { r.items = append(r.items, item.(T)) }

func (r *ranking[T]) Pop() any {
	last := r.items[len(r.items)-1]
	r.items = r.items[:len(r.items)-1]
	return last
}
