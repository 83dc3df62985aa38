// Package discovery turns the Flink clusters that Kubernetes shows into sources to poll.
package discovery

import (
	"context"
	"time"

	"slotwise/flinkapi"
	"slotwise/internal/fleet"
	"slotwise/internal/protocol"
	"slotwise/internal/source"
	"slotwise/internal/source/flink"
	"slotwise/internal/source/kube"
)

// Store gives the clusters that were found their names.
type Store interface {
	RecordDiscovered(ctx context.Context, refs []protocol.ClusterRef, now time.Time) (names []string, err error)
}

// New returns the source that finds them. Anyone who can create a Service can be found, so the
// credentials are used only if given, and then only over TLS.
func New(services *kube.FlinkServices, database Store, credentials *flinkapi.Options) source.Source {
	return source.Source{
		ID: fleet.SourceID{Kind: fleet.Discovery, Name: "services"},
		Find: func(ctx context.Context) ([]source.Source, error) {
			found, err := services.List(ctx)
			if err != nil {
				return nil, err
			}
			refs := make([]protocol.ClusterRef, len(found))
			for i, service := range found {
				refs[i] = service.Ref
			}
			names, err := database.RecordDiscovered(ctx, refs, time.Now())
			if err != nil {
				return nil, err
			}
			var sources []source.Source
			for i, service := range found {
				if names[i] == "" {
					continue
				}
				url, options := "http://"+service.Address, flinkapi.Options{}
				if credentials != nil {
					url, options = "https://"+service.DNSAddress, *credentials
				}
				client, err := flinkapi.New(url, options)
				if err != nil {
					return nil, err
				}
				cluster := flink.New(names[i], client)
				cluster.Address = url
				sources = append(sources, cluster)
			}
			return sources, nil
		},
	}
}
