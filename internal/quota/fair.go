package quota

import (
	"cmp"
	"maps"
	"slices"
)

// FairOrder lets the owners take turns: an item comes the later, the more its owner has before it in the list.
func FairOrder[T any](items []T, describe func(T) (owner string, size int)) []T {
	type ranked struct {
		item T
		rank int
	}
	totals := map[string]int{}
	all := make([]ranked, len(items))
	for i, item := range items {
		owner, size := describe(item)
		totals[owner] += size
		all[i] = ranked{item, totals[owner]}
	}
	slices.SortStableFunc(all, func(a, b ranked) int { return cmp.Compare(a.rank, b.rank) })
	ordered := make([]T, len(all))
	for i, one := range all {
		ordered[i] = one.item
	}
	return ordered
}

// Excess is how much each owner must give up to bring the sum within a limit. The largest are cut to one size.
func Excess(used map[string]int64, limit int64) map[string]int64 {
	smallestFirst := slices.SortedFunc(maps.Keys(used), func(a, b string) int {
		return cmp.Or(cmp.Compare(used[a], used[b]), cmp.Compare(a, b))
	})
	excess := map[string]int64{}
	for i, owner := range smallestFirst {
		kept := min(used[owner], limit/int64(len(used)-i))
		limit -= kept
		if kept < used[owner] {
			excess[owner] = used[owner] - kept
		}
	}
	return excess
}
