// Package status gives people read-only views of the nodes, the clusters and what Slotwise would do now.
package status

import (
	"context"
	"errors"
	"slices"

	"slotwise/internal/capacity"
	"slotwise/internal/diagnosis"
	"slotwise/internal/fleet"
	"slotwise/internal/protocol"
	"slotwise/internal/record"
	"slotwise/internal/store"
)

// Service stores nothing.
type Service struct {
	fleet.Live
	Store    *store.Store
	Verdicts *diagnosis.Tracker
	// TokenProblem says what is wrong with the token file. It may be nil.
	TokenProblem func() error
	// InjectionPauses says where injection is paused, and why. It may be nil.
	InjectionPauses func() []string
}

// view reads the stored state that a query names.
func (s *Service) view(ctx context.Context, snapshot *fleet.Snapshot, query record.Query) (*capacity.View, error) {
	state, err := s.Store.State(ctx, query)
	return &capacity.View{State: state, Cluster: query.Cluster, Snapshot: snapshot, Now: s.Now()}, err
}

// lastSeen is a cluster as it was last seen, in the form of a request that nobody made.
type lastSeen struct {
	*capacity.View
	request *capacity.Request
}

// lastSeen goes by the cluster's last poll, or else by its hook's last call.
func (s *Service) lastSeen(ctx context.Context, cluster string, job protocol.Job) (lastSeen, error) {
	snapshot := s.Snapshot()
	stored, err := s.Store.ClusterState(ctx, cluster)
	isOnlyConfigured := errors.Is(err, store.ErrNotFound) && slices.Contains(configuredClusters(snapshot), cluster)
	if err != nil && !isOnlyConfigured {
		return lastSeen{}, err
	}

	job.ID = "preview"
	job.WaitedMillis = new(int64)
	polled := snapshot.Clusters[cluster]
	request := protocol.Request{LoadBalanceMode: stored.LoadBalanceMode, Jobs: []protocol.Job{job}, TaskManagers: lastTaskManagers(polled, stored)}
	located, err := capacity.Locate(snapshot, cluster, request)
	if err != nil {
		return lastSeen{}, err
	}
	if polled != nil {
		located.CountedAt = polled.PolledAt
	}
	view, err := s.view(ctx, snapshot, located.Query(cluster))
	return lastSeen{View: view, request: located}, err
}

// lastTaskManagers are those of the poll, or if that is nil, those of the hook's last call.
func lastTaskManagers(polled *fleet.Cluster, stored record.ClusterState) (all []protocol.TaskManager) {
	if polled != nil {
		return capacity.PolledTaskManagers(polled)
	}
	for _, tm := range stored.TaskManagers {
		all = append(all, tm.TaskManager)
	}
	return all
}

func configuredClusters(snapshot *fleet.Snapshot) []string {
	var names []string
	for _, source := range snapshot.Sources {
		if source.Kind == fleet.Flink {
			names = append(names, source.Name)
		}
	}
	return names
}
