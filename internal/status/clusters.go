package status

import (
	"context"
	"errors"
	"slices"
	"time"

	"slotwise/internal/fleet"
	"slotwise/internal/protocol"
	"slotwise/internal/record"
	"slotwise/internal/settings"
	"slotwise/internal/store"
	"slotwise/slots"
)

// ClusterStatus says what Slotwise would do for a Flink cluster now.
type ClusterStatus struct {
	Name         string               `json:"name"`
	Settings     settings.Settings    `json:"settings"`
	Apply        bool                 `json:"apply" doc:"Whether the next ordering would be applied"`
	Reason       string               `json:"reason,omitempty" doc:"Why apply is false"`
	Polled       bool                 `json:"polled" doc:"If false, the TaskManagers are as the hook's last call left them"`
	TaskManagers []TaskManagerStatus  `json:"taskManagers"`
	Unmapped     []string             `json:"unmappedTaskManagers" doc:"Those whose node is not known"`
	Nodes        []slots.NodeResult   `json:"nodes" doc:"With P among this cluster's nodes, and Y"`
	LastDecision *record.Summary      `json:"lastDecision,omitempty"`
	Ref          *protocol.ClusterRef `json:"home,omitempty" doc:"Absent unless it is known to be on Kubernetes"`
	Hook         HookStatus           `json:"hook"`
	Choices      record.Choices       `json:"choices"`
	Jobs         []JobStatus          `json:"jobs" doc:"Those that have not ended, if the cluster is polled"`
	WhyNoBackups string               `json:"whyNoBackups,omitempty" doc:"Absent if the stragglers of batch jobs get backups"`
}

// HookStatus says whether a cluster's hook is there.
type HookStatus struct {
	Alive  bool      `json:"alive" doc:"It has called within the last minute"`
	SeenAt time.Time `json:"seenAt,omitzero" doc:"Absent if it never has"`
}

// State is one word for people.
func (h HookStatus) State() string {
	switch {
	case h.Alive:
		return "alive"
	case h.SeenAt.IsZero():
		return "absent"
	}
	return "silent"
}

// TaskManagerStatus is a TaskManager with its node.
type TaskManagerStatus struct {
	protocol.TaskManager
	Node string `json:"node,omitempty" doc:"Absent if it can't be mapped"`
}

// Cluster returns [store.ErrNotFound] for a cluster that is not polled and whose hook has not called.
func (s *Service) Cluster(ctx context.Context, name string) (ClusterStatus, error) {
	seen, err := s.lastSeen(ctx, name, protocol.Job{})
	if err != nil {
		return ClusterStatus{}, err
	}
	preview, err := seen.preview(Trial{})
	if err != nil {
		return ClusterStatus{}, err
	}
	status := ClusterStatus{
		Name: name, Settings: seen.Settings, Apply: preview.Apply, Reason: preview.Reason, Nodes: preview.Nodes,
		Polled: seen.Polled() != nil, TaskManagers: []TaskManagerStatus{}, Unmapped: []string{},
	}
	for _, tm := range seen.request.TaskManagers {
		node := seen.request.Locations[tm.ID].Node
		status.TaskManagers = append(status.TaskManagers, TaskManagerStatus{TaskManager: tm, Node: node})
		if node == "" {
			status.Unmapped = append(status.Unmapped, tm.ID)
		}
	}
	status.Jobs = s.jobsOf(seen.View)
	last, _, lastErr := s.Store.Decisions(ctx, store.Filter{Cluster: name}, store.Page{Limit: 1})
	hook, hookErr := s.Store.Hook(ctx, name, seen.Now)
	status.Ref, err = s.Store.ClusterRef(ctx, name)
	if len(last) > 0 {
		status.LastDecision = &last[0].Summary
		hook.SeenAt = fleet.Latest(hook.SeenAt, last[0].DecidedAt)
	}
	status.Hook = HookStatus{Alive: record.IsAlive(hook.SeenAt, seen.Now), SeenAt: hook.SeenAt}
	status.WhyNoBackups = status.whyNoBackups(hook)
	status.Choices = seen.ClusterState.Choices
	status.Choices.Requests += hook.RequestsWithNoFreeSlot
	status.Choices.WithoutChoice += hook.RequestsWithNoFreeSlot
	return status, errors.Join(lastErr, hookErr, err)
}

func (c ClusterStatus) whyNoBackups(hook record.Hook) string {
	switch {
	case !c.Settings.Backups:
		return "the setting backups is false"
	case hook.SpeculationIsOff:
		return "Flink's speculation is off: set execution.batch.speculative.enabled to true in the JobManager's config"
	case !c.Hook.Alive:
		return "the hook does not check in"
	case !c.Polled:
		return "Flink's REST API is not polled: name the cluster with --flink, or let discovery find it"
	case c.Settings.Mode != settings.Apply:
		return "the mode is " + string(c.Settings.Mode)
	}
	return ""
}

// Clusters are those that are polled and those whose hooks have called, by name.
func (s *Service) Clusters(ctx context.Context) ([]ClusterStatus, error) {
	return forEachCluster(ctx, s, func(name string) (ClusterStatus, error) { return s.Cluster(ctx, name) })
}

// ClusterNames are those of [Service.Clusters].
func (s *Service) ClusterNames(ctx context.Context) ([]string, error) {
	names, err := s.Store.ClusterNames(ctx)
	return slices.Compact(slices.Sorted(slices.Values(append(names, configuredClusters(s.Snapshot())...)))), err
}

func forEachCluster[T any](ctx context.Context, s *Service, look func(name string) (T, error)) ([]T, error) {
	names, err := s.ClusterNames(ctx)
	if err != nil {
		return nil, err
	}
	results := []T{}
	for _, name := range names {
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
