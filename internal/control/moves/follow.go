package moves

import (
	"fmt"
	"time"

	"slotwise/internal/diagnosis"
	"slotwise/internal/fleet"
	"slotwise/internal/record"
)

const (
	// settling lets the figures' window fill with the job on its new slots.
	settling = 20 * time.Second
	// minImprovement is more than a job's throughput differs by chance.
	minImprovement = 1.1
)

// follow checks a job that has moved, and ends a move of which nothing more is heard. The hook
// gives up each of its steps after five minutes, so it always does so first. v may be nil.
func follow(move *record.Move, v *view, now time.Time) {
	if move.State == record.MoveChecking && v != nil {
		v.check(move)
	}
	waited := now.Sub(move.ChangedAt)
	switch {
	case move.State == record.MoveApproved && waited > time.Minute:
		move.Enter(record.MoveRefused, "no hook fetched the move", now)
	case move.State == record.MovePreparing && waited > 11*time.Minute:
		move.Enter(record.MoveRefused, "the hook did not report a destination", now)
	case move.State == record.MoveRestarting && waited > 11*time.Minute:
		move.Enter(record.MoveFailed, "the hook did not report whether it restarted the job", now)
	case move.State == record.MoveChecking && waited > 5*time.Minute:
		move.Enter(record.MoveFailed, "the job was not seen at work after its restart", now)
	}
}

func (v *view) check(move *record.Move) {
	job := v.Polled().Jobs[move.Job]
	switch {
	case job.State == "FINISHED":
		move.Enter(record.MoveSucceeded, "the job ran to its end on its new slots", v.Now)
	case job.Ended():
		move.Enter(record.MoveFailed, "the job was "+job.State+" before it could be checked", v.Now)
	case job.ID == "" && v.Polled().PolledAt.Sub(move.ChangedAt) > settling:
		// Until it ended, the move would keep all others out of the cluster.
		move.Enter(record.MoveFailed, "the job was gone before it could be checked", v.Now)
	case !job.RunningSince.IsZero() && job.Figures.At.Sub(move.ChangedAt) >= settling:
		v.judge(move, job)
	}
}

// judge says whether a job that runs again is better off.
func (v *view) judge(move *record.Move, job fleet.Job) {
	found := v.diagnose(job)
	if found.Verdict == diagnosis.Unknown && !move.Drain {
		return
	}
	before, after := move.Result.ThroughputBefore, fleet.Throughput(job.Figures.Vertices)
	move.Result.ThroughputAfter = after
	figures := fmt.Sprintf("its throughput went from %.0f to %.0f records a second, and now %s", before, after, found.Summary)
	_, slotsLeft := v.usageOn(move.From, job.ID)
	switch {
	case slotsLeft > 0:
		move.Enter(record.MoveIneffective, fmt.Sprintf("the job has %d slots on the node again", slotsLeft), v.Now)
	case move.Drain, found.Verdict == diagnosis.KeepingUp, after > minImprovement*before:
		move.Enter(record.MoveSucceeded, "the job has left the node: "+figures, v.Now)
	default:
		move.Enter(record.MoveIneffective, "the job has left the node, but "+figures, v.Now)
	}
}
