package kubelab

import (
	"context"
	"errors"
	"fmt"
	"time"

	core "k8s.io/api/core/v1"

	"slotwise/test/lab"
)

// Neighbour is another team's pod.
type Neighbour struct {
	Node string
	// A limit of 0 is none.
	lab.CPU
	// IsNoisy makes it take all the CPU that it can get. Otherwise it sleeps.
	IsNoisy bool
}

// SetNeighbours replaces all earlier ones, and waits until they run.
func (c *Cluster) SetNeighbours(ctx context.Context, neighbours ...Neighbour) error {
	const selector = "app=neighbour"
	err := c.awaitGone(ctx, lab.Namespace, selector)
	for _, neighbour := range neighbours {
		err = errors.Join(err, c.Create(ctx, "namespaces/"+lab.Namespace+"/pods", neighbour.pod()))
	}
	if err != nil {
		return err
	}
	return lab.Await(ctx, time.Minute, func() error {
		pods, err := c.Pods(ctx, lab.Namespace, selector)
		for _, pod := range pods {
			if pod.Status.Phase != core.PodRunning {
				return fmt.Errorf("a neighbour is %s: %s", pod.Status.Phase, pod.Status.Message)
			}
		}
		return err
	})
}

func (n Neighbour) pod() object {
	resources := object{"requests": object{"cpu": n.Request, "memory": "32Mi"}}
	if n.Limit > 0 {
		resources["limits"] = object{"cpu": n.Limit, "memory": "32Mi"}
	}
	container := object{"name": "main", "image": ShellImage, "resources": resources}
	if n.IsNoisy {
		container["command"] = lab.Spin()
	}
	return object{
		"metadata": object{"name": "neighbour-" + n.Node, "labels": object{"app": "neighbour"}},
		"spec":     object{"nodeName": n.Node, "containers": []object{container}},
	}
}
