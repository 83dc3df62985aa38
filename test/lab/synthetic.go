package lab

import (
	"context"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"slotwise/test/synthetic"
)

// StartSynthetic starts a made-up fleet, for what no real one on this machine could show.
func (l *Lab) StartSynthetic(size synthetic.Size) (*synthetic.Fleet, error) {
	fleet, err := synthetic.Start(l.Dir, size)
	l.OnClose(fleet.Close)
	return fleet, err
}

// PlayHooks checks in for each of a made-up fleet's clusters once in each interval, until the lab closes.
func (s *Service) PlayHooks(fleet *synthetic.Fleet, interval time.Duration) {
	ctx, cancel := context.WithCancel(context.Background())
	s.lab.OnClose(cancel)
	next := 0
	go wait.NonSlidingUntilWithContext(ctx, func(ctx context.Context) {
		path := "/api/v1/clusters/" + synthetic.ClusterName(next) + "/check-ins"
		_ = s.Call(ctx, http.MethodPost, path, synthetic.CheckIn(next), nil) // Like a real hook, it tries again next time.
		next = (next + 1) % fleet.Clusters
	}, interval/time.Duration(fleet.Clusters))
}
