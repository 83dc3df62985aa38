package kube

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"slotwise/internal/protocol"
)

// FlinkService is the REST Service of a Flink cluster.
type FlinkService struct {
	Ref protocol.ClusterRef
	// Address has the cluster IP if there is one, and DNSAddress the name that a certificate holds.
	Address, DNSAddress string
	// proxyPath is where the apiserver passes calls on to it, and targetPort is the port of its pods.
	proxyPath  string
	targetPort intstr.IntOrString
	createdAt  time.Time
	// workload is the Service's name, less what says that it is a JobManager's.
	workload string
	selector labels.Set
}

// FlinkServices follows the Services of Flink clusters.
type FlinkServices struct {
	tables []*table[FlinkService]
}

// WatchFlink takes a label selector, and namespaces or none for all. Call it before Run.
func (c *Cluster) WatchFlink(namespaces []string, selector string) (*FlinkServices, error) {
	if _, err := labels.Parse(selector); err != nil {
		return nil, err
	}
	if len(namespaces) == 0 {
		namespaces = []string{core.NamespaceAll}
	}
	services := &FlinkServices{}
	for _, namespace := range slices.Compact(slices.Sorted(slices.Values(namespaces))) {
		found := newTable(c.labelled("services", namespace, selector), &core.Service{}, flinkServiceOf)
		services.tables = append(services.tables, found)
		c.others = append(c.others, found.mirror)
	}
	return services, nil
}

// List has one Service for each cluster, oldest first.
func (f *FlinkServices) List(ctx context.Context) ([]FlinkService, error) {
	var all []FlinkService
	for _, found := range f.tables {
		some, err := found.list(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, slices.DeleteFunc(some, func(service FlinkService) bool { return service.Address == "" })...)
	}
	slices.SortFunc(all, func(a, b FlinkService) int {
		return cmp.Or(a.createdAt.Compare(b.createdAt), cmp.Compare(a.DNSAddress, b.DNSAddress))
	})
	tellApart(all)
	seen := map[protocol.ClusterRef]bool{}
	return slices.DeleteFunc(all, func(service FlinkService) bool {
		isRepeat := seen[service.Ref]
		seen[service.Ref] = true
		return isRepeat
	}), nil
}

// tellApart names clusters after their Services, where those have one label app and select different pods.
func tellApart(services []FlinkService) {
	selectors := map[protocol.ClusterRef]labels.Set{}
	isShared := map[protocol.ClusterRef]bool{}
	for _, service := range services {
		isShared[service.Ref] = isShared[service.Ref] || labels.Conflicts(selectors[service.Ref], service.selector)
		selectors[service.Ref] = service.selector
	}
	for i, service := range services {
		if isShared[service.Ref] {
			services[i].Ref.ClusterID = cmp.Or(service.workload, service.Ref.ClusterID)
		}
	}
}

// restPortOf is the index of that port, or -1.
func restPortOf(service *core.Service) int {
	names := []string{"rest"}
	if !hasFlinksOwnType(service.Labels) {
		// Spotify's, Lyft's and Ververica's operators have the first of these, and Bitnami's chart the second.
		names = append(names, "ui", "http")
	}
	return slices.IndexFunc(service.Spec.Ports, func(port core.ServicePort) bool { return slices.Contains(names, port.Name) })
}

// flinkServiceOf is empty for a cluster's other Services, which have like labels and no REST port.
func flinkServiceOf(service *core.Service) FlinkService {
	ref, isFlink := clusterRefOf(service.ObjectMeta)
	rest := restPortOf(service)
	if !isFlink || rest < 0 || labelledComponent(service.Spec.Selector) == TaskManager {
		return FlinkService{}
	}
	port := fmt.Sprint(service.Spec.Ports[rest].Port)
	dnsName := service.Name + "." + service.Namespace + ".svc"
	found := FlinkService{Ref: ref, DNSAddress: net.JoinHostPort(dnsName, port), createdAt: service.CreationTimestamp.Time}
	found.targetPort = service.Spec.Ports[rest].TargetPort
	found.proxyPath = "/api/v1/namespaces/" + service.Namespace + "/services/" + service.Name + ":" + port + "/proxy"
	found.workload, found.selector = idFrom(strings.TrimSuffix(service.Name, "-rest")), service.Spec.Selector
	found.Address = found.DNSAddress
	if net.ParseIP(service.Spec.ClusterIP) != nil {
		found.Address = net.JoinHostPort(service.Spec.ClusterIP, port)
	}
	return found
}
