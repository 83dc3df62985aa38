// Package kube reads nodes, pods and Flink's Services from the Kubernetes API, and their usage from Metrics-Server.
package kube

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
	metrics "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"slotwise/internal/fleet"
	"slotwise/internal/source"
)

// ErrNotConfigured means that client-go's usual rules found no cluster.
var ErrNotConfigured = errors.New("no kubeconfig names a cluster, and this is not a pod")

// Cluster is a connection to one Kubernetes cluster.
type Cluster struct {
	nodes               *table[fleet.Machine]
	pods                *mirror
	quotas, limitRanges *table[bounds]
	others              []*mirror
	config              *rest.Config
	core, metrics       *rest.RESTClient
	podIndex            *fleet.Pods
	// Only the poll of the pods' usage touches these.
	podUsage   fleet.Report
	podsReadAt time.Time
}

// LoadConfig reads the kubeconfig at path, or follows client-go's usual rules if path is empty.
func LoadConfig(path string) (*rest.Config, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = path
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, nil).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, ErrNotConfigured
	}
	if err != nil {
		return nil, err
	}
	config.UserAgent = "slotwise"
	return config, nil
}

// Connect takes a path as [LoadConfig] does. It calls no server until Run is called or a source is polled.
func Connect(path string) (*Cluster, error) {
	config, err := LoadConfig(path)
	if err != nil {
		return nil, err
	}
	config.AcceptContentTypes = "application/vnd.kubernetes.protobuf,application/json"
	config.QPS = -1 // The poll interval is the rate limit. client-go's own would delay polls.
	coreClient, err := newClient(*config, "/api", core.SchemeGroupVersion, core.AddToScheme)
	if err != nil {
		return nil, fmt.Errorf("configuring the Kubernetes client: %w", err)
	}
	metricsClient, err := newClient(*config, "/apis", metrics.SchemeGroupVersion, metrics.AddToScheme)
	if err != nil {
		return nil, fmt.Errorf("configuring the Metrics-Server client: %w", err)
	}
	c := &Cluster{nodes: newNodeMirror(coreClient), config: config, core: coreClient, metrics: metricsClient, podIndex: fleet.IndexPods(nil)}
	c.pods = newPodMirror(coreClient, c.podIndex)
	c.watchAllowances()
	return c, nil
}

// newClient knows one API group. client-go's typed clients would bring in the types of all.
func newClient(config rest.Config, path string, version schema.GroupVersion, add func(*runtime.Scheme) error) (*rest.RESTClient, error) {
	scheme := runtime.NewScheme()
	if err := add(scheme); err != nil {
		return nil, err
	}
	config.APIPath = path
	config.GroupVersion = &version
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	return rest.RESTClientFor(&config)
}

func (c *Cluster) labelled(resource, namespace, selector string) *cache.ListWatch {
	return cache.NewFilteredListWatchFromClient(c.core, resource, namespace, func(options *meta.ListOptions) { options.LabelSelector = selector })
}

// Core is a client of the core API, for those who change something.
func (c *Cluster) Core() rest.Interface { return c.core }

// Run keeps what is watched up to date until the context ends.
func (c *Cluster) Run(ctx context.Context) error {
	var running sync.WaitGroup
	for _, m := range append([]*mirror{c.nodes.mirror, c.pods}, c.others...) {
		running.Go(func() { m.run(ctx) })
	}
	running.Wait()
	return nil
}

// Sources are four, so that a slow list of pods never holds up the readings of nodes.
func (c *Cluster) Sources() []source.Source {
	return []source.Source{
		{ID: fleet.SourceID{Kind: fleet.Kubernetes, Name: "nodes"}, Poll: c.pollNodes},
		{ID: fleet.SourceID{Kind: fleet.Kubernetes, Name: "pods"}, Poll: c.pollPods},
		{ID: fleet.SourceID{Kind: fleet.MetricsServer, Name: "nodes"}, Poll: c.pollNodeUsage},
		{ID: fleet.SourceID{Kind: fleet.MetricsServer, Name: "pods"}, Poll: c.pollPodUsage},
	}
}
