package status

import (
	"context"

	"slotwise/internal/protocol"
	"slotwise/internal/record"
	"slotwise/slots"
)

// Export returns the nodes, by their readings alone, and the TaskManagers of one cluster or of the
// [record.Fleet]. An id that two clusters share becomes "cluster/id".
func (s *Service) Export(ctx context.Context, cluster string) ([]slots.Node, []slots.TaskManager, error) {
	look := func(name string) (lastSeen, error) { return s.lastSeen(ctx, name, protocol.Job{}) }
	if cluster != record.Fleet {
		only, err := look(cluster)
		if err != nil {
			return nil, nil, err
		}
		return only.NodesOf(only.request), taskManagersOf([]lastSeen{only}), nil
	}
	clusters, err := forEachCluster(ctx, s, look)
	if err != nil {
		return nil, nil, err
	}
	snapshot := s.Snapshot()
	names := snapshot.NodeNames()
	view, err := s.Of(snapshot, record.Fleet)
	if err != nil {
		return nil, nil, err
	}
	return view.Nodes(names), taskManagersOf(clusters), nil
}

// taskManagersOf gives each TaskManager its part of its node's reading, with no projection.
func taskManagersOf(clusters []lastSeen) []slots.TaskManager {
	uses := map[string]int{}
	for _, cluster := range clusters {
		for id := range cluster.request.Locations {
			uses[id]++
		}
	}
	var all []slots.TaskManager
	for _, cluster := range clusters {
		activities := map[string]slots.Activity{}
		for _, activity := range cluster.Activities(cluster.request) {
			if activity.Cluster == cluster.Cluster() {
				activities[activity.TaskManager] = activity
			}
		}
		for _, tm := range cluster.request.Bare.TaskManagers {
			tm.CPUUsage = activities[tm.ID].CPU
			tm.CPUWaiting = activities[tm.ID].Waiting
			if uses[tm.ID] > 1 {
				tm.ID = cluster.Cluster() + "/" + tm.ID
			}
			all = append(all, tm)
		}
	}
	return all
}
