package kube

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/cache"

	"slotwise/internal/protocol"
)

// SteeringAnnotation holds the id of the steering that changed a pod.
const SteeringAnnotation = "slotwise/steering"

// The labels that Flink and its operator put on their pods and Services.
const (
	typeLabel, clusterLabel = "type", "app"
	native, standalone      = "flink-native-kubernetes", "flink-standalone-kubernetes"
)

// TaskManagerHome returns the cluster of a pod that is a Flink TaskManager.
func TaskManagerHome(pod *core.Pod) (home protocol.ClusterRef, isTaskManager bool) {
	home, isFlink := homeOf(pod.ObjectMeta)
	return home, isFlink && pod.Labels["component"] == "taskmanager"
}

func homeOf(object meta.ObjectMeta) (home protocol.ClusterRef, isFlink bool) {
	home = protocol.ClusterRef{Namespace: object.Namespace, ClusterID: object.Labels[clusterLabel]}
	kind := object.Labels[typeLabel]
	return home, (kind == native || kind == standalone) && protocol.IsClusterName(home.ClusterID) && protocol.IsClusterName(home.ClusterID+"."+home.Namespace)
}

var slotsOption = regexp.MustCompile(`taskmanager\.numberOfTaskSlots\W{1,4}([1-9]\d{0,3})\b`)

// SlotsOf reads a TaskManager's slots from its pod's command and environment. Flink's default is 1.
func SlotsOf(pod *core.Pod) int {
	container := mainContainer(pod)
	words := slices.Concat(container.Command, container.Args)
	for _, variable := range container.Env {
		words = append(words, variable.Value)
	}
	if match := slotsOption.FindStringSubmatch(strings.Join(words, " ")); match != nil {
		slots, _ := strconv.Atoi(match[1])
		return slots
	}
	return 1
}

// FlinkService is the REST Service of a Flink cluster.
type FlinkService struct {
	Home protocol.ClusterRef
	// Address has the cluster IP if there is one, and DNSAddress the name that a certificate holds.
	Address, DNSAddress string
	createdAt           time.Time
}

// FlinkServices follows the Services of Flink clusters.
type FlinkServices struct {
	mirrors []*mirror
}

// WatchFlink takes a label selector, and namespaces or none for all. Call it before Run.
func (c *Cluster) WatchFlink(namespaces []string, selector string) (*FlinkServices, error) {
	if _, err := labels.Parse(selector); err != nil {
		return nil, err
	}
	selector = strings.TrimSuffix(fmt.Sprintf("%s in (%s,%s),%s", typeLabel, native, standalone, strings.TrimSpace(selector)), ",")
	if len(namespaces) == 0 {
		namespaces = []string{core.NamespaceAll}
	}
	services := &FlinkServices{}
	for _, namespace := range slices.Compact(slices.Sorted(slices.Values(namespaces))) {
		source := cache.NewFilteredListWatchFromClient(c.core, "services", namespace, func(options *meta.ListOptions) { options.LabelSelector = selector })
		m, err := newMirror(source, &core.Service{}, flinkServiceOf)
		if err != nil {
			return nil, err
		}
		services.mirrors, c.others = append(services.mirrors, m), append(c.others, m)
	}
	return services, nil
}

// List has one Service for each cluster, oldest first.
func (f *FlinkServices) List(ctx context.Context) ([]FlinkService, error) {
	var all []FlinkService
	for _, m := range f.mirrors {
		some, err := values[FlinkService](ctx, m)
		if err != nil {
			return nil, err
		}
		all = append(all, some...)
	}
	slices.SortFunc(all, func(a, b FlinkService) int {
		return cmp.Or(a.createdAt.Compare(b.createdAt), cmp.Compare(a.DNSAddress, b.DNSAddress))
	})
	seen := map[protocol.ClusterRef]bool{{}: true}
	return slices.DeleteFunc(all, func(service FlinkService) bool {
		isRepeat := seen[service.Home]
		seen[service.Home] = true
		return isRepeat
	}), nil
}

// flinkServiceOf is empty for a cluster's other Service, which has the same labels and no REST port.
func flinkServiceOf(service *core.Service) FlinkService {
	home, isFlink := homeOf(service.ObjectMeta)
	rest := slices.IndexFunc(service.Spec.Ports, func(port core.ServicePort) bool { return port.Name == "rest" })
	if !isFlink || rest < 0 {
		return FlinkService{}
	}
	port := fmt.Sprint(service.Spec.Ports[rest].Port)
	found := FlinkService{Home: home, DNSAddress: net.JoinHostPort(service.Name+"."+service.Namespace+".svc", port), createdAt: service.CreationTimestamp.Time}
	if found.Address = found.DNSAddress; net.ParseIP(service.Spec.ClusterIP) != nil {
		found.Address = net.JoinHostPort(service.Spec.ClusterIP, port)
	}
	return found
}
