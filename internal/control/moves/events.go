package moves

import (
	"cmp"
	"fmt"
	"strings"

	"slotwise/internal/record"
)

var eventReasons = map[record.MoveState]string{
	record.MoveSucceeded: "MoveSucceeded", record.MoveIneffective: "MoveIneffective", record.MoveFailed: "MoveFailed",
}

func (m *Mover) tell(move record.Move, before record.MoveState) {
	reason, message := eventReasons[move.State], move.Reason
	switch {
	case move.State == record.MoveRestarting:
		reason, message = "Restarting", "Slotwise restarts it from a new checkpoint, "+purposeOf(move)
	case move.State == record.MoveRefused && before == record.MoveRestarting:
		reason, message = "MoveRefused", "it was not restarted after all: "+move.Reason
	}
	if reason != "" {
		m.Events.Tell(move.Cluster, reason, fmt.Sprintf("Move %s of the job %.100s: %s", move.ID, move.JobName, message))
	}
}

func purposeOf(move record.Move) string {
	nodes := strings.Join(move.Sources(), ", ")
	approval := fmt.Sprintf("It is expected to run %.2f times as fast, and was approved by %s.", move.SpeedUp, cmp.Or(move.Approver, "the setting moves=auto"))
	switch {
	case move.Drain:
		return "as " + nodes + " is being drained, by " + cmp.Or(move.Approver, "an operator") + "."
	case move.Rebalance:
		return "to rebalance its subtasks. " + approval
	}
	return "to leave " + nodes + ", which holds it back. " + approval
}
