package server

import (
	"context"
	"net/http"

	"slotwise/internal/record"
)

type moveList struct {
	Moves      []record.Move `json:"moves"`
	NextCursor int64         `json:"nextCursor,omitempty" doc:"Absent on the last page"`
}

func (s *server) addMoveRoutes() {
	get(s, "/api/v1/moves", "list-moves", "List proposals, reasons against, and moves that were made, newest first",
		func(ctx context.Context, input *listInput) (moveList, error) {
			list, cursor, err := pageOf(ctx, input, s.Store.Moves)
			return moveList{list, cursor}, err
		})
	one := func(method, suffix, id, summary string, act func(context.Context, string) (record.Move, error)) {
		route(s, operation(method, "/api/v1/moves/{id}"+suffix, id, summary),
			func(ctx context.Context, input *idInput) (*reply[record.Move], error) {
				move, err := act(ctx, input.ID)
				return &reply[record.Move]{move}, notFound(err, "move", input.ID)
			})
	}
	one(http.MethodGet, "", "get-move", "Get a move", s.Store.Move)
	one(http.MethodPost, "/approval", "approve-move", "Approve a proposed move", s.Mover.Approve)
	one(http.MethodDelete, "/approval", "cancel-move", "Cancel a move that has not restarted its job", s.Mover.Cancel)
}
