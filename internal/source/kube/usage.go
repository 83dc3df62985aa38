package kube

import (
	"context"
	"time"

	core "k8s.io/api/core/v1"
	metrics "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"slotwise/internal/fleet"
	"slotwise/internal/fleet/quantity"
	"slotwise/scoring"
)

// pollNodeUsage lists in one call, as Metrics-Server ignores paging and refuses watches.
func (c *Cluster) pollNodeUsage(ctx context.Context) (fleet.Report, error) {
	readings := map[string]scoring.Reading{}
	err := forEachItem(ctx, c.metrics.Get().Resource("nodes"), func(node *metrics.NodeMetrics) {
		var reading scoring.Reading
		// No running node uses nothing at all.
		if usage := resourcesOf(node.Usage); hasCPUAndMemory(node.Usage) && usage != (scoring.Resources{}) {
			reading = scoring.Reading{Usage: usage, At: node.Timestamp.Time, Window: node.Window.Duration}
		}
		readings[node.Name] = reading
	})
	return fleet.Report{Readings: readings}, err
}

// maxPodsRead is where the usage of all pods gets too costly, for Metrics-Server too. Beyond it,
// a TaskManager's pod is read only if it has Flink's own label, and no more often than
// Metrics-Server usually has news.
const maxPodsRead, usualResolution = 10_000, 15 * time.Second

func (c *Cluster) pollPodUsage(ctx context.Context) (fleet.Report, error) {
	request := c.metrics.Get().Resource("pods")
	if !c.pods.hasSynced.Load() || c.podIndex.Names() > maxPodsRead {
		if time.Since(c.podsReadAt) < usualResolution && c.pods.hasSynced.Load() {
			return c.podUsage, nil
		}
		request.Param("labelSelector", "component=taskmanager")
	}
	readings := make(map[fleet.PodName]*scoring.Reading, len(c.podUsage.PodReadings))
	containers := map[fleet.PodName]map[string]scoring.Cores{}
	err := forEachItem(ctx, request, func(pod *metrics.PodMetrics) {
		name := fleet.PodName{Namespace: pod.Namespace, Name: pod.Name}
		readings[name] = new(podReading(pod))
		if len(pod.Containers) > 1 && c.podIndex.Named(name).IsTaskManager() {
			containers[name] = map[string]scoring.Cores{}
			for _, container := range pod.Containers {
				containers[name][container.Name] = resourcesOf(container.Usage).CPU
			}
		}
	})
	if err != nil {
		return fleet.Report{}, err
	}
	c.podUsage = fleet.Report{PodReadings: readings, ContainerCPU: containers}
	c.podsReadAt = time.Now()
	return c.podUsage, nil
}

// podReading is empty unless every container has a usage. After a container restarts, the pod is
// listed with no containers, and a plain sum would read that as idle.
func podReading(pod *metrics.PodMetrics) scoring.Reading {
	if len(pod.Containers) == 0 {
		return scoring.Reading{}
	}
	reading := scoring.Reading{At: pod.Timestamp.Time, Window: pod.Window.Duration}
	for _, container := range pod.Containers {
		usage := resourcesOf(container.Usage)
		if !hasCPUAndMemory(container.Usage) || usage.CPU < 0 || usage.Memory < 0 {
			return scoring.Reading{}
		}
		reading.Usage.CPU += usage.CPU
		reading.Usage.Memory += usage.Memory
	}
	return reading
}

func hasCPUAndMemory(usage core.ResourceList) bool {
	_, hasCPU := usage[core.ResourceCPU]
	_, hasMemory := usage[core.ResourceMemory]
	return hasCPU && hasMemory
}

func resourcesOf(list core.ResourceList) scoring.Resources {
	return scoring.Resources{CPU: quantity.Cores(*list.Cpu()), Memory: quantity.Bytes(*list.Memory())}
}
