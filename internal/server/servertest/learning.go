package servertest

import (
	"net/url"
	"slices"
	"time"

	"slotwise/flinkapi"
	"slotwise/internal/fleet"
	"slotwise/internal/status"
	"slotwise/scoring"
)

// Work polls a cluster twice around one reading. Each node's slots are by job id, which is also the name.
func (r *Rig) Work(cores []scoring.Cores, slotsByJob ...map[string]int) {
	report := &fleet.FlinkReport{SlotsByJob: map[string]map[string]int{}}
	for i, held := range slotsByJob {
		tm := TaskManagerOn(r.Nodes[i], 4, 4)
		for id, count := range held {
			tm.FreeSlots -= count
			job := flinkapi.Job{ID: url.QueryEscape(id), Name: id, State: "RUNNING", Tasks: flinkapi.TaskCounts{Running: count}}
			report.Jobs = append(report.Jobs, job)
			if report.SlotsByJob[tm.ID] == nil {
				report.SlotsByJob[tm.ID] = map[string]int{}
			}
			report.SlotsByJob[tm.ID][url.QueryEscape(id)] = count
		}
		report.TaskManagers = append(report.TaskManagers, tm)
	}
	r.Record(Source(fleet.Flink, "prod"), fleet.Report{Flink: report})
	r.Wait(ReadingWindow + time.Second)
	r.Read(cores...)
	r.Record(Source(fleet.Flink, "prod"), fleet.Report{Flink: report})
	r.Learn()
}

func (r *Rig) SlotCPUOf(job string) float64 {
	return float64(Get[status.Preview](r, "/api/v1/clusters/prod/preview?slots=1&job="+url.QueryEscape(job)).SlotCPU)
}

func (r *Rig) NodeStatus(name string) status.NodeStatus {
	nodes := r.NodeStatuses()
	return nodes[slices.IndexFunc(nodes, func(node status.NodeStatus) bool { return node.Name == name })]
}
