// Package kube reads nodes, pods and Flink's Services from the Kubernetes API, and their usage from Metrics-Server.
package kube

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"k8s.io/client-go/tools/cache"

	core "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	metrics "k8s.io/metrics/pkg/client/clientset/versioned/typed/metrics/v1beta1"

	"slotwise/internal/fleet"
	"slotwise/internal/poller"
)

// ErrNotConfigured means that client-go's usual rules found no cluster.
var ErrNotConfigured = errors.New("no kubeconfig names a cluster, and this is not a pod")

// Cluster is a connection to one Kubernetes cluster. It only ever lists and watches.
type Cluster struct {
	nodes, pods *mirror
	others      []*mirror
	core        cache.Getter
	metrics     metrics.MetricsV1beta1Interface
	podIndex    *fleet.Pods
	// Only the poll of the pods' usage touches these.
	podUsage   fleet.Report
	podsReadAt time.Time
}

// Connect reads the kubeconfig at path, or follows client-go's usual rules if path is empty. It
// calls no server until Run is called or a source is polled.
func Connect(path string) (*Cluster, error) {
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
	config.AcceptContentTypes = "application/vnd.kubernetes.protobuf,application/json"
	config.QPS = -1 // The poll interval is the rate limit. client-go's own would delay polls.
	coreClient, err := core.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("configuring the Kubernetes client: %w", err)
	}
	metricsClient, err := metrics.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("configuring the Metrics-Server client: %w", err)
	}
	nodes, nodesErr := newNodeMirror(coreClient.RESTClient())
	pods, podsErr := newPodMirror(coreClient.RESTClient())
	if err := errors.Join(nodesErr, podsErr); err != nil {
		return nil, err
	}
	c := &Cluster{nodes: nodes, pods: pods, core: coreClient.RESTClient(), metrics: metricsClient, podIndex: fleet.IndexPods(nil)}
	return c, follow(pods, c.podIndex.Replace)
}

// Run keeps what is watched up to date until the context ends.
func (c *Cluster) Run(ctx context.Context) error {
	var running sync.WaitGroup
	for _, m := range append([]*mirror{c.nodes, c.pods}, c.others...) {
		running.Go(func() { m.informer.RunWithContext(ctx) })
	}
	running.Wait()
	return nil
}

// Sources are four, so that a slow list of pods never holds up the readings of nodes.
func (c *Cluster) Sources() []poller.Source {
	return []poller.Source{
		{ID: fleet.SourceID{Kind: fleet.Kubernetes, Name: "nodes"}, Poll: c.pollNodes},
		{ID: fleet.SourceID{Kind: fleet.Kubernetes, Name: "pods"}, Poll: c.pollPods},
		{ID: fleet.SourceID{Kind: fleet.MetricsServer, Name: "nodes"}, Poll: c.pollNodeUsage},
		{ID: fleet.SourceID{Kind: fleet.MetricsServer, Name: "pods"}, Poll: c.pollPodUsage},
	}
}
