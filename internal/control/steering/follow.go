package steering

import (
	"context"
	"time"

	"slotwise/internal/fleet"
	"slotwise/internal/record"
)

// longestWait is how long a pod may wait for a new node, and still be followed.
const longestWait = 30 * time.Minute

// FollowPods records the nodes that steered pods got, and ends the reservations of those that are gone.
func (s *Steerer) FollowPods(ctx context.Context) error {
	snapshot, now := s.Snapshot(), s.Now()
	open, err := s.Store.OpenSteerings(ctx, now.Add(-longestWait))
	if err != nil {
		return err
	}
	for _, steering := range open {
		pod := steeredPod(snapshot, steering)
		shouldBeThere := steering.GotNode != "" || now.Sub(steering.DecidedAt) > longestBinding
		switch {
		case pod != nil && steering.GotNode == "":
			err = s.Store.RecordPodPlaced(ctx, steering.ID, pod.Name, pod.Node)
		case pod == nil && shouldBeThere && snapshot.Settled():
			err = s.Store.RecordPodGone(ctx, steering.ID)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func steeredPod(snapshot *fleet.Snapshot, steering record.Steering) *fleet.Pod {
	pod := snapshot.SteeredPod(steering.ID, fleet.PodName{Namespace: steering.Namespace, Name: steering.Pod})
	if pod == nil || pod.Namespace != steering.Namespace {
		return nil
	}
	return pod
}
