package capacity

import (
	"slices"

	"slotwise/internal/record"
	"slotwise/slots"
)

// narrowToMove sends the spare slots of a job that is being moved to the destination that was weighed.
func narrowToMove(inputs *slots.Request, move *record.Move) {
	if move == nil || move.State != record.MovePreparing || !isOnlyFor(inputs, move.Job) {
		return
	}
	planned := map[string]int{}
	for _, destination := range move.To {
		planned[destination.TaskManager] += destination.Slots
	}
	narrow(inputs, planned)
}

// narrowToBackups sends a job's new slots where its backups are to run. Flink does not say which
// slots are for backups, so a request for more than those is planned as usual.
func narrowToBackups(inputs *slots.Request, open []record.Straggler) {
	planned := map[string]int{}
	for _, straggler := range open {
		needsSlot := straggler.GotTaskManager == "" && !straggler.Target.IsIdleSlot
		if needsSlot && isOnlyFor(inputs, straggler.Job) {
			planned[straggler.Target.TaskManager]++
		}
	}
	if len(planned) > 0 {
		narrow(inputs, planned)
	}
}

func isOnlyFor(inputs *slots.Request, jobID string) bool {
	return len(inputs.Jobs) == 1 && inputs.Jobs[0].ID == jobID
}

// narrow hides all but the planned slots from a request of one job, if those are enough for it.
func narrow(inputs *slots.Request, planned map[string]int) {
	narrowed := slices.Clone(inputs.TaskManagers)
	room := 0
	for i := range narrowed {
		tm := &narrowed[i]
		hidden := max(0, tm.FreeSlots-planned[tm.ID])
		tm.Slots -= hidden
		tm.FreeSlots -= hidden
		if !tm.Blocked {
			room += tm.FreeSlots
		}
	}
	if room >= inputs.Jobs[0].Slots {
		inputs.TaskManagers = narrowed
	}
}
