// Package discovery turns the Flink clusters that Kubernetes shows into sources to poll.
package discovery

import (
	"cmp"
	"context"
	"time"

	"slotwise/flinkapi"
	"slotwise/internal/fleet"
	"slotwise/internal/identity"
	"slotwise/internal/source"
	"slotwise/internal/source/flink"
	"slotwise/internal/source/kube"
)

// Route says how a Service is reached.
type Route func(kube.FlinkService) (url string, options flinkapi.Options)

// Direct is for a process inside Kubernetes. Anyone who can create a Service can be found, so the
// credentials are used only if given, and then only over TLS.
func Direct(credentials *flinkapi.Options) Route {
	return func(service kube.FlinkService) (string, flinkapi.Options) {
		if credentials == nil {
			return "http://" + service.Address, flinkapi.Options{}
		}
		return "https://" + service.DNSAddress, *credentials
	}
}

// ThroughAPIServer works from wherever the kubeconfig does.
func ThroughAPIServer(cluster *kube.Cluster) (Route, error) {
	outside, err := cluster.FromOutside()
	return func(service kube.FlinkService) (string, flinkapi.Options) {
		return "http://" + service.DNSAddress, flinkapi.Options{Transport: outside.TransportTo(service)}
	}, err
}

// New returns the source that finds the clusters, oldest first, as far as the roster has room.
func New(services *kube.FlinkServices, names identity.Names, roster *identity.Roster, route Route) source.Source {
	var groups map[string]*flinkapi.Group
	return source.Source{
		ID: fleet.SourceID{Kind: fleet.Discovery, Name: "services"},
		Find: func(ctx context.Context) (sources []source.Source, _ error) {
			found, err := services.List(ctx)
			if err != nil {
				return nil, err
			}
			groups = groupsFor(found, groups)
			for _, service := range found {
				name := names.Of(service.Ref)
				if roster.Admit(service.Ref.Namespace, name, time.Now()) != nil {
					continue
				}
				url, options := route(service)
				options.Group = groups[service.Ref.Namespace]
				client, err := flinkapi.New(url, options)
				if err != nil {
					return nil, err
				}
				cluster := flink.New(name, client)
				cluster.Address = url
				sources = append(sources, cluster)
			}
			return sources, nil
		},
	}
}

// groupsFor has a group for each namespace, so that its replies hold up no other's. It keeps those that are in use.
func groupsFor(found []kube.FlinkService, before map[string]*flinkapi.Group) map[string]*flinkapi.Group {
	groups := map[string]*flinkapi.Group{}
	for _, service := range found {
		namespace := service.Ref.Namespace
		groups[namespace] = cmp.Or(groups[namespace], before[namespace], flinkapi.NewGroup())
	}
	return groups
}
