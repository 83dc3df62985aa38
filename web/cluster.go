package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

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
	Slots      slotsField
	Next       status.Preview
	HighestP   float64
	Stragglers []record.Straggler
	Steerings  []record.Steering
}

// slotsField is how many slots a preview is for. There is no preview if it has a problem.
type slotsField struct {
	Text, Problem string
	Count         int
}

func (q query) slots() slotsField {
	const usual, most = "6", 1000
	field := slotsField{Text: q.Get("slots")}
	count, err := strconv.Atoi(cmp.Or(strings.TrimSpace(field.Text), usual))
	if err != nil || count < 0 || count > most {
		field.Problem = fmt.Sprintf("the slots must be a whole number from 0 to %d", most)
		return field
	}
	field.Count = count
	return field
}

func (p *Pages) cluster(ctx context.Context, q query) (_ any, err error) {
	page := clusterPage{Slots: q.slots()}
	if !protocol.IsClusterName(q.Get("name")) {
		return nil, store.ErrNotFound
	}
	page.ClusterStatus, err = p.Service.Cluster(ctx, q.Get("name"))
	if err != nil {
		return nil, err
	}
	page.PollError = p.pollError(page.Name)
	page.HighestP = highestP(page.Nodes)
	page.Next, err = p.Service.Preview(ctx, page.Name, status.Trial{Slots: page.Slots.Count})
	if page.Hook.IsUnknown {
		return page, err
	}
	var stragglersErr, steeringsErr error
	page.Stragglers, _, stragglersErr = p.Service.Store.Stragglers(ctx, page.Name, store.Page{Limit: 20})
	page.Steerings, _, steeringsErr = p.Service.Store.Steerings(ctx, page.Name, store.Page{Limit: 10})
	return page, errors.Join(err, stragglersErr, steeringsErr)
}

// pollError is empty unless a cluster's last poll failed.
func (p *Pages) pollError(cluster string) string {
	for _, source := range p.Service.Snapshot().Sources {
		if source.SourceID == (fleet.SourceID{Kind: fleet.Flink, Name: cluster}) {
			return source.Error
		}
	}
	return ""
}

func highestP(nodes []slots.NodeResult) (highest float64) {
	for _, node := range nodes {
		highest = max(highest, node.P)
	}
	return highest
}
