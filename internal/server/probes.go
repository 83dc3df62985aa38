package server

import (
	"context"
	"time"

	"github.com/danielgtaylor/huma/v2"
)

const probeTimeout = 2 * time.Second

type health struct {
	Status string `json:"status"`
}

func (s *server) addProbes() {
	get(s, "/healthz", "get-liveness", "Succeeds while the process serves",
		func(context.Context, *struct{}) (health, error) { return health{"ok"}, nil })
	// A failing source leaves the service ready: it then declines, which the hook needs to hear.
	get(s, "/readyz", "get-readiness", "Succeeds if Postgres answers and each source has been tried",
		func(ctx context.Context, _ *struct{}) (health, error) {
			if !s.Status.Snapshot().Settled() {
				return health{}, huma.Error503ServiceUnavailable("the first poll of a source has not ended")
			}
			ctx, cancel := context.WithTimeout(ctx, probeTimeout)
			defer cancel()
			return health{"ok"}, s.Store.Ping(ctx)
		})
}
