package kubelab

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	core "k8s.io/api/core/v1"

	"slotwise/test/lab"
)

const neighbourSelector = "app=neighbour"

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
	err := c.awaitGone(ctx, lab.Namespace, neighbourSelector)
	for _, neighbour := range neighbours {
		err = errors.Join(err, c.Create(ctx, "namespaces/"+lab.Namespace+"/pods", neighbour.pod()))
	}
	if err != nil {
		return err
	}
	return lab.Await(ctx, time.Minute, func() error {
		pods, err := c.Pods(ctx, lab.Namespace, neighbourSelector)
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
		"metadata": object{"generateName": "neighbour-" + n.Node + "-", "labels": object{"app": "neighbour"}},
		"spec":     object{"nodeName": n.Node, "containers": []object{container}},
	}
}

// GuaranteedNeighbourCores is what the Guaranteed neighbours use together during some work.
func (c *Cluster) GuaranteedNeighbourCores(ctx context.Context, work func() error) (float64, error) {
	pods, listErr := c.Pods(ctx, lab.Namespace, neighbourSelector)
	pods = slices.DeleteFunc(pods, func(pod core.Pod) bool { return pod.Status.QOSClass != core.PodQOSGuaranteed })
	began := time.Now()
	before, beforeErr := c.CPUSeconds(pods...)
	workErr := work()
	after, afterErr := c.CPUSeconds(pods...)
	return (after - before) / time.Since(began).Seconds(), errors.Join(listErr, beforeErr, workErr, afterErr)
}

// RunPodThatNeedsLentCPU returns how long a pod takes to run that asks for more than any worker has left, and then deletes it.
func (c *Cluster) RunPodThatNeedsLentCPU(ctx context.Context) (time.Duration, error) {
	const pods, more = "namespaces/" + lab.Namespace + "/pods", 0.02
	left, err := c.mostUnrequested(ctx)
	began := time.Now()
	err = errors.Join(err, c.Create(ctx, pods, object{"metadata": object{"name": "waiting"}, "spec": object{
		"nodeSelector": object{poolKey: workerPool}, "tolerations": []object{{"key": poolKey, "operator": "Exists"}}, "terminationGracePeriodSeconds": 0,
		"containers": []object{{"name": "main", "image": ShellImage, "resources": object{"requests": object{"cpu": fmt.Sprintf("%.3f", left+more)}}}},
	}}))
	if err != nil {
		return 0, err
	}
	err = lab.Await(ctx, 2*time.Minute, func() error {
		var pod core.Pod
		err := c.Call(ctx, http.MethodGet, "/api/v1/"+pods+"/waiting", nil, &pod)
		if err == nil && pod.Status.Phase != core.PodRunning {
			return fmt.Errorf("the waiting pod is %+v", pod.Status)
		}
		return err
	})
	return time.Since(began), errors.Join(err, c.Call(ctx, http.MethodDelete, "/api/v1/"+pods+"/waiting", nil, nil))
}

func (c *Cluster) mostUnrequested(ctx context.Context) (most float64, _ error) {
	var all core.PodList
	err := c.Call(ctx, http.MethodGet, "/api/v1/pods", nil, &all)
	for _, worker := range c.Workers {
		left := worker.Cores
		for _, pod := range all.Items {
			if pod.Spec.NodeName == worker.Name {
				left -= pod.Spec.Containers[0].Resources.Requests.Cpu().AsApproximateFloat64()
			}
		}
		most = max(most, left)
	}
	return most, err
}
