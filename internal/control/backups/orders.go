package backups

import (
	"slices"

	"github.com/google/uuid"

	"slotwise/internal/control/backups/irlate"
	"slotwise/internal/fleet"
	"slotwise/internal/protocol"
	"slotwise/internal/record"
	"slotwise/internal/settings"
)

// judge fills in the orders, and returns the stragglers that are new or have a new finding.
func (v *view) judge(known []record.Straggler, orders *protocol.BackupOrders) (changed []record.Straggler) {
	cluster := v.describe(known)
	isLeftToFlink := map[string]bool{}
	for _, verdict := range irlate.Judge(cluster) {
		if verdict.Finding == record.NoNode {
			// The cause may be one that no reading shows, such as a bad disk.
			isLeftToFlink[stageKey(verdict.Job, verdict.Vertex)] = true
		}
		straggler := v.stragglerOf(verdict)
		earlier := find(known, verdict.Job, verdict.Vertex, verdict.Subtask, verdict.Attempt)
		if earlier != nil {
			straggler.ID = earlier.ID
		}
		if earlier == nil || earlier.Finding != straggler.Finding || earlier.Backup != straggler.Backup {
			changed = append(changed, straggler)
		}
	}
	if v.Settings().Mode == settings.Shadow {
		return changed
	}
	for _, stage := range cluster.Stages {
		if key := stageKey(stage.Job, stage.Vertex); !isLeftToFlink[key] && !hadItsBackupInVain(stage, known) {
			orders.Judged = append(orders.Judged, key)
		}
	}
	for _, s := range slices.Concat(known, changed) {
		if s.Backup == record.BackupNamed && s.Hook == v.checkIn.Instance {
			orders.Start = append(orders.Start, protocol.BackupOrder{
				ID: s.ID, Job: s.Job, Vertex: s.Vertex, Subtask: s.Subtask, Attempt: s.Attempt, TaskManager: s.Target.TaskManager,
			})
		}
	}
	return changed
}

func stageKey(job, vertex string) string { return job + "/" + vertex }

func (v *view) stragglerOf(verdict record.StragglerVerdict) record.Straggler {
	straggler := record.Straggler{
		ID:               uuid.NewString(),
		Cluster:          v.Cluster(),
		JobName:          v.polled.Jobs[verdict.Job].Name,
		StragglerVerdict: verdict,
		DecidedAt:        v.Now(),
	}
	switch {
	case verdict.Finding != record.BackUp:
		straggler.Backup = record.NoBackup
	case v.Settings().Mode == settings.Shadow:
		straggler.Backup = record.ShadowBackup
	default:
		straggler.Backup = record.BackupNamed
		straggler.Hook = v.checkIn.Instance
		straggler.HeardAt = v.Now()
	}
	return straggler
}

// hadItsBackupInVain reports whether a task still runs after its one backup has ended.
func hadItsBackupInVain(stage fleet.Stage, known []record.Straggler) bool {
	inVain := []record.BackupState{"failed", "refused", record.BackupUnheard}
	return slices.ContainsFunc(stage.Tasks, func(task fleet.Task) bool {
		straggler := find(known, stage.Job, stage.Vertex, task.Subtask, task.Attempt)
		return !task.Finished && straggler != nil && slices.Contains(inVain, straggler.Backup)
	})
}

func find(known []record.Straggler, job, vertex string, subtask, attempt int) *record.Straggler {
	for i, s := range known {
		if s.Subtask == subtask && s.Attempt == attempt && s.Vertex == vertex && s.Job == job {
			return &known[i]
		}
	}
	return nil
}
