package web

import (
	"context"
	"errors"
	"slices"

	"slotwise/internal/record"
	"slotwise/internal/store"
)

type moveList struct {
	Clusters             []string
	Open, Blocked, Ended []record.Move
	Holds                []record.Hold
	Older                string
}

func (p *Pages) moves(ctx context.Context, q query) (any, error) {
	page, err := q.page(100)
	if err != nil {
		return nil, err
	}
	open, openErr := p.Service.Store.OpenMoves(ctx, q.Get("cluster"))
	ended, cursor, endedErr := p.Service.Store.EndedMoves(ctx, q.Get("cluster"), page)
	list := moveList{Older: older(page, len(ended), cursor)}
	all := slices.Concat(open, ended)
	if id := q.Get("id"); id != "" {
		one, err := p.Service.Store.Move(ctx, id)
		if err != nil {
			return nil, err
		}
		all, list.Older = []record.Move{one}, ""
	}
	for _, move := range all {
		switch {
		case move.State == record.MoveBlocked:
			list.Blocked = append(list.Blocked, move)
		case move.State.HasEnded():
			list.Ended = append(list.Ended, move)
		default:
			list.Open = append(list.Open, move)
		}
	}
	var holdsErr error
	if q.Get("id") == "" {
		list.Holds, _, holdsErr = p.Service.Store.Holds(ctx, q.Get("cluster"), store.Page{Limit: maxListed})
	}
	list.Clusters, err = p.Service.ClusterNames(ctx)
	return list, errors.Join(openErr, endedErr, holdsErr, err)
}
