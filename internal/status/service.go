// Package status gives people read-only views of the nodes, the clusters and what Slotwise would do now.
package status

import (
	"cmp"
	"context"
	"slices"

	"slotwise/internal/capacity"
	"slotwise/internal/control/rescue"
	"slotwise/internal/fleet"
	"slotwise/internal/plan"
	"slotwise/internal/protocol"
	"slotwise/internal/record"
	"slotwise/internal/replica"
	"slotwise/internal/store"
)

// Service stores nothing.
type Service struct {
	*plan.Planner
	Store   *store.Store
	Replica *replica.Replica
	// TokenProblem says what is wrong with the token file. It may be nil.
	TokenProblem func() error
	// Pauses says where the webhook leaves pods alone, and why. It may be nil.
	Pauses func() []rescue.Pause
}

// lastSeen is a cluster as it was last seen, in the form of a request that nobody made.
type lastSeen struct {
	*capacity.View
	request *capacity.Request
}

// lastSeen goes by the cluster's last poll, or else by its hook's last call.
func (s *Service) lastSeen(ctx context.Context, cluster string, job protocol.Job) (lastSeen, error) {
	snapshot := s.Snapshot()
	polled := snapshot.Clusters[cluster]
	var stored record.Cluster
	if polled == nil {
		all, err := s.Store.Clusters(ctx, []string{cluster}, []string{cluster})
		if _, isStored := all[cluster]; err != nil || (!isStored && !slices.Contains(configuredClusters(snapshot), cluster)) {
			return lastSeen{}, cmp.Or(err, store.ErrNotFound)
		}
		stored = all[cluster]
	}
	job.ID = "preview"
	job.WaitedMillis = new(int64)
	located, err := capacity.Locate(snapshot, cluster, protocol.Request{Jobs: []protocol.Job{job}, TaskManagers: lastTaskManagers(polled, stored.State)})
	if err != nil {
		return lastSeen{}, err
	}
	if polled != nil {
		located.CountedAt = polled.PolledAt
	}
	view, err := s.ReadOrRecall(ctx, snapshot, located.Query(cluster))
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
