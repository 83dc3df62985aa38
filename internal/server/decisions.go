package server

import (
	"context"

	"slotwise/internal/record"
	"slotwise/internal/store"
)

// PageQuery is exported only because huma fills no other embedded struct.
type PageQuery struct {
	Cursor int64 `query:"cursor" minimum:"0" doc:"The nextCursor of the page before"`
	Limit  int   `query:"limit" default:"50" minimum:"1" maximum:"1000"`
}

type listInput struct {
	PageQuery
	Cluster string `query:"cluster" doc:"All clusters if absent"`
}

type decisionsInput struct {
	PageQuery
	Cluster string `query:"cluster" doc:"All clusters if absent"`
	Job     string `query:"job" doc:"A part of a job's name or id"`
	Node    string `query:"node" doc:"A node that got a slot"`
}

type decisionList struct {
	Decisions  []store.ListedDecision `json:"decisions"`
	NextCursor int64                  `json:"nextCursor,omitempty" doc:"Absent on the last page"`
}

type idInput struct {
	ID string `path:"id"`
}

type steeringList struct {
	Steerings  []record.Steering `json:"steerings"`
	NextCursor int64             `json:"nextCursor,omitempty" doc:"Absent on the last page"`
}

type stragglerList struct {
	Stragglers []record.Straggler `json:"stragglers"`
	NextCursor int64              `json:"nextCursor,omitempty" doc:"Absent on the last page"`
}

// lister reads one page of a cluster's records, and the cursor at its end.
type lister[T any] func(ctx context.Context, cluster string, page store.Page) ([]T, int64, error)

// pageOf returns a cursor of 0 for the last page.
func pageOf[T any](ctx context.Context, input *listInput, list lister[T]) ([]T, int64, error) {
	if err := checkClusterFilter(input.Cluster); err != nil {
		return nil, 0, err
	}
	items, cursor, err := list(ctx, input.Cluster, store.Page(input.PageQuery))
	if len(items) < input.Limit {
		cursor = 0
	}
	return items, cursor, err
}

func (s *server) addDecisionRoutes() {
	get(s, "/api/v1/steerings", "list-steerings", "List the TaskManager pods, with the node asked for and the node got, newest first",
		func(ctx context.Context, input *listInput) (steeringList, error) {
			steerings, cursor, err := pageOf(ctx, input, s.Store.Steerings)
			return steeringList{steerings, cursor}, err
		})
	get(s, "/api/v1/stragglers", "list-stragglers",
		"List the verdicts on late batch tasks, with what became of their backups, newest first",
		func(ctx context.Context, input *listInput) (stragglerList, error) {
			stragglers, cursor, err := pageOf(ctx, input, s.Store.Stragglers)
			return stragglerList{stragglers, cursor}, err
		})
	get(s, "/api/v1/decisions", "list-decisions", "List the decisions, newest first",
		func(ctx context.Context, input *decisionsInput) (decisionList, error) {
			matching := func(ctx context.Context, cluster string, page store.Page) ([]store.ListedDecision, int64, error) {
				return s.Store.Decisions(ctx, store.Filter{Cluster: cluster, Job: input.Job, Node: input.Node}, page)
			}
			listed, cursor, err := pageOf(ctx, &listInput{input.PageQuery, input.Cluster}, matching)
			return decisionList{listed, cursor}, err
		})
	get(s, "/api/v1/decisions/{id}/explanation", "explain-decision",
		"Get a decision's picks, and how it compares with Flink's own placement",
		func(ctx context.Context, input *idInput) (record.Explanation, error) {
			found, err := s.Store.Decision(ctx, input.ID)
			return found.Explanation, notFound(err, "decision", input.ID)
		})
	get(s, "/api/v1/decisions/{id}", "get-decision", "Get a decision with its inputs and reasons",
		func(ctx context.Context, input *idInput) (record.Decision, error) {
			found, err := s.Store.Decision(ctx, input.ID)
			return found, notFound(err, "decision", input.ID)
		})
}
