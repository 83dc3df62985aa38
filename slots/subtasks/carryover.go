package subtasks

import "slotwise/scoring"

// CarryOver gives the demands of a vertex's subtasks at another parallelism, for the same work in all. A keyed
// vertex has keyGroups, its maximum parallelism, and each subtask's share follows them. With 0, the shares are even.
func CarryOver(measured []scoring.Cores, parallelism, keyGroups int) []scoring.Cores {
	carried := make([]scoring.Cores, parallelism)
	if len(measured) == parallelism {
		copy(carried, measured)
		return carried
	}
	if keyGroups < max(len(measured), parallelism) {
		var total scoring.Cores
		for _, cpu := range measured {
			total += cpu
		}
		for i := range carried {
			carried[i] = total / scoring.Cores(parallelism)
		}
		return carried
	}
	// Flink gives key group g to subtask g × parallelism / keyGroups.
	groupsOfMeasured := make([]int, len(measured))
	for group := range keyGroups {
		groupsOfMeasured[group*len(measured)/keyGroups]++
	}
	for group := range keyGroups {
		from := group * len(measured) / keyGroups
		carried[group*parallelism/keyGroups] += measured[from] / scoring.Cores(groupsOfMeasured[from])
	}
	return carried
}
