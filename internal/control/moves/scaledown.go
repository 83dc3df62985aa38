package moves

import (
	"context"

	"slotwise/internal/capacity"
	"slotwise/internal/plan"
	"slotwise/internal/protocol"
	"slotwise/internal/record"
)

// ScaleDownOrder is nil unless the hook wants one, and Slotwise places the cluster's slots. It goes on in an outage.
func (m *Mover) ScaleDownOrder(ctx context.Context, cluster string, checkIn protocol.CheckIn) (*protocol.ScaleDownOrder, error) {
	if !checkIn.MayScaleDown {
		return nil, nil
	}
	read, err := m.ReadOrRecall(ctx, m.Snapshot(), record.Query{Cluster: cluster})
	v := &view{View: read}
	if err != nil || v.Polled() == nil || v.standsAside() != "" {
		return nil, err
	}
	taskManagers := map[string][]string{}
	var nodes []string
	for _, tm := range v.Polled().TaskManagers {
		if taskManagers[tm.Place()] == nil {
			nodes = append(nodes, tm.Place())
		}
		taskManagers[tm.Place()] = append(taskManagers[tm.Place()], tm.ID)
	}
	plan.WorstFirst(v.View, nodes)
	order := &protocol.ScaleDownOrder{WorstFirst: []string{}, Leave: []string{}}
	for _, node := range nodes {
		order.WorstFirst = append(order.WorstFirst, taskManagers[node]...)
		// A node that the cluster keeps busy by itself is as good as any.
		isHotFromOthers := v.IsHot(node) && plan.OthersShare(v.View, node) > v.CPUShare(node)/2
		if v.Filter(node).Cause != capacity.Passed || v.IsSlow(node) || isHotFromOthers {
			order.Leave = append(order.Leave, taskManagers[node]...)
		}
	}
	return order, nil
}
