package moves

import (
	"fmt"
	"slices"
	"time"

	"slotwise/internal/diagnosis"
	"slotwise/internal/fleet"
	"slotwise/internal/record"
)

const (
	// settling lets the figures' window fill with the job on its new slots.
	settling = 20 * time.Second
	// steadyAfter is the age at which a job's rate has been steady for long enough to be compared.
	steadyAfter = time.Minute
	// An input has changed if it differs by this factor.
	otherInput = 1.25
	// minImprovement is more than a job's throughput differs by chance.
	minImprovement = 1.1
)

// follow checks a job that has moved, and ends a move that is no longer needed or of which nothing more is
// heard. The hook gives up each of its steps within five minutes, so it always does so first. s may be nil.
func follow(move *record.Move, s *surveyed, now time.Time) {
	switch {
	case s == nil:
	case move.State == record.MoveChecking:
		s.check(move)
	case move.State.IsWithTheHook():
		s.watch(move)
	}
	waited := now.Sub(move.ChangedAt)
	switch {
	case move.State == record.MoveApproved && waited > time.Minute:
		move.Refuse(record.Unheard.As("no hook fetched the move"), now)
	case move.State.IsWithTheHook() && waited > 11*time.Minute:
		endUnheard(move, record.Unheard.As("the hook stopped reporting"), now)
	case move.State == record.MoveChecking && waited > 5*time.Minute:
		move.Enter(record.MoveFailed, record.Unheard.As("the job was not seen at work after its restart"), now)
	}
}

// endUnheard ends a move whose hook will not report on it. Only one that was told to restart the job can have done so.
func endUnheard(move *record.Move, cause record.Reason, now time.Time) {
	if move.State.CanBeCalledOff() {
		move.Refuse(cause, now)
		return
	}
	move.Result.Nodes = nil
	cause.Text += ", and it is not known whether the move had restarted the job by then"
	move.Enter(record.MoveFailed, cause, now)
}

// watch looks at a move that is with the hook.
func (s *surveyed) watch(move *record.Move) {
	hasCooled := s.Reading(move.From) != nil && !s.heat.has(move.From)
	switch {
	case s.isGone(*move):
		endUnheard(move, record.JobEnded.As("the job is gone"), s.Now())
	case !move.State.CanBeCalledOff() || move.Drain:
	case move.Rebalance && s.hasRecovered(*move):
		move.Refuse(record.NoLongerNeeded.As("the job keeps up again"), s.Now())
	case !move.Rebalance && hasCooled:
		move.Refuse(record.NoLongerNeeded.As("the node has cooled"), s.Now())
	}
}

// isGone matters because the move would keep all others out of the cluster until it timed out.
func (s *surveyed) isGone(move record.Move) bool {
	return s.Polled().Jobs[move.Job].ID == "" && s.Polled().PolledAt.Sub(move.ChangedAt) > settling
}

func (s *surveyed) check(move *record.Move) {
	job := s.Polled().Jobs[move.Job]
	switch {
	case job.State == "FINISHED":
		move.Enter(record.MoveSucceeded, record.JobEnded.As("the job ran to its end on its new slots"), s.Now())
	case job.Ended():
		move.Enter(record.MoveFailed, record.JobEnded.As("the job was "+job.State+" before it could be checked"), s.Now())
	case s.isGone(*move):
		move.Enter(record.MoveFailed, record.JobEnded.As("the job was gone before it could be checked"), s.Now())
	case !job.RunningSince.IsZero() && job.Figures.At.Sub(move.ChangedAt) >= settling:
		s.judge(move, job)
	case !job.RunningSince.IsZero() && s.Polled().PolledAt.After(move.ChangedAt) && s.isHeldElsewhere(*move):
		s.cutShort(move)
	}
}

// isHeldElsewhere reports whether an eviction waits for the job's next move.
func (s *surveyed) isHeldElsewhere(move record.Move) bool {
	return slices.ContainsFunc(s.Holds(), func(hold record.Hold) bool { return hold.Moves(move.Job, s.Now()) && !move.Leaves(hold.Node) })
}

// cutShort ends a move before the job's figures have settled.
func (s *surveyed) cutShort(move *record.Move) {
	const unmeasured = "the next drain came before its throughput could be measured"
	if move.Drain && s.slotsLeft(*move) == 0 {
		move.Enter(record.MoveSucceeded, record.Helped.As("the job has left the node, and "+unmeasured), s.Now())
	} else if !move.Drain {
		move.Enter(record.MoveFailed, record.Unheard.As("the job was restarted, but "+unmeasured), s.Now())
	}
}

// judge says whether a job that runs again is better off.
func (s *surveyed) judge(move *record.Move, job fleet.Job) {
	found := s.diagnose(job)
	if !move.Drain && (found.Verdict == diagnosis.Unknown || (found.Verdict != diagnosis.KeepingUp && !hasSettled(job))) {
		return
	}
	before, after := move.Result.ThroughputBefore, s.throughputOf(job)
	move.Result.ThroughputAfter, move.Result.BacklogAfter = after, backlogOf(job)
	figures := "now " + found.Summary
	// A job that is still behind runs flat out, whatever its input.
	if inputBefore, input := move.Result.InputBefore, inputOf(job); found.Verdict == diagnosis.KeepingUp && inputBefore > 0 && input > 0 {
		move.Result.HasInputChanged = !areWithin(otherInput, inputBefore, input)
	}
	isMeasured := move.Result.SpeedUp() > 0
	if isMeasured {
		figures = fmt.Sprintf("its throughput went from %.0f to %.0f records a second, and %s", before, after, figures)
	}
	slotsThere := s.slotsLeft(*move)
	wasSeenToLeave := move.Result.Restarts != nil && !slices.ContainsFunc(move.Result.Nodes, move.Leaves)
	if slotsThere > 0 && wasSeenToLeave {
		figures += fmt.Sprintf("; a later restart has put %d of its slots there again", slotsThere)
	}
	done := "the job has left the node"
	if move.Rebalance {
		done = "the job was rebalanced"
	}
	switch {
	case slotsThere > 0 && !wasSeenToLeave:
		move.Enter(record.MoveIneffective, record.DidNotHelp.As(fmt.Sprintf("the job has %d slots on the node again", slotsThere)), s.Now())
	case move.Drain, found.Verdict.IsHealthy(), isMeasured && after > minImprovement*before:
		move.Enter(record.MoveSucceeded, record.Helped.As(done+": "+figures), s.Now())
	default:
		move.Enter(record.MoveIneffective, record.DidNotHelp.As(done+", but "+figures), s.Now())
	}
}

// hasSettled reports whether the job's figures have nothing of its restore, which is slow, or of its first burst into empty buffers.
func hasSettled(job fleet.Job) bool {
	for _, vertex := range job.Figures.Vertices {
		if slices.ContainsFunc(vertex.Subtasks, func(s fleet.Subtask) bool { return s.AgeSeconds < steadyAfter.Seconds() }) {
			return false
		}
	}
	return true
}

func (s *surveyed) slotsLeft(move record.Move) (slots int) {
	for _, tm := range s.Polled().TaskManagers {
		if move.Leaves(tm.Place()) {
			slots += tm.SlotsByJob[move.Job]
		}
	}
	return slots
}

// hasRecovered reports whether a job that was to be rebalanced now needs no more CPU.
func (s *surveyed) hasRecovered(move record.Move) bool {
	job := s.Polled().Jobs[move.Job]
	return job.ID != "" && s.diagnose(job).Verdict.IsHealthy()
}
