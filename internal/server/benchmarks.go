package server

import (
	"context"
	"net/http"

	"slotwise/internal/store"
)

// NodePath is exported only because huma fills no other embedded struct.
type NodePath struct {
	Node string `path:"node" maxLength:"253" pattern:"^[ -~]*$"`
}

type benchmark struct {
	Seconds float64 `json:"seconds" minimum:"0.000001" maximum:"1000000" doc:"The sum of the mean CPU times that slotwise calibrate measured"`
}

type benchmarkInput struct {
	NodePath
	Body benchmark
}

func (s *server) addBenchmarkRoutes() {
	const path = "/api/v1/nodes/{node}/benchmark"
	route(s, operation(http.MethodPut, path, "put-benchmark", "Store a node's benchmark time"),
		func(ctx context.Context, input *benchmarkInput) (*struct{}, error) {
			if s.Status.Snapshot().Node(input.Node) == nil {
				return nil, notFound(store.ErrNotFound, "node", input.Node)
			}
			return nil, s.Store.RecordBenchmark(ctx, input.Node, input.Body.Seconds, s.Status.Now())
		})
	route(s, operation(http.MethodDelete, path, "delete-benchmark", "Forget a node's benchmark time"),
		func(ctx context.Context, input *NodePath) (*struct{}, error) {
			return nil, s.Store.ForgetBenchmark(ctx, input.Node)
		})
}
