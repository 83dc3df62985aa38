package mover

import (
	"fmt"
	"time"

	"slotwise/internal/diagnosis"
	"slotwise/internal/moves"
)

const (
	// settling lets the figures' window fill with the job on its new slots.
	settling = 20 * time.Second
	// leastImprovement is more than a job's throughput differs by chance.
	leastImprovement = 1.1
)

// follow checks a job that has moved, and ends a move of which nothing more is heard. The hook
// gives up each of its steps after five minutes, so it always does so first. s may be nil.
func follow(move *moves.Move, s *scene, now time.Time) {
	if move.State == moves.Checking && s != nil {
		s.check(move)
	}
	switch waited := now.Sub(move.ChangedAt); {
	case move.State == moves.Approved && waited > time.Minute:
		move.Enter(moves.Refused, "no hook fetched the move", now)
	case move.State == moves.Preparing && waited > 11*time.Minute:
		move.Enter(moves.Refused, "the hook did not report a destination", now)
	case move.State == moves.Restarting && waited > 11*time.Minute:
		move.Enter(moves.Failed, "the hook did not report whether it restarted the job", now)
	case move.State == moves.Checking && waited > 5*time.Minute:
		move.Enter(moves.Failed, "the job was not seen at work after its restart", now)
	}
}

func (s *scene) check(move *moves.Move) {
	job := s.cluster.Jobs[move.Job]
	switch {
	case job.State == "FINISHED":
		move.Enter(moves.Succeeded, "the job ran to its end on its new slots", s.now)
		return
	case job.Ended():
		move.Enter(moves.Failed, "the job was "+job.State+" before it could be checked", s.now)
		return
	case job.ID == "" && s.cluster.PolledAt.Sub(move.ChangedAt) > settling:
		// Until it ended, the move would keep all others out of the cluster.
		move.Enter(moves.Failed, "the job was gone before it could be checked", s.now)
		return
	case job.RunningSince.IsZero() || job.Figures.At.Sub(move.ChangedAt) < settling:
		return
	}
	found := s.snapshot.Diagnose(s.cluster, job, s.fresh(), s.Settings.HotThreshold)
	if found.Verdict == diagnosis.Unknown && !move.Drain {
		return
	}
	result := &move.Result
	result.ThroughputAfter = diagnosis.Throughput(job.Figures.Vertices)
	figures := fmt.Sprintf("its throughput went from %.0f to %.0f records a second, and now %s", result.ThroughputBefore, result.ThroughputAfter, found.Summary)
	switch _, left := s.usage(job, move.From); {
	case left > 0:
		move.Enter(moves.Ineffective, fmt.Sprintf("the job has %d slots on the node again", left), s.now)
	case move.Drain, found.Verdict == diagnosis.KeepingUp, result.ThroughputAfter > leastImprovement*result.ThroughputBefore:
		move.Enter(moves.Succeeded, "the job has left the node: "+figures, s.now)
	default:
		move.Enter(moves.Ineffective, "the job has left the node, but "+figures, s.now)
	}
}
