package servertest

import (
	"net/http"
	"testing"

	"slotwise/internal/fleet"
	"slotwise/internal/protocol"
	"slotwise/internal/record"
)

// BatchRig runs one task on each of three nodes. That on the hot node is ten times as slow.
func BatchRig(t *testing.T) *Rig {
	r := NewRig(t, "busy", "hot", "idle")
	r.Read(2, 3.9, 1)
	r.Set("", `{"backups":true}`)
	report := &fleet.FlinkReport{Jobs: Running("job")}
	stage := fleet.Stage{Job: "job", Vertex: "v", Name: "Search"}
	for i, records := range []float64{1000, 100, 1000} {
		report.TaskManagers = append(report.TaskManagers, TaskManagerOn(r.Nodes[i], 4, 3))
		task := fleet.Task{Subtask: i, TaskManager: r.Nodes[i], Records: records, CountedSeconds: 60, AgeSeconds: 60}
		stage.Tasks = append(stage.Tasks, task)
	}
	report.Figures = map[string]fleet.JobFigures{"job": {At: r.Now, Stages: []fleet.Stage{stage}}}
	r.Builder.Add(Source(fleet.Flink, "prod"), fleet.Report{})
	r.Record(Source(fleet.Flink, "prod"), fleet.Report{Flink: report})
	return r
}

func (r *Rig) ReportBatch(report protocol.BatchReport) *protocol.BackupOrders {
	r.T.Helper()
	report.BatchJobs = []protocol.BatchJob{{ID: "job", Stages: []protocol.BatchStage{{Vertex: "v", TakesBackups: true}}}}
	checkIn := protocol.CheckIn{Instance: "jm", BatchReport: report}
	return Decode[protocol.CheckInReply](r, r.Call(http.MethodPost, "/api/v1/clusters/prod/check-ins", checkIn)).Backups
}

func (r *Rig) Stragglers() []record.Straggler {
	return Get[struct{ Stragglers []record.Straggler }](r, "/api/v1/stragglers").Stragglers
}
