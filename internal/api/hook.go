package api

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"slotwise/internal/backups"
	"slotwise/internal/decision"
)

// largestRequest has room for the limits on TaskManagers and slots, with ids of 100 bytes.
const largestRequest = 16 << 20

// The hook's routes, as huma and as gin spell them.
const (
	hookPath      = "/api/v1/clusters/{cluster}/"
	checkInsPath  = "/api/v1/clusters/:cluster/check-ins"
	orderingsPath = "/api/v1/clusters/:cluster/orderings"
	outcomesPath  = "/api/v1/clusters/:cluster/outcomes"
)

type orderingInput struct {
	ClusterPath
	Body decision.Request
}

type outcomeInput struct {
	ClusterPath
	Body decision.Outcome
}

type checkInInput struct {
	ClusterPath
	Body decision.CheckIn
}

func (s *server) addHookRoutes() {
	route(s, huma.Operation{
		Method: http.MethodPost, Path: hookPath + "check-ins", OperationID: "check-in",
		Summary: "Show that the hook is alive, and fetch moves and backups", MaxBodyBytes: largestRequest,
	}, func(ctx context.Context, input *checkInInput) (*reply[decision.CheckInReply], error) {
		if err := s.confine(ctx, input.Cluster, &input.Body); err != nil {
			return nil, err
		}
		answer, err := s.mover.CheckIn(ctx, input.Cluster, input.Body)
		if err == nil {
			answer.Backups, err = backups.Direct(ctx, s.placement, answer.Cluster, input.Body)
		}
		return &reply[decision.CheckInReply]{answer}, err
	})
	route(s, huma.Operation{
		Method: http.MethodPost, Path: hookPath + "orderings", OperationID: "order",
		Summary: "Decide where a cluster's new slots go", MaxBodyBytes: largestRequest,
	}, s.order)
	route(s, huma.Operation{
		Method: http.MethodPost, Path: hookPath + "outcomes", OperationID: "report-outcome",
		Summary: "Report whether the hook applied an ordering",
	}, s.reportOutcome)
}

func (s *server) order(ctx context.Context, input *orderingInput) (*reply[decision.Answer], error) {
	began := time.Now()
	answer, err := s.placement.Order(ctx, input.Cluster, input.Body)
	s.metrics.observeOrdering(answer, err, time.Since(began))
	s.log.Debug("an ordering was asked for", "cluster", input.Cluster, "decision", answer.DecisionID, "apply", answer.Apply, "took", time.Since(began), "error", err)
	return &reply[decision.Answer]{answer}, err
}

func (s *server) reportOutcome(ctx context.Context, input *outcomeInput) (*struct{}, error) {
	// Counted first, since a call that never reached the service has no decision.
	s.metrics.observeOutcome(input.Body)
	return nil, notFound(s.placement.Report(ctx, input.Cluster, input.Body), "requestId", input.Body.RequestID)
}
