package main

import (
	"slices"
	"time"

	"slotwise/internal/record"
)

// restartCause is a fault or a move, with the time in which it restarted the job at least and at most so often.
type restartCause struct {
	from, to    time.Time
	least, most int
	isMove      bool
}

// causesOf takes each move at its word. One that does not know may have restarted the job once.
func causesOf(moves []record.Move) (causes []restartCause) {
	for _, move := range moves {
		if !move.State.HasEnded() {
			continue
		}
		said := restartCause{from: move.ApprovedAt, to: move.ChangedAt, most: 1, isMove: true}
		if restarts := move.Result.Restarts; restarts != nil {
			said.least, said.most = *restarts, *restarts
		}
		causes = append(causes, said)
	}
	return causes
}

// audit sorts a job's restarts by their causes.
type audit struct {
	ByMoves     int         `json:"byMoves"`
	ByFaults    int         `json:"byFaults"`
	Unexplained []time.Time `json:"unexplained"`
	// Imagined counts the restarts that a move claims, and that did not happen.
	Imagined int `json:"imagined"`
}

// auditRestarts gives each restart to one cause: first those that the causes insist on, and then those that they allow.
func auditRestarts(restarts []time.Time, causes []restartCause) audit {
	a := audit{Unexplained: slices.Clone(restarts)}
	causes = slices.SortedFunc(slices.Values(causes), func(a, b restartCause) int { return a.to.Compare(b.to) })
	for _, c := range causes {
		a.Imagined += c.least - a.explain(c, c.least)
	}
	for _, c := range causes {
		a.explain(c, c.most-c.least)
	}
	return a
}

// explain takes up to so many of the restarts in a cause's time, earliest first, and says how many there were.
func (a *audit) explain(c restartCause, most int) (found int) {
	a.Unexplained = slices.DeleteFunc(a.Unexplained, func(at time.Time) bool {
		isTaken := found < most && !at.Before(c.from) && !at.After(c.to)
		if isTaken {
			found++
		}
		return isTaken
	})
	if c.isMove {
		a.ByMoves += found
	} else {
		a.ByFaults += found
	}
	return found
}
