package status

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"slotwise/internal/capacity"
	"slotwise/internal/fleet"
	"slotwise/internal/record"
)

// DrainState sums up what runs on a node.
type DrainState string

// The values of [DrainState].
const (
	NodeEmpty    DrainState = "empty"
	NodeOccupied DrainState = "occupied"
	NodeUnknown  DrainState = "unknown"
)

// DrainStatus says whether a node is safe to stop.
type DrainStatus struct {
	Node        string            `json:"node"`
	State       DrainState        `json:"state" enum:"empty,occupied,unknown" doc:"Only empty means that the node is safe to stop"`
	Draining    bool              `json:"draining" doc:"Its jobs are being moved off it"`
	Jobs        []DrainJob        `json:"jobs" doc:"Those that hold slots there"`
	Failed      []DrainJob        `json:"failedJobs,omitempty" doc:"Those that were not seen at work again after this drain moved them"`
	JobManagers []DrainJobManager `json:"jobManagers" doc:"Those that run there. A drain moves none."`
	Unknown     []string          `json:"unknown" doc:"Each reason why other tasks may run there"`
}

// DrainJob is a job's progress off a node.
type DrainJob struct {
	Cluster string           `json:"cluster"`
	ID      string           `json:"id"`
	Name    string           `json:"name"`
	Slots   int              `json:"slots"`
	Move    string           `json:"move,omitempty" doc:"The id of its move. Absent if it has none."`
	State   record.MoveState `json:"state" doc:"That of its move, or waiting, or blocked"`
	Reason  string           `json:"reason"`
}

// jobWaiting is the state of a job that has no move yet.
const jobWaiting record.MoveState = "waiting"

// Drain never takes a gap in what is known for an empty node. The node may be a host that no source knows.
func (s *Service) Drain(ctx context.Context, node string, acceptsHighAvailability bool) (DrainStatus, error) {
	snapshot, now := s.Snapshot(), s.Now()
	rulesErr := s.RenewRules(ctx)
	open, openErr := s.Store.OpenMoves(ctx, record.Fleet)
	hooked, hookedErr := s.Store.LiveHooksOutsideKubernetes(ctx, now)
	if err := errors.Join(rulesErr, openErr, hookedErr); err != nil {
		return DrainStatus{}, err
	}
	ofTheFleet, err := s.Of(snapshot, record.Fleet)
	if err != nil {
		return DrainStatus{}, err
	}
	drain := ofTheFleet.Drain(node)
	status := DrainStatus{Node: node, Draining: drain != nil, Jobs: []DrainJob{}, Unknown: gapsOfTheFleet(snapshot, node, hooked)}
	freshFrom := fleet.Latest(now.Add(-time.Minute), cmp.Or(drain, &capacity.Drain{}).BeganAt)
	for _, source := range snapshot.Sources {
		if source.Kind != fleet.Flink || snapshot.Clusters[source.Name] == nil {
			continue
		}
		view, err := s.Of(snapshot, source.Name)
		if err != nil {
			return DrainStatus{}, err
		}
		status.Jobs = append(status.Jobs, jobsOn(node, view, open)...)
		status.Unknown = append(status.Unknown, gapsOfACluster(view, node, freshFrom)...)
	}
	if status.Failed, err = s.failedIn(ctx, drain, node); err != nil {
		return DrainStatus{}, err
	}
	status.JobManagers = jobManagersOn(node, snapshot, hooked)
	isInTheWay := func(one DrainJobManager) bool { return !acceptsHighAvailability || !one.IsHighlyAvailable }
	switch {
	case len(status.Jobs) > 0, slices.ContainsFunc(status.JobManagers, isInTheWay):
		status.State = NodeOccupied
	case len(status.Unknown) > 0:
		status.State = NodeUnknown
	default:
		status.State = NodeEmpty
	}
	return status, nil
}

// failedIn takes nil for a node that is not being drained.
func (s *Service) failedIn(ctx context.Context, drain *capacity.Drain, node string) (failed []DrainJob, _ error) {
	if drain == nil {
		return nil, nil
	}
	moves, err := s.Store.MovesSince(ctx, fleet.Latest(drain.BeganAt, s.Now().Add(-24*time.Hour)))
	for _, move := range moves {
		if move.Drain && move.Leaves(node) && move.State == record.MoveFailed {
			failed = append(failed, DrainJob{move.Cluster, move.Job, move.JobName, move.Slots, move.ID, move.State, move.Reason})
		}
	}
	return failed, err
}

func jobsOn(node string, view *capacity.View, open []record.Move) (jobs []DrainJob) {
	slots := map[string]int{}
	for _, tm := range view.Polled().TaskManagers {
		if tm.Place() != node {
			continue
		}
		for id, count := range tm.SlotsByJob {
			slots[id] += count
		}
	}
	for _, id := range slices.Sorted(maps.Keys(slots)) {
		job := DrainJob{Cluster: view.Cluster(), ID: id, Name: view.Polled().Jobs[id].Name, Slots: slots[id]}
		job.follow(node, view, open)
		jobs = append(jobs, job)
	}
	return jobs
}

// follow fills in how far the job's move has come.
func (j *DrainJob) follow(node string, view *capacity.View, open []record.Move) {
	i := slices.IndexFunc(open, func(move record.Move) bool { return move.Cluster == j.Cluster && move.Job == j.ID })
	switch aside := view.Settings().StandsAside(""); {
	case i >= 0 && open[i].Leaves(node):
		j.Move, j.State, j.Reason = open[i].ID, open[i].State, open[i].Reason
	case view.DrainFor(j.ID, node) == nil:
		j.State, j.Reason = record.MoveBlocked, "the node is not being drained"
	case aside != "":
		j.State, j.Reason = record.MoveBlocked, aside
	case i >= 0 && open[i].Rebalance:
		j.State, j.Reason = jobWaiting, "its rebalance comes first, and is "+string(open[i].State)+": "+open[i].Reason
	case i >= 0:
		j.State, j.Reason = jobWaiting, "its move off "+open[i].From+" comes first, and is "+string(open[i].State)+": "+open[i].Reason
	default:
		j.State, j.Reason = jobWaiting, "its move is being planned"
	}
}
