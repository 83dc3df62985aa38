package server_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"slotwise/internal/fleet"
	"slotwise/internal/protocol"
	"slotwise/internal/record"
	"slotwise/slots"
)

// batchRig runs one task on each of three nodes. That on the hot node is ten times as slow.
func batchRig(t *testing.T) *rig {
	r := newRig(t, "busy", "hot", "idle")
	r.read(2, 3.9, 1)
	r.set("", `{"backups":true}`)
	report := &fleet.FlinkReport{Jobs: running("job")}
	stage := fleet.Stage{Job: "job", Vertex: "v", Name: "Search"}
	for i, records := range []float64{1000, 100, 1000} {
		report.TaskManagers = append(report.TaskManagers, taskManagerOn(r.nodes[i], 4, 3))
		task := fleet.Task{Subtask: i, TaskManager: r.nodes[i], Records: records, CountedSeconds: 60, AgeSeconds: 60}
		stage.Tasks = append(stage.Tasks, task)
	}
	report.Figures = map[string]fleet.JobFigures{"job": {At: r.now, Stages: []fleet.Stage{stage}}}
	r.builder.Add(source(fleet.Flink, "prod"), fleet.Report{})
	r.record(source(fleet.Flink, "prod"), fleet.Report{Flink: report})
	return r
}

func (r *rig) reportBatch(report protocol.BatchReport) *protocol.BackupOrders {
	r.t.Helper()
	report.BatchJobs = []protocol.BatchJob{{ID: "job", Stages: []protocol.BatchStage{{Vertex: "v", TakesBackups: true}}}}
	checkIn := protocol.CheckIn{Instance: "jm", BatchReport: report}
	return decode[protocol.CheckInReply](r, r.call(http.MethodPost, "/api/v1/clusters/prod/check-ins", checkIn)).Backups
}

func (r *rig) stragglers() []record.Straggler {
	return get[struct{ Stragglers []record.Straggler }](r, "/api/v1/stragglers").Stragglers
}

func TestABackupIsNamedOnceSteeredAndRecorded(t *testing.T) {
	r := batchRig(t)
	orders := r.reportBatch(protocol.BatchReport{})
	require.Equal(t, []string{"job/v"}, orders.Judged)
	wanted := []protocol.BackupOrder{{ID: r.stragglers()[0].ID, Job: "job", Vertex: "v", Subtask: 1, TaskManager: "idle"}}
	require.Equal(t, wanted, orders.Start)
	require.Equal(t, orders, r.reportBatch(protocol.BatchReport{}), "it is repeated until the hook reports")

	require.Equal(t, "idle", r.order("prod", 1))
	won := protocol.BackupReport{ID: orders.Start[0].ID, Stage: "won", TaskManager: "idle", WastedMillis: 70_000}
	require.Empty(t, r.reportBatch(protocol.BatchReport{Backups: []protocol.BackupReport{won}}).Start)
	records := r.stragglers()
	require.Len(t, records, 1)
	got := records[0]
	require.Equal(t, []any{"hot", record.BackupState("won"), "idle", 70.0}, []any{got.Node, got.Backup, got.GotNode, got.WastedSeconds})
}

func TestANodeOnWhichTasksFailGetsNoBackup(t *testing.T) {
	r := batchRig(t)
	orders := r.reportBatch(protocol.BatchReport{FinishedTasks: map[string]uint32{"busy": 20}, FailedTasks: map[string]uint32{"idle": 20}})
	require.Equal(t, "busy", orders.Start[0].TaskManager)
	require.Equal(t, "busy", r.order("prod", 1), "the ordering follows, although the idle node scores higher")
}

func TestShadowModeRecordsVerdictsAndLeavesBackupsToFlink(t *testing.T) {
	r := batchRig(t)
	r.set("", `{"mode":"shadow"}`)
	require.Equal(t, &protocol.BackupOrders{Judged: []string{}, Start: []protocol.BackupOrder{}}, r.reportBatch(protocol.BatchReport{}))
	require.Equal(t, record.ShadowBackup, r.stragglers()[0].Backup)
	r.set("/clusters/prod", `{"backups":false}`)
	require.Nil(t, r.reportBatch(protocol.BatchReport{}))
}

func TestAStageWithOldFiguresIsLeftToFlink(t *testing.T) {
	r := batchRig(t)
	r.wait(time.Minute)
	require.Empty(t, r.reportBatch(protocol.BatchReport{}).Judged)
}

func TestTheStatusNamesTheFlinkOptionThatBackupsNeed(t *testing.T) {
	r := batchRig(t)
	r.reportBatch(protocol.BatchReport{SpeculationIsOff: true})
	require.Contains(t, r.cluster("prod").WhyNoBackups, "execution.batch.speculative.enabled")
}

func TestSlotsAreWithheldUntilTheDeadlineAndOnlyFromAHookThatCanWait(t *testing.T) {
	r := newRig(t, "cool", "hot")
	r.read(0, 3.9)
	r.set("", `{"gate":"withhold"}`)
	ask := func(waitedMillis *int64) slots.JobOrder {
		request := r.request(6)
		request.Jobs[0].WaitedMillis = waitedMillis
		return r.ask("prod", request).Jobs[0]
	}
	require.Equal(t, slots.JobOrder{ID: "job", Order: []string{"cool", "cool", "cool", "cool"}, Withheld: 2}, ask(new(int64(59_999))))
	require.Len(t, ask(new(int64(60_000))).Order, 6)
	require.Len(t, ask(nil).Order, 6)
}
