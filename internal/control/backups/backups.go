// Package backups finds the stragglers of batch jobs, has the hook start backups of them on better
// nodes, and keeps the record of each verdict.
package backups

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"slotwise/internal/capacity"
	"slotwise/internal/events"
	"slotwise/internal/fleet"
	"slotwise/internal/protocol"
	"slotwise/internal/record"
	"slotwise/internal/settings"
)

// heardEvery spares a write at each check-in, and is well within the silence that ends a record.
const heardEvery = 15 * time.Second

// Store is what backups need of Postgres.
type Store interface {
	CountTasks(ctx context.Context, cluster string, ended map[string]record.TaskHistory, now time.Time) error
	TaskHistories(ctx context.Context, cluster string, nodes []string) (map[string]record.TaskHistory, error)
	ChangeStragglers(ctx context.Context, cluster string, jobs []string, change func([]record.Straggler) []record.Straggler) error
}

// Director never calls Flink or Kubernetes.
type Director struct {
	*capacity.Views
	Store  Store
	Events *events.Recorder
}

// view is a [capacity.View] with one check-in of the cluster's hook.
type view struct {
	*capacity.View
	// polled is empty unless the cluster's last poll succeeded.
	polled  *fleet.Cluster
	checkIn protocol.CheckIn
	// nodeOf is by TaskManager, and histories are by node.
	nodeOf    map[string]string
	histories map[string]record.TaskHistory
}

// CheckIn takes the batch part of a check-in, and fills in the reply's backup orders. It leaves them
// out if the hook is to leave all backups to Flink. If the hook's token is confined to its cluster,
// so is the effect of the tasks that it reports.
func (d Director) CheckIn(ctx context.Context, checkIn protocol.CheckIn, isConfined bool, reply *protocol.CheckInReply) error {
	v, err := d.look(ctx, reply.Cluster, checkIn)
	if err != nil {
		return err
	}
	countedFor := record.Fleet
	if isConfined {
		countedFor = v.Cluster()
	}
	if err := d.Store.CountTasks(ctx, countedFor, v.endedTasks(), v.Now()); err != nil {
		return err
	}
	var jobs []string
	if v.Settings().Backups && v.Settings().Mode != settings.Off {
		reply.Backups = &protocol.BackupOrders{Judged: []string{}, Start: []protocol.BackupOrder{}}
		jobs = v.polledBatchJobs()
	}
	if len(jobs)+len(v.State().Backups) == 0 {
		return nil
	}
	v.histories, err = d.Store.TaskHistories(ctx, v.Cluster(), slices.Collect(maps.Values(v.nodeOf)))
	if err != nil {
		return err
	}
	var begun []record.Straggler
	err = d.Store.ChangeStragglers(ctx, v.Cluster(), jobs, func(stragglers []record.Straggler) (changed []record.Straggler) {
		for i, before := range stragglers {
			stragglers[i] = v.withReport(before)
			if stragglers[i] != before {
				changed = append(changed, stragglers[i])
			}
			if before.GotTaskManager == "" && stragglers[i].GotTaskManager != "" {
				begun = append(begun, stragglers[i])
			}
		}
		if reply.Backups != nil {
			changed = append(changed, v.judge(stragglers, reply.Backups)...)
		}
		return changed
	})
	if err != nil {
		return err
	}
	for _, straggler := range begun {
		d.Events.Tell(v.Cluster(), "StartedBackup", "Slotwise runs a second attempt of a slow task on "+straggler.GotTaskManager+": "+straggler.Why)
	}
	return nil
}

func (d Director) look(ctx context.Context, cluster string, checkIn protocol.CheckIn) (*view, error) {
	read, err := d.Read(ctx, d.Snapshot(), record.Query{Cluster: cluster})
	if err != nil {
		return nil, err
	}
	v := &view{View: read, checkIn: checkIn, nodeOf: map[string]string{}}
	v.polled = cmp.Or(v.Polled(), &fleet.Cluster{})
	for _, tm := range v.polled.TaskManagers {
		v.nodeOf[tm.ID] = tm.Node
	}
	return v, nil
}

func (v *view) polledBatchJobs() (ids []string) {
	for _, job := range v.checkIn.BatchJobs {
		if _, isPolled := v.polled.Jobs[job.ID]; isPolled {
			ids = append(ids, job.ID)
		}
	}
	return ids
}

// endedTasks is by node.
func (v *view) endedTasks() map[string]record.TaskHistory {
	ended := map[string]record.TaskHistory{}
	for id, node := range v.nodeOf {
		finished, failed := int(v.checkIn.FinishedTasks[id]), int(v.checkIn.FailedTasks[id])
		if node != "" && finished+failed > 0 {
			ended[node] = record.TaskHistory{Finished: ended[node].Finished + finished, Failed: ended[node].Failed + failed}
		}
	}
	return ended
}

// withReport returns a straggler with what the hook says of its backup.
func (v *view) withReport(straggler record.Straggler) record.Straggler {
	i := slices.IndexFunc(v.checkIn.Backups, func(report protocol.BackupReport) bool { return report.ID == straggler.ID })
	switch {
	case !straggler.Backup.IsOpen():
	case i >= 0 && slices.Contains([]string{"running", "won", "lost", "failed", "refused"}, v.checkIn.Backups[i].Stage):
		report := v.checkIn.Backups[i]
		straggler.Backup = record.BackupState(report.Stage)
		straggler.Reason = report.Reason
		straggler.WastedSeconds = float64(report.WastedMillis) / 1000
		straggler.GotTaskManager = report.TaskManager
		straggler.GotNode = cmp.Or(v.nodeOf[report.TaskManager], straggler.GotNode)
		if v.Now().Sub(straggler.HeardAt) > heardEvery {
			straggler.HeardAt = v.Now()
		}
	case !record.IsAlive(straggler.HeardAt, v.Now()):
		straggler.Backup = record.BackupUnheard
		straggler.Reason = "the hook has not spoken of it for a minute"
	}
	return straggler
}
