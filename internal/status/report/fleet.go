package report

import (
	"cmp"
	"maps"
	"slices"

	"slotwise/internal/capacity"
)

func fleetOf(view *capacity.View) Fleet {
	const tenths = 10
	summary := Fleet{Nodes: len(view.Snapshot().Nodes), Hot: []Node{}, Slow: []Node{}, ByLoad: make([]int, tenths)}
	speeds := view.SpeedsOf(view.Snapshot().NodeNames())
	ofNamespaces := view.Known().LearnedSpeeds.OfNamespaces()
	for _, node := range view.Snapshot().Nodes {
		described := Node{Name: node.Name, Load: view.CPUShare(node.Name), Speed: speeds[node.Name]}
		if view.IsSlow(node.Name) {
			summary.Slow = append(summary.Slow, described)
		}
		for _, namespace := range slices.Sorted(maps.Keys(ofNamespaces[node.Name])) {
			if speed := ofNamespaces[node.Name][namespace].At(view.Now()); capacity.IsSlow(speed) {
				summary.Slow = append(summary.Slow, Node{Name: node.Name, Load: described.Load, Speed: speed, Namespace: namespace})
			}
		}
		reading := view.Reading(node.Name)
		if reading == nil {
			continue
		}
		summary.ReadNodes++
		summary.ByLoad[min(tenths-1, int(described.Load*tenths))]++
		if view.IsHot(node.Name) {
			summary.Hot = append(summary.Hot, described)
		}
		if node.Offer != nil {
			requested := view.Snapshot().Requested(node.Name).CPU()
			summary.Cores = cmp.Or(summary.Cores, &Cores{})
			summary.Cores.Allocatable += node.Allocatable.CPU
			summary.Cores.Requested += requested
			summary.Cores.Used += reading.Usage.CPU
			summary.Cores.Unused += max(0, requested-reading.Usage.CPU)
		}
	}
	slices.SortStableFunc(summary.Hot, func(a, b Node) int { return cmp.Compare(b.Load, a.Load) })
	slices.SortStableFunc(summary.Slow, func(a, b Node) int { return cmp.Compare(a.Speed, b.Speed) })
	return summary
}
