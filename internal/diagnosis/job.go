package diagnosis

import (
	"slices"

	"slotwise/internal/fleet"
)

// Nodes is what a diagnosis needs to know of the fleet. A capacity.View has it.
type Nodes interface {
	Freshness() fleet.Freshness
	CPUShare(node string) float64
	IsHot(node string) bool
}

// OfJob says what holds one of a cluster's jobs back, by its figures and its nodes' readings.
func OfJob(cluster *fleet.Cluster, job fleet.Job, nodes Nodes) Diagnosis {
	if fresh := nodes.Freshness(); fresh.Now.Sub(job.Figures.At) > fresh.MaxAge {
		return Of(nil, nodes)
	}
	nodeOf := map[string]string{}
	for _, tm := range cluster.TaskManagers {
		nodeOf[tm.ID] = tm.Node
	}
	vertices := slices.Clone(job.Figures.Vertices)
	for i := range vertices {
		subtasks := slices.Clone(vertices[i].Subtasks)
		for j := range subtasks {
			subtasks[j].Node = nodeOf[subtasks[j].TaskManager]
		}
		vertices[i].Subtasks = subtasks
	}
	return Of(vertices, nodes)
}
