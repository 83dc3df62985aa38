package status

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"slotwise/internal/identity"
	"slotwise/internal/protocol"
	"slotwise/internal/record"
)

// ClusterNames are those of the clusters that exist, in order: the polled ones, and those whose hooks have called.
func (s *Service) ClusterNames(ctx context.Context) ([]string, error) {
	stored, err := s.Store.StoredClusters(ctx)
	snapshot := s.Snapshot()
	names := configuredClusters(snapshot)
	for _, cluster := range stored {
		if !cluster.IsOnKubernetes || snapshot.NamespaceOf(cluster.Name) != "" {
			names = append(names, cluster.Name)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names))), err
}

// NameFor takes a cluster's name, its id and namespace, or its id alone. It returns what it was given if that stands
// for no known cluster. The only error is for an id that several clusters have.
func (s *Service) NameFor(ctx context.Context, given string) (string, error) {
	snapshot := s.Snapshot()
	names := snapshot.Names
	if names.IsFixed(given) || !protocol.IsClusterName(given) {
		return given, nil
	}
	if ref := names.Ref(given); ref.Namespace != "" && (names.IsFixed(names.Of(ref)) || snapshot.NamespaceOf(given) != "") {
		return names.Of(ref), nil
	}
	// Without Postgres the polled clusters must do, and the route itself reports the error.
	existing := configuredClusters(snapshot)
	_ = s.Try(ctx, func(ctx context.Context) (err error) {
		existing, err = s.ClusterNames(ctx)
		return err
	})
	if slices.Contains(existing, given) {
		return given, nil
	}
	matches := withID(existing, given, names)
	if view, err := s.Of(snapshot, record.Fleet); err == nil && len(matches) == 0 {
		// A cluster that is being deployed anew still has its settings.
		matches = withID(view.Known().Levels(), given, names)
	}
	switch len(matches) {
	case 0:
		return given, nil
	case 1:
		return matches[0], nil
	}
	const named = 5
	return given, fmt.Errorf("%d clusters have the id %s, so name one, such as: %s", len(matches), given, strings.Join(matches[:min(len(matches), named)], ", "))
}

func withID(clusters []string, id string, names identity.Names) []string {
	return slices.DeleteFunc(slices.Sorted(slices.Values(clusters)), func(name string) bool { return names.Ref(name).ClusterID != id })
}
