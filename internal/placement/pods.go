package placement

import (
	"context"
	"time"

	"slotwise/internal/decision"
	"slotwise/internal/fleet"
)

// FollowPods records the nodes that steered pods got, and ends the reservations of those that are gone.
func (s *Service) FollowPods(ctx context.Context) error {
	// A pod may wait this long for a new node.
	const longestWait = 30 * time.Minute
	snapshot, now := s.Snapshot(), s.Now()
	open, err := s.Store.OpenSteerings(ctx, now.Add(-longestWait))
	for _, steering := range open {
		switch pod := snapshot.SteeredPod(steering.ID, podName(steering)); {
		case err != nil:
		case pod != nil && steering.GotNode == "":
			err = s.Store.RecordPodPlaced(ctx, steering.ID, pod.Name, pod.Node)
		case pod == nil && snapshot.Settled() && (steering.GotNode != "" || now.Sub(steering.DecidedAt) > longestBinding):
			err = s.Store.RecordPodGone(ctx, steering.ID)
		}
	}
	return err
}

func podName(steering decision.Steering) fleet.PodName {
	return fleet.PodName{Namespace: steering.Namespace, Name: steering.Pod}
}
