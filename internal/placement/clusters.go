package placement

import (
	"context"
	"errors"
	"slices"

	"slotwise/internal/decision"
	"slotwise/internal/settings"
	"slotwise/internal/store"
	"slotwise/slots"
)

// ClusterStatus says what Slotwise would do for a Flink cluster now.
type ClusterStatus struct {
	Name         string              `json:"name"`
	Settings     settings.Settings   `json:"settings"`
	Apply        bool                `json:"apply" doc:"Whether the next ordering would be applied"`
	Reason       string              `json:"reason,omitempty" doc:"Why apply is false"`
	Polled       bool                `json:"polled" doc:"If false, the TaskManagers are as the hook's last call left them"`
	TaskManagers []TaskManagerStatus `json:"taskManagers"`
	Unmapped     []string            `json:"unmappedTaskManagers" doc:"Those whose node is not known"`
	Nodes        []slots.NodeResult  `json:"nodes" doc:"With P among this cluster's nodes, and Y"`
	LastDecision *decision.Summary   `json:"lastDecision,omitempty"`
}

// TaskManagerStatus is a TaskManager with its node.
type TaskManagerStatus struct {
	decision.TaskManager
	Node string `json:"node,omitempty" doc:"Absent if it can't be mapped"`
}

// Cluster returns [store.ErrNotFound] for a cluster that is not polled and whose hook has not called.
func (s *Service) Cluster(ctx context.Context, name string) (ClusterStatus, error) {
	situation, state, err := s.lastSeen(ctx, name, decision.Job{})
	if err != nil {
		return ClusterStatus{}, err
	}
	preview, err := situation.preview(state, Trial{})
	if err != nil {
		return ClusterStatus{}, err
	}
	status := ClusterStatus{
		Name: name, Settings: state.Settings, Apply: preview.Apply, Reason: preview.Reason, Nodes: preview.Nodes,
		Polled: situation.snapshot.Clusters[name] != nil, TaskManagers: []TaskManagerStatus{}, Unmapped: []string{},
	}
	for _, tm := range situation.request.TaskManagers {
		node := situation.locations[tm.ID].Node
		status.TaskManagers = append(status.TaskManagers, TaskManagerStatus{TaskManager: tm, Node: node})
		if node == "" {
			status.Unmapped = append(status.Unmapped, tm.ID)
		}
	}
	last, _, err := s.Store.Decisions(ctx, name, store.Page{Limit: 1})
	if len(last) > 0 {
		status.LastDecision = &last[0]
	}
	return status, err
}

// Clusters are those that are polled and those whose hooks have called, by name.
func (s *Service) Clusters(ctx context.Context) ([]ClusterStatus, error) {
	return forEachCluster(ctx, s, func(name string) (ClusterStatus, error) { return s.Cluster(ctx, name) })
}

func forEachCluster[T any](ctx context.Context, s *Service, look func(name string) (T, error)) ([]T, error) {
	names, err := s.Store.ClusterNames(ctx)
	if err != nil {
		return nil, err
	}
	names = append(names, configuredClusters(s.Snapshot())...)
	slices.Sort(names)
	results := []T{}
	for _, name := range slices.Compact(names) {
		result, err := look(name)
		if errors.Is(err, store.ErrNotFound) {
			continue // Retention has just removed it.
		}
		if err != nil {
			return nil, err
		}
		results = append(results, result)
	}
	return results, nil
}
