package api

import (
	"context"

	"slotwise/internal/decision"
	"slotwise/internal/store"
)

// PageQuery is exported only because huma fills no other embedded struct.
type PageQuery struct {
	Cursor int64 `query:"cursor" minimum:"0" doc:"The nextCursor of the page before"`
	Limit  int   `query:"limit" default:"50" minimum:"1" maximum:"1000"`
}

type decisionsInput struct {
	PageQuery
	Cluster string `query:"cluster" doc:"All clusters if absent"`
}

type decisionList struct {
	Decisions  []decision.Summary `json:"decisions"`
	NextCursor int64              `json:"nextCursor,omitempty" doc:"Absent on the last page"`
}

type decisionInput struct {
	ID string `path:"id"`
}

func (s *server) addDecisionRoutes() {
	get(s, "/api/v1/decisions", "list-decisions", "List the decisions, newest first",
		func(ctx context.Context, input *decisionsInput) (decisionList, error) {
			if err := checkClusterFilter(input.Cluster); err != nil {
				return decisionList{}, err
			}
			summaries, cursor, err := s.store.Decisions(ctx, input.Cluster, store.Page(input.PageQuery))
			if len(summaries) < input.Limit {
				cursor = 0
			}
			return decisionList{summaries, cursor}, err
		})
	get(s, "/api/v1/decisions/{id}", "get-decision", "Get a decision with its inputs and reasons",
		func(ctx context.Context, input *decisionInput) (decision.Decision, error) {
			found, err := s.store.Decision(ctx, input.ID)
			return found, notFound(err, "decision", input.ID)
		})
}
