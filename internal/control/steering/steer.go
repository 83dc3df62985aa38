// Package steering asks Kubernetes to put new TaskManager pods on good nodes, by preferences that it adds to them.
package steering

import (
	"cmp"
	"context"
	"errors"
	"time"

	core "k8s.io/api/core/v1"

	"slotwise/internal/capacity"
	"slotwise/internal/control/podpatch"
	"slotwise/internal/fleet/podfit"
	"slotwise/internal/quota"
	"slotwise/internal/record"
	"slotwise/internal/settings"
	"slotwise/internal/source/kube"
	"slotwise/internal/store"
	"slotwise/scoring"
)

const (
	// longestBinding is how long a pod with no node counts against the one that was asked for.
	longestBinding = 15 * time.Second
	// longestCreation is the same for a pod that the watch does not show. A quota may have refused it, as that comes after us.
	longestCreation = 2 * time.Second
)

// Store is what steering needs of Postgres.
type Store interface {
	UnplacedSteerings(ctx context.Context, cluster string, since time.Time) ([]record.Steering, error)
	CommitSteering(ctx context.Context, steered record.Steered, read record.State) error
	OpenSteerings(ctx context.Context, since time.Time) ([]record.Steering, error)
	RecordPodPlaced(ctx context.Context, id, pod, node string) error
	RecordPodGone(ctx context.Context, id string) error
}

// Steerer never calls Kubernetes.
type Steerer struct {
	*capacity.Views
	Store Store
	turns quota.Turns
}

// newPod is a TaskManager's pod that is about to be created.
type newPod struct {
	Cluster, Namespace string
	// Name is empty if the apiserver has yet to make one up.
	Name                 string
	Slots                int
	CPURequest, CPULimit scoring.Cores
	Needs                *podfit.Needs
	// Liking scores a node by the pod's own preferences.
	Liking func(*podfit.Offer) int64
	// Weight is what the new preferences may weigh together.
	Weight int32
	DryRun bool
}

// Steer adds preferences to the patch of a TaskManager's pod, if they would help it.
func (s *Steerer) Steer(ctx context.Context, patch *podpatch.Patch, dryRun bool) error {
	pod := patch.Pod
	flink := kube.Describe(pod)
	isTaskManager := flink != nil && flink.IsTyped && !flink.IsJobManager
	// A copy of a steered pod has the annotation, and so has a pod for which a configuration has us called twice.
	if !isTaskManager || pod.Spec.NodeName != "" || pod.Annotations[kube.SteeringAnnotation] != "" {
		return nil
	}
	cpuRequest, cpuLimit := kube.CPUOf(pod)
	steering, err := s.choose(ctx, newPod{
		Cluster: s.Snapshot().ClusterOf(pod.Namespace, flink), Namespace: pod.Namespace, Name: pod.Name,
		Slots: kube.SlotsOf(pod), CPURequest: cpuRequest, CPULimit: cpuLimit,
		Needs: podfit.NeedsOf(pod), Liking: podfit.Liking(nodeTermsOf(pod)), Weight: weightFor(pod), DryRun: dryRun,
	})
	if err == nil && steering.Apply {
		addPreferences(patch, steering, s.hostnameOf)
	}
	return err
}

// hostnameOf is a node's hostname label, which need not be its name.
func (s *Steerer) hostnameOf(name string) string {
	if node := s.Snapshot().Node(name); node != nil && node.Offer != nil {
		return cmp.Or(node.Offer.Label(core.LabelHostname), name)
	}
	return name
}

// choose picks a node for a pod, as an ordering of one slot over the nodes that could run it.
func (s *Steerer) choose(ctx context.Context, pod newPod) (record.Steering, error) {
	view, err := s.Of(s.Snapshot(), pod.Cluster)
	if err != nil || view.Settings().Mode == settings.Off {
		return record.Steering{}, err
	}
	c := newChoice(view, pod)
	endTurn, err := s.turns.Take(ctx, pod.Cluster, 1)
	if err != nil {
		return record.Steering{}, err
	}
	defer endTurn()
	steering, err := s.decideAndCommit(ctx, c)
	for errors.Is(err, store.ErrOvertaken) {
		steering, err = s.decideAndCommit(ctx, c)
	}
	return steering, err
}

func (s *Steerer) decideAndCommit(ctx context.Context, c *choice) (_ record.Steering, err error) {
	c.View, err = s.Read(ctx, c.Snapshot(), record.Query{Cluster: c.pod.Cluster, Nodes: c.nodes})
	if err != nil {
		return record.Steering{}, err
	}
	unplaced, err := s.Store.UnplacedSteerings(ctx, c.pod.Cluster, c.Now().Add(-longestBinding))
	if err != nil {
		return record.Steering{}, err
	}
	c.leaveRoomFor(unplaced)
	steered, err := c.decide()
	if err != nil || c.pod.DryRun {
		return steered.Steering, err
	}
	return steered.Steering, s.Store.CommitSteering(ctx, steered, c.State())
}
