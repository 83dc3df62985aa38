package fleet

import (
	"slices"

	"slotwise/internal/diagnosis"
)

// Diagnose says what holds one of a cluster's jobs back, by its figures and its nodes' readings.
func (s *Snapshot) Diagnose(cluster *Cluster, job Job, f Freshness, hotThreshold float64) diagnosis.Diagnosis {
	nodeOf, nodeCPU := map[string]string{}, map[string]float64{}
	for _, tm := range cluster.TaskManagers {
		if node := s.nodes[tm.Node]; node != nil {
			nodeOf[tm.ID], nodeCPU[tm.Node] = tm.Node, node.CPUShare(f)
		}
	}
	var vertices []diagnosis.Vertex
	if f.Now.Sub(job.Figures.At) <= f.MaxAge {
		vertices = slices.Clone(job.Figures.Vertices)
	}
	for i := range vertices {
		subtasks := slices.Clone(vertices[i].Subtasks)
		for j := range subtasks {
			subtasks[j].Node = nodeOf[subtasks[j].TaskManager]
		}
		vertices[i].Subtasks = subtasks
	}
	return diagnosis.Of(vertices, nodeCPU, hotThreshold)
}
