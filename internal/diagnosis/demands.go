package diagnosis

import (
	"cmp"
	"math"

	"slotwise/internal/fleet"
	"slotwise/scoring"
)

// startedSeconds is the age from which a subtask's start no longer shows in its figures, or in its pod's reading.
const startedSeconds = 45

// Demand is what the subtasks of one vertex use.
type Demand struct {
	Vertex           string          `json:"vertex" doc:"Its id"`
	CPU              []scoring.Cores `json:"cpu" doc:"By subtask, on a node of usual speed, with its part of the JVM's other threads"`
	RecordsPerSecond []float64       `json:"recordsPerSecond" doc:"By subtask"`
	CPUPerRecord     float64         `json:"cpuSecondsPerRecord,omitempty" doc:"Absent if no records are counted"`
	Inferred         bool            `json:"inferred,omitempty" doc:"A TaskManager's usage was shared out by busy time, for lack of the probe"`
}

// Demands leaves out a vertex unless all of its subtasks have figures. Speeds are as for [Workload.SampleNodes].
func (w *Workload) Demands(job fleet.Job, speeds map[string]float64) (demands []Demand) {
	if !w.IsFresh(job) {
		return nil
	}
	for _, vertex := range job.Figures.Vertices {
		if demand, isKnown := w.demandOf(vertex, speeds); isKnown {
			demands = append(demands, demand)
		}
	}
	return demands
}

func (w *Workload) demandOf(vertex fleet.Vertex, speeds map[string]float64) (demand Demand, isKnown bool) {
	if len(vertex.Subtasks) == 0 || len(vertex.Subtasks) != vertex.Parallelism {
		return demand, false
	}
	demand.Vertex = vertex.ID
	isUsual := func(h *host) bool { return math.Abs(math.Log(cmp.Or(speeds[h.Node], 1))) <= math.Log(EqualSpeeds) }
	var all, onUsualNodes struct{ cpu, records float64 }
	for i, s := range vertex.Subtasks {
		h := w.hostOf(s)
		if s.Index != i || s.AgeSeconds < startedSeconds || h.Usage == nil || h.IsUsageEstimated || !s.IsBusyKnown() {
			return demand, false
		}
		cpu := h.cpuOf(s)
		demand.Inferred = demand.Inferred || s.Thread == nil
		demand.CPU = append(demand.CPU, scoring.Cores(cpu))
		demand.RecordsPerSecond = append(demand.RecordsPerSecond, s.RecordsPerSecond)
		all.cpu += cpu
		all.records += s.RecordsPerSecond
		if isUsual(h) {
			onUsualNodes.cpu += cpu
			onUsualNodes.records += s.RecordsPerSecond
		}
	}
	basis := onUsualNodes
	if basis.records == 0 {
		basis = all
	}
	if basis.records == 0 {
		return demand, true
	}
	demand.CPUPerRecord = basis.cpu / basis.records
	// An older core shows its slowness as more CPU time, and steal does not, so the records say more.
	for i, s := range vertex.Subtasks {
		if !isUsual(w.hostOf(s)) {
			demand.CPU[i] = scoring.Cores(demand.CPUPerRecord * s.RecordsPerSecond)
		}
	}
	return demand, true
}

// cpuOf shares out all of the TaskManager's usage, since garbage collection, compaction and the network work for its subtasks.
func (h *host) cpuOf(s fleet.Subtask) float64 {
	if h.work == 0 {
		return 0
	}
	return h.usage() * workOf(s) / h.work
}

// workOf goes by each subtask's own figures, since the threads of a nearly idle job beside it are not read.
func workOf(s fleet.Subtask) float64 {
	if s.Thread == nil {
		return s.Busy
	}
	return s.Thread.OnCPU
}
