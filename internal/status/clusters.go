package status

import (
	"context"
	"errors"
	"slices"
	"time"

	"slotwise/internal/capacity"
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
	Alive     bool      `json:"alive" doc:"It has called within the last minute"`
	SeenAt    time.Time `json:"seenAt,omitzero" doc:"Absent if it never has"`
	IsUnknown bool      `json:"unknown,omitempty" doc:"Postgres does not answer, so nothing is known of its calls"`
}

// State is one word for people.
func (h HookStatus) State() string {
	switch {
	case h.IsUnknown:
		return "unknown"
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
	var stored map[string]record.Cluster
	outage := s.Try(ctx, func(ctx context.Context) (err error) {
		stored, err = s.Store.Clusters(ctx, []string{name}, nil)
		return err
	})
	status := briefOf(seen.View, record.Cluster{State: seen.State().ClusterState, Hook: stored[name].Hook, LastDecision: stored[name].LastDecision})
	status.Hook.IsUnknown = outage != nil
	status.Apply, status.Reason, status.Nodes = preview.Apply, preview.Reason, preview.Nodes
	status.Jobs = JobsOf(seen.View, s.Verdicts)
	return status, nil
}

// Briefs are [Service.Clusters] without their nodes and jobs. They plan nothing, and so are quick for a large fleet.
// A polled cluster also lacks its choices and Flink's own mode, which [Service.BriefsOf] reads too.
func (s *Service) Briefs(ctx context.Context) ([]ClusterStatus, error) {
	names, err := s.ClusterNames(ctx)
	if err != nil {
		return nil, err
	}
	polled := s.Snapshot().Clusters
	return s.briefs(ctx, names, slices.DeleteFunc(slices.Clone(names), func(name string) bool { return polled[name] != nil }))
}

// BriefsOf is for the few clusters that a page shows.
func (s *Service) BriefsOf(ctx context.Context, names []string) ([]ClusterStatus, error) {
	return s.briefs(ctx, names, names)
}

func (s *Service) briefs(ctx context.Context, names, withState []string) ([]ClusterStatus, error) {
	stored, err := s.Store.Clusters(ctx, names, withState)
	if err != nil {
		return nil, err
	}
	briefs, snapshot := make([]ClusterStatus, len(names)), s.Snapshot()
	for i, name := range names {
		view, err := s.Of(snapshot, name)
		if err != nil {
			return nil, err
		}
		briefs[i] = briefOf(view, stored[name])
	}
	return briefs, nil
}

func briefOf(view *capacity.View, stored record.Cluster) ClusterStatus {
	status := ClusterStatus{
		Name: view.Cluster(), Settings: view.Settings(), Polled: view.Polled() != nil, LastDecision: stored.LastDecision,
		Unmapped: []string{}, Choices: stored.State.Choices,
	}
	if names := view.Snapshot().Names; names.Ref(view.Cluster()).Namespace != "" && (names.IsFixed(view.Cluster()) || view.Namespace() != "") {
		status.Ref = new(names.Ref(view.Cluster()))
	}
	unread := slots.Ordering{Declined: "no node has a valid reading"}
	status.TaskManagers = locatedTaskManagers(view, stored.State)
	if len(status.TaskManagers) == 0 {
		unread.Declined = noTaskManager
	}
	for _, tm := range status.TaskManagers {
		if tm.Node == "" {
			status.Unmapped = append(status.Unmapped, tm.ID)
		} else if unread.Declined != "" && view.Reading(tm.Node) != nil {
			unread.Declined = ""
		}
	}
	status.Reason = view.Settings().WhyNotApplied(stored.State.LoadBalanceMode, unread)
	status.Apply = status.Reason == ""
	seenAt := stored.Hook.SeenAt
	if stored.LastDecision != nil {
		seenAt = fleet.Latest(seenAt, stored.LastDecision.DecidedAt)
	}
	status.Hook = HookStatus{Alive: record.IsAlive(seenAt, view.Now()), SeenAt: seenAt}
	status.WhyNoBackups = status.whyNoBackups(stored.Hook)
	status.Choices.Requests += stored.Hook.RequestsWithNoFreeSlot
	status.Choices.WithoutChoice += stored.Hook.RequestsWithNoFreeSlot
	return status
}

func locatedTaskManagers(view *capacity.View, stored record.ClusterState) []TaskManagerStatus {
	polled, namespace := view.Polled(), view.Namespace()
	all := lastTaskManagers(polled, stored)
	located := make([]TaskManagerStatus, len(all))
	for i, tm := range all {
		located[i].TaskManager = tm
		if polled != nil {
			located[i].Node = polled.TaskManagers[i].Node
		} else {
			located[i].Node = view.Snapshot().Locate(namespace, tm.ID, tm.Host).Node
		}
	}
	return located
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
