// Package backups sets a hook's batch jobs against the fleet's snapshot, has IR-LATE judge them,
// and keeps the record of each verdict.
package backups

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"slotwise/internal/decision"
	"slotwise/internal/fleet"
	"slotwise/internal/irlate"
	"slotwise/internal/placement"
	"slotwise/internal/settings"
	"slotwise/internal/store"
)

// heardEvery spares a write at each check-in, and is well within the silence that ends a record.
const heardEvery = 15 * time.Second

// round is one check-in of one cluster.
type round struct {
	decision.State
	name     string
	snapshot *fleet.Snapshot
	// cluster is empty unless its last poll succeeded.
	cluster *fleet.Cluster
	checkIn decision.CheckIn
	now     time.Time
	// nodeOf is by TaskManager.
	nodeOf    map[string]string
	histories map[string]irlate.History
}

// Direct takes the batch part of a check-in. It returns nil if the hook is to leave all to Flink.
func Direct(ctx context.Context, service *placement.Service, name string, checkIn decision.CheckIn) (orders *decision.BackupOrders, err error) {
	r := round{name: name, snapshot: service.Snapshot(), checkIn: checkIn, now: service.Now(), nodeOf: map[string]string{}}
	if r.State, err = service.Store.State(ctx, store.Question{Cluster: name, SkipMemory: true}); err != nil {
		return nil, err
	}
	if r.cluster = cmp.Or(r.snapshot.Clusters[name], &fleet.Cluster{}); r.Settings.Backups && r.Settings.Mode != settings.Off {
		orders = &decision.BackupOrders{Judged: []string{}, Start: []decision.BackupOrder{}}
	}
	var nodes, jobs []string
	for _, tm := range r.cluster.TaskManagers {
		r.nodeOf[tm.ID], nodes = tm.Node, append(nodes, tm.Node)
	}
	if err := service.Store.CountTasks(ctx, r.endedTasks(), r.now); err != nil {
		return nil, err
	}
	for _, job := range checkIn.BatchJobs {
		if _, isPolled := r.cluster.Jobs[job.ID]; isPolled && orders != nil {
			jobs = append(jobs, job.ID)
		}
	}
	if len(jobs)+len(r.Backups) == 0 {
		return orders, nil
	}
	if r.histories, err = service.Store.TaskHistories(ctx, nodes); err != nil {
		return nil, err
	}
	return orders, service.Store.ChangeStragglers(ctx, name, jobs, func(records []decision.Straggler) (changed []decision.Straggler) {
		for i, before := range records {
			if records[i] = r.hear(before); records[i] != before {
				changed = append(changed, records[i])
			}
		}
		if orders != nil {
			changed = append(changed, r.judge(records, orders)...)
		}
		return changed
	})
}

func (r *round) endedTasks() map[string]irlate.History {
	ended := map[string]irlate.History{}
	for id, node := range r.nodeOf {
		if finished, failed := r.checkIn.FinishedTasks[id], r.checkIn.FailedTasks[id]; node != "" && max(finished, failed) > 0 {
			ended[node] = irlate.History{Finished: ended[node].Finished + int(finished), Failed: ended[node].Failed + int(failed)}
		}
	}
	return ended
}

// hear returns a record with what the hook says of its backup.
func (r *round) hear(record decision.Straggler) decision.Straggler {
	i := slices.IndexFunc(r.checkIn.Backups, func(report decision.BackupReport) bool { return report.ID == record.ID })
	switch {
	case !record.Backup.IsOpen():
	case i >= 0 && slices.Contains([]string{"running", "won", "lost", "failed", "refused"}, r.checkIn.Backups[i].Stage):
		report := r.checkIn.Backups[i]
		record.Backup, record.Reason, record.WastedSeconds = decision.BackupState(report.Stage), report.Reason, float64(report.WastedMillis)/1000
		record.GotTaskManager, record.GotNode = report.TaskManager, cmp.Or(r.nodeOf[report.TaskManager], record.GotNode)
		if r.now.Sub(record.HeardAt) > heardEvery {
			record.HeardAt = r.now
		}
	case !decision.IsAlive(record.HeardAt, r.now):
		record.Backup, record.Reason = decision.BackupUnheard, "the hook has not spoken of it for a minute"
	}
	return record
}

// judge fills in the orders, and returns the records that are new or have a new finding.
func (r *round) judge(records []decision.Straggler, orders *decision.BackupOrders) (changed []decision.Straggler) {
	c := r.describe(records)
	leftToFlink := map[string]bool{}
	for _, verdict := range irlate.Judge(c) {
		record := decision.Straggler{ID: uuid.NewString(), Cluster: r.name, JobName: r.cluster.Jobs[verdict.Job].Name, Verdict: verdict, DecidedAt: r.now, Backup: decision.NoBackup}
		switch {
		case verdict.Finding == irlate.NoNode:
			// The cause may be one that no reading shows, such as a bad disk.
			leftToFlink[verdict.Job+"/"+verdict.Vertex] = true
		case verdict.Finding == irlate.BackUp && r.Settings.Mode == settings.Shadow:
			record.Backup = decision.ShadowBackup
		case verdict.Finding == irlate.BackUp:
			record.Backup, record.Hook, record.HeardAt = decision.BackupNamed, r.checkIn.Instance, r.now
		}
		if earlier := find(records, verdict.Job, verdict.Vertex, verdict.Subtask, verdict.Attempt); earlier != nil {
			if record.ID = earlier.ID; earlier.Finding == record.Finding && earlier.Backup == record.Backup {
				continue
			}
		}
		changed = append(changed, record)
	}
	if r.Settings.Mode == settings.Shadow {
		return changed
	}
	for _, stage := range c.Stages {
		if key := stage.Job + "/" + stage.Vertex; !leftToFlink[key] && !hadItsBackupInVain(stage, records) {
			orders.Judged = append(orders.Judged, key)
		}
	}
	for _, record := range slices.Concat(records, changed) {
		if record.Backup == decision.BackupNamed && record.Hook == r.checkIn.Instance {
			orders.Start = append(orders.Start, decision.BackupOrder{
				ID: record.ID, Job: record.Job, Vertex: record.Vertex, Subtask: record.Subtask, Attempt: record.Attempt, TaskManager: record.Target.TaskManager,
			})
		}
	}
	return changed
}

// hadItsBackupInVain reports whether a task still runs after its one backup has ended.
func hadItsBackupInVain(stage irlate.Stage, records []decision.Straggler) bool {
	return slices.ContainsFunc(stage.Tasks, func(task irlate.Task) bool {
		record := find(records, stage.Job, stage.Vertex, task.Subtask, task.Attempt)
		return !task.Finished && record != nil && slices.Contains([]decision.BackupState{"failed", "refused", decision.BackupUnheard}, record.Backup)
	})
}

func find(records []decision.Straggler, job, vertex string, subtask, attempt int) *decision.Straggler {
	for i, record := range records {
		if record.Subtask == subtask && record.Attempt == attempt && record.Vertex == vertex && record.Job == job {
			return &records[i]
		}
	}
	return nil
}
