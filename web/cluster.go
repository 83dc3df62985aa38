package web

import (
	"context"
	"errors"

	"slotwise/internal/fleet"
	"slotwise/internal/protocol"
	"slotwise/internal/record"
	"slotwise/internal/status"
	"slotwise/internal/store"
	"slotwise/slots"
)

type clusterPage struct {
	status.ClusterStatus
	// PollError is empty unless the last poll failed.
	PollError  string
	Slots      int
	Next       status.Preview
	HighestP   float64
	Stragglers []record.Straggler
	Steerings  []record.Steering
}

func (q query) slots() (int, error) {
	count, err := q.number("slots", 6, 0, 1000)
	return int(count), err
}

func (p *Pages) cluster(ctx context.Context, q query) (_ any, err error) {
	var page clusterPage
	page.Slots, err = q.slots()
	if err != nil {
		return nil, err
	}
	if !protocol.IsClusterName(q.Get("name")) {
		return nil, store.ErrNotFound
	}
	page.ClusterStatus, err = p.Service.Cluster(ctx, q.Get("name"))
	if err != nil {
		return nil, err
	}
	for _, source := range p.Service.Snapshot().Sources {
		if source.SourceID == (fleet.SourceID{Kind: fleet.Flink, Name: page.Name}) {
			page.PollError = source.Error
		}
	}
	page.HighestP = highestP(page.Nodes)
	page.Next, err = p.Service.Preview(ctx, page.Name, status.Trial{Slots: page.Slots})
	if page.Hook.IsUnknown {
		return page, err
	}
	var stragglersErr, steeringsErr error
	page.Stragglers, _, stragglersErr = p.Service.Store.Stragglers(ctx, page.Name, store.Page{Limit: 20})
	page.Steerings, _, steeringsErr = p.Service.Store.Steerings(ctx, page.Name, store.Page{Limit: 10})
	return page, errors.Join(err, stragglersErr, steeringsErr)
}

func highestP(nodes []slots.NodeResult) (highest float64) {
	for _, node := range nodes {
		highest = max(highest, node.P)
	}
	return highest
}
