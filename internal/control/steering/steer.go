// Package steering asks Kubernetes to put new TaskManager pods on good nodes, through a mutating
// admission webhook. It allows every pod, whatever goes wrong.
package steering

import (
	"context"
	"time"

	"slotwise/internal/capacity"
	"slotwise/internal/fleet"
	"slotwise/internal/fleet/podfit"
	"slotwise/internal/protocol"
	"slotwise/internal/record"
	"slotwise/internal/settings"
	"slotwise/internal/store"
	"slotwise/scoring"
)

// longestBinding is how long a pod with no node counts against the one that was asked for.
const longestBinding = time.Minute

// Store is what steering needs of Postgres.
type Store interface {
	PeekName(context.Context, protocol.ClusterRef) (name string, isStored bool, err error)
	NameCluster(ctx context.Context, ref protocol.ClusterRef, chosen string, now time.Time) (string, error)
	Settings(ctx context.Context, cluster string) (store.CurrentSettings, error)
	Steer(ctx context.Context, query record.Query, since time.Time, dryRun bool, steer store.PodDecider) (record.Steering, error)
	OpenSteerings(ctx context.Context, since time.Time) ([]record.Steering, error)
	RecordPodPlaced(ctx context.Context, id, pod, node string) error
	RecordPodGone(ctx context.Context, id string) error
}

// Steerer never calls Kubernetes.
type Steerer struct {
	fleet.Live
	Store Store
}

// NewPod is a TaskManager's pod that is about to be created.
type NewPod struct {
	Cluster protocol.ClusterRef
	// Name is empty if the apiserver has yet to make one up.
	Name                 string
	Slots                int
	CPURequest, CPULimit scoring.Cores
	Needs                *podfit.Needs
	DryRun               bool
}

// Steer chooses a node for a pod, as an ordering of one slot over the nodes that could run it.
func (s Steerer) Steer(ctx context.Context, pod NewPod) (record.Steering, error) {
	cluster, isNamed, err := s.Store.PeekName(ctx, pod.Cluster)
	if err == nil && !isNamed && !pod.DryRun {
		cluster, err = s.Store.NameCluster(ctx, pod.Cluster, "", s.Now())
	}
	if err != nil {
		return record.Steering{}, err
	}
	current, err := s.Store.Settings(ctx, cluster)
	if err != nil || current.Settings.Mode == settings.Off {
		return record.Steering{}, err
	}
	c := newChoice(capacity.View{Cluster: cluster, Snapshot: s.Snapshot()}, pod)
	decide := func(state record.State, unplaced []record.Steering) (record.Steered, error) {
		c.State, c.Now = state, s.Now()
		c.leaveRoomFor(unplaced)
		return c.decide()
	}
	return s.Store.Steer(ctx, record.Query{Cluster: cluster, Nodes: c.nodes}, s.Now().Add(-longestBinding), pod.DryRun, decide)
}
