package server

import (
	"cmp"
	"context"
	"time"

	"slotwise/internal/fleet"
	"slotwise/internal/record"
	"slotwise/internal/status"
	"slotwise/internal/status/doctor"
	"slotwise/internal/status/report"
	"slotwise/internal/status/snapshotfile"
)

type nodeList struct {
	Nodes []status.NodeStatus `json:"nodes"`
}

type sourceList struct {
	Sources []fleet.SourceStatus `json:"sources"`
}

type historyInput struct {
	NodePath
	Before time.Time `query:"before" doc:"The recordedAt of the last entry of the page before"`
	Limit  int       `query:"limit" default:"100" minimum:"1" maximum:"10000"`
}

type scoreHistory struct {
	Scores []record.NodeScore `json:"scores"`
}

type snapshotInput struct {
	Cluster string `query:"cluster" doc:"All clusters if absent"`
}

func (s *server) addFleetRoutes() {
	get(s, "/api/v1/nodes", "list-nodes", "List the nodes, with P over all of them",
		func(context.Context, *struct{}) (nodeList, error) {
			nodes, err := s.Status.Nodes()
			return nodeList{nodes}, err
		})
	get(s, "/api/v1/nodes/{node}/history", "list-scores", "List a node's past scores, newest first",
		func(ctx context.Context, input *historyInput) (scoreHistory, error) {
			scores, err := s.Store.ScoreHistory(ctx, input.Node, time.Time{}, cmp.Or(input.Before, s.Status.Now()), input.Limit)
			return scoreHistory{scores}, err
		})
	get(s, "/api/v1/checks", "list-checks", "Check each link from the readings to the hook",
		func(ctx context.Context, _ *struct{}) (doctor.Report, error) {
			return doctor.Examine(ctx, s.Status), nil
		})
	get(s, "/api/v1/report", "get-report", "Say what holds each job back, and what Slotwise would gain and has gained",
		func(ctx context.Context, _ *struct{}) (report.Report, error) { return s.Reporter.Make(ctx, s.Store) })
	get(s, "/api/v1/sources", "list-sources", "List the sources and their health",
		func(context.Context, *struct{}) (sourceList, error) {
			return sourceList{append([]fleet.SourceStatus{}, s.Status.Snapshot().Sources...)}, nil
		})
	get(s, "/api/v1/snapshot", "get-snapshot", "Get today's state as a snapshot file",
		func(ctx context.Context, input *snapshotInput) (snapshotfile.File, error) {
			if err := checkClusterFilter(input.Cluster); err != nil {
				return snapshotfile.File{}, err
			}
			nodes, taskManagers, err := s.Status.Export(ctx, input.Cluster)
			return snapshotfile.From(nodes, taskManagers), notFound(err, "cluster", input.Cluster)
		})
}
