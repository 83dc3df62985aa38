// Package kubelab runs a whole Kubernetes on one machine, with real kubelets, and a Flink job that reads from Kafka on it.
// None of it has a link to the machine's network. It needs root, Debian and version 1 of cgroups.
package kubelab

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	core "k8s.io/api/core/v1"

	"slotwise/test/lab"
)

type object = map[string]any

// Cluster has the node System, which may use the whole machine, and workers, whose taint keeps all but chosen pods away.
type Cluster struct {
	*lab.Kubernetes
	Lab     *lab.Lab
	Workers []*Node

	cgroups cgroups
	kafka   *kafka
	// IsRegistryDown makes each pull fail.
	IsRegistryDown atomic.Bool
}

// Start makes a worker of each size, in cores, and returns once pods can run. The images of these Flink releases are in its registry.
func Start(ctx context.Context, flinkVersions []string, workerCores ...float64) (_ *Cluster, err error) {
	c := &Cluster{}
	c.Lab, err = lab.New()
	if err != nil {
		return nil, err
	}
	c.Lab.MetricResolution = 15 * time.Second
	if err := c.start(ctx, flinkVersions, workerCores); err != nil {
		err = fmt.Errorf("%w\n%s", err, c.Lab.LogEnds())
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context, flinkVersions []string, workerCores []float64) (err error) {
	c.cgroups, err = newCgroups(c.Lab)
	if err != nil {
		return err
	}
	nodes, err := c.planNodes(workerCores)
	if err != nil {
		return err
	}
	c.Workers = nodes[1:]
	if err := c.connect(ctx, nodes); err != nil {
		return err
	}
	c.Kubernetes, err = c.Lab.StartControlPlaneForKubelets(ctx, net.ParseIP(controlIP), serviceRange)
	if err != nil {
		return err
	}
	if err := errors.Join(c.serveDNS(), c.serveRegistry(), c.pushImages(ctx, flinkVersions)); err != nil {
		return err
	}
	for _, node := range nodes {
		if err := c.startNode(node); err != nil {
			return err
		}
	}
	c.kafka, err = startKafka(ctx, c.Lab)
	if err != nil {
		return err
	}
	return lab.Await(ctx, 2*time.Minute, func() error { return c.checkReady(ctx, len(nodes)) })
}

func (c *Cluster) checkReady(ctx context.Context, count int) error {
	var list core.NodeList
	err := c.Call(ctx, http.MethodGet, "/api/v1/nodes", nil, &list)
	ready := slices.DeleteFunc(list.Items, func(node core.Node) bool {
		return slices.ContainsFunc(node.Spec.Taints, func(taint core.Taint) bool { return taint.Key == core.TaintNodeNotReady })
	})
	if err == nil && len(ready) < count {
		return fmt.Errorf("%d of %d nodes are ready", len(ready), count)
	}
	return err
}

// Close ends all processes, and removes the namespaces, the cgroups and the files.
func (c *Cluster) Close() { c.Lab.Close() }

// Run runs a program where it can reach the cluster. Its error has the output.
func (c *Cluster) Run(ctx context.Context, environment []string, program string, arguments ...string) (string, error) {
	output, err := c.Lab.Output(ctx, environment, program, arguments...)
	if err != nil {
		err = fmt.Errorf("%s %s: %w:\n%s", program, strings.Join(arguments, " "), err, output)
	}
	return output, err
}

// Kubectl runs kubectl as the administrator.
func (c *Cluster) Kubectl(ctx context.Context, arguments ...string) (string, error) {
	cache := []string{"KUBECACHEDIR=" + filepath.Join(c.Lab.Dir, "kubectl")}
	return c.Run(ctx, cache, "kubectl", append(c.AdminFlags(), arguments...)...)
}

// Create takes the path of a collection, below /api/v1.
func (c *Cluster) Create(ctx context.Context, collection string, item any) error {
	return c.Call(ctx, http.MethodPost, "/api/v1/"+collection, item, nil)
}

// Pods are those of a namespace that match a label selector.
func (c *Cluster) Pods(ctx context.Context, namespace, selector string) ([]core.Pod, error) {
	var list core.PodList
	err := c.Call(ctx, http.MethodGet, "/api/v1/namespaces/"+namespace+"/pods?labelSelector="+url.QueryEscape(selector), nil, &list)
	return list.Items, err
}

// URLOf is that of a port of a Service.
func (c *Cluster) URLOf(ctx context.Context, namespace, name string, port int) (string, error) {
	var service core.Service
	err := c.Call(ctx, http.MethodGet, "/api/v1/namespaces/"+namespace+"/services/"+name, nil, &service)
	return fmt.Sprintf("http://%s:%d", service.Spec.ClusterIP, port), err
}

// Describe helps to find the cause of a failure: it has the pods, the warnings, and the end of each container's log.
func (c *Cluster) Describe(ctx context.Context) string {
	pods, _ := c.Kubectl(ctx, "get", "pods,persistentvolumeclaims", "--all-namespaces", "--output=wide")
	warnings, _ := c.Kubectl(ctx, "events", "--all-namespaces", "--types=Warning")
	described := pods + warnings
	paths, _ := filepath.Glob(filepath.Join(c.Lab.Dir, "nodes/*/log/pods/*/*/*.log"))
	for _, path := range paths {
		if log, _ := os.ReadFile(path); len(log) > 0 {
			described += fmt.Sprintf("the end of %s:\n%s\n", path, log[max(0, len(log)-2000):])
		}
	}
	return described
}

// newSharedDir is for a hostPath volume that any user may write to, on any node.
func (c *Cluster) newSharedDir(name string) (string, error) {
	dir, err := os.MkdirTemp(c.Lab.Dir, name+"-")
	return dir, errors.Join(err, os.Chmod(dir, 0o777))
}
