package web

import (
	"context"
	"errors"
	"slices"

	"slotwise/internal/record"
)

type moveList struct {
	Clusters             []string
	Open, Blocked, Ended []record.Move
	Older                string
}

func (p Pages) moves(ctx context.Context, q query) (any, error) {
	page, err := q.page(100)
	if err != nil {
		return nil, err
	}
	open, openErr := p.Service.Store.OpenMoves(ctx, q.Get("cluster"))
	all, cursor, allErr := p.Service.Store.Moves(ctx, q.Get("cluster"), page)
	list := moveList{Older: older(page, len(all), cursor)}
	for _, move := range open {
		if move.State == record.MoveBlocked {
			list.Blocked = append(list.Blocked, move)
		} else {
			list.Open = append(list.Open, move)
		}
	}
	list.Ended = slices.DeleteFunc(all, func(move record.Move) bool { return move.State.IsAdvice() || move.State.IsUnderWay() })
	list.Clusters, err = p.Service.ClusterNames(ctx)
	return list, errors.Join(openErr, allErr, err)
}
