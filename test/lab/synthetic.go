package lab

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"slotwise/test/synthetic"
)

// StartSynthetic starts a made-up fleet, for what no real one on this machine could show.
func (l *Lab) StartSynthetic(size synthetic.Size) (*synthetic.Fleet, error) {
	fleet, err := synthetic.Start(l.Dir, size)
	l.onClose(fleet.Close)
	return fleet, err
}

// PlayHooks checks in for each of a made-up fleet's clusters once in each interval, until the lab closes.
func (s *Service) PlayHooks(fleet *synthetic.Fleet, interval time.Duration) {
	ctx, cancel := context.WithCancel(context.Background())
	s.lab.onClose(cancel)
	go func() {
		for i, ticks := 0, time.Tick(interval/time.Duration(fleet.Clusters)); ctx.Err() == nil; i = (i + 1) % fleet.Clusters {
			// A hook, too, just tries again.
			_ = s.Call(ctx, http.MethodPost, fmt.Sprintf("/api/v1/clusters/%s/check-ins", synthetic.ClusterName(i)), synthetic.CheckIn(i), nil)
			<-ticks
		}
	}()
}
