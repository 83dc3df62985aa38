package evictions

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"slotwise/internal/capacity"
	"slotwise/internal/fleet"
	"slotwise/internal/record"
)

const (
	// checkpointShare is the last part of a hold, in which each job that is still on the pod takes a checkpoint.
	checkpointShare = 0.2
	// longestRecovery is how long an evicted job is watched, to record how long it stood still.
	longestRecovery = 10 * time.Minute

	losesItsJobManager = "its JobManager is evicted, which restarts it anyway"
)

// following is one look at a cluster's holds.
type following struct {
	*capacity.View
	// moves are by job id, oldest first.
	moves              map[string][]record.Move
	losesItsJobManager bool
	hasHook            bool
}

// Follow takes each open hold a step further. Only the leader calls it.
func (g *Gate) Follow(ctx context.Context) error {
	snapshot, oldest := g.Snapshot(), g.oldestOpen()
	if oldest.IsZero() || !snapshot.Settled() {
		return nil
	}
	moves, err := g.Store.MovesSince(ctx, fleet.Latest(oldest, g.Now().Add(-longestRecovery)))
	if err != nil {
		return err
	}
	var ended []record.Hold
	var viewErr error
	err = g.Store.ChangeHolds(ctx, record.Fleet, func(holds []record.Hold) {
		var clusters map[string]*following
		clusters, viewErr = g.lookAt(snapshot, holds, moves)
		for i := 0; i < len(holds) && viewErr == nil; i++ {
			wasHolding := holds[i].State == record.Holding
			if g.advance(&holds[i], clusters[holds[i].Cluster]); wasHolding && holds[i].State != record.Holding {
				ended = append(ended, holds[i])
			}
		}
	})
	for i := 0; i < len(ended) && err == nil; i++ {
		g.Events.Tell(ended[i].Cluster, "EvictionReleased", describeEnd(ended[i]))
	}
	return cmp.Or(err, viewErr)
}

func (g *Gate) lookAt(snapshot *fleet.Snapshot, holds []record.Hold, moves []record.Move) (map[string]*following, error) {
	clusters := map[string]*following{}
	for _, hold := range holds {
		if clusters[hold.Cluster] == nil {
			view, err := g.Of(snapshot, hold.Cluster)
			if err != nil {
				return nil, err
			}
			clusters[hold.Cluster] = &following{View: view, moves: map[string][]record.Move{}, hasHook: len(g.checkpointingJobs(hold.Cluster)) > 0}
		}
		if hold.IsJobManager && hold.Holds(g.Now()) {
			clusters[hold.Cluster].losesItsJobManager = true
		}
	}
	for _, move := range moves {
		if f := clusters[move.Cluster]; f != nil {
			f.moves[move.Job] = append(f.moves[move.Job], move)
		}
	}
	return clusters, nil
}

func (g *Gate) advance(hold *record.Hold, f *following) {
	pod := f.Snapshot().Pod(fleet.PodName{Namespace: hold.Namespace, Name: hold.Pod})
	if isGone := pod == nil || pod.Flink == nil || pod.Flink.UID != hold.PodUID || pod.Flink.IsEnding; isGone && hold.EvictedAt.IsZero() {
		hold.EvictedAt = f.Now()
	}
	for i := range hold.Jobs {
		f.followJob(hold, &hold.Jobs[i])
	}
	isCalledOff := hold.EvictedAt.IsZero() && !f.Snapshot().IsLeaving(hold.Node)
	switch {
	case hold.State != record.Holding:
	case !slices.ContainsFunc(hold.Jobs, record.HeldJob.IsOnThePod):
		hold.End(record.HoldEmptied, "no job is left in the pod", f.Now())
	case !hold.EvictedAt.IsZero():
		hold.End(record.HoldGivenUp, "the pod has ended, though its eviction was still to be held", f.Now())
	case isCalledOff:
		hold.End(record.HoldCalledOff, "the node is no longer cordoned or tainted", f.Now())
	case g.whyOff(f.View, pod) != "":
		hold.End(record.HoldGivenUp, g.whyOff(f.View, pod), f.Now())
	case !f.hasHook:
		hold.End(record.HoldGivenUp, "the cluster's hook no longer checks in", f.Now())
	default:
		shorten(hold, f.View)
		f.protect(hold)
	}
	isUnmeasured := func(job record.HeldJob) bool { return job.IsOnThePod() && job.PauseSeconds == 0 }
	hasRecovered := !slices.ContainsFunc(hold.Jobs, isUnmeasured) || f.Now().Sub(hold.EvictedAt) > longestRecovery
	hold.IsClosed = isCalledOff || (!hold.EvictedAt.IsZero() && hasRecovered)
}

// followJob goes on after the hold has ended, as a restart that was under way still counts.
func (f *following) followJob(hold *record.Hold, job *record.HeldJob) {
	if !job.IsOnThePod() {
		return
	}
	move := f.moveOf(*hold, job.ID)
	if move.WasMade() && move.ID != "" {
		job.Move = move.ID
	}
	isLeaving := move.State.IsWithTheHook() && move.Leaves(hold.Node)
	switch {
	case move.HasRestarted() && move.Leaves(hold.Node) && !hold.IsJobManager:
		job.Step, job.Reason, job.PauseSeconds = record.HeldMoved, "", move.Result.PauseSeconds
	case !hold.EvictedAt.IsZero():
		job.PauseSeconds = cmp.Or(job.PauseSeconds, f.pauseSince(hold.EvictedAt, job.ID))
	case hold.State != record.Holding:
	case move.State != record.MoveRestarting && f.hasLeft(*hold, job.ID):
		job.Step = record.HeldGone
	case job.Step != record.HeldMoving || move.State == record.MoveRestarting:
	case f.losesItsJobManager:
		stay(job, losesItsJobManager)
	case willNotWork(move):
		stay(job, move.Reason)
	case f.isLate(*hold) && !isLeaving:
		stay(job, "there is no time left for its move")
	}
}

func stay(job *record.HeldJob, why string) { job.Step, job.Reason = record.HeldStaying, why }

// moveOf is the job's latest move that bears on the hold. It is the zero value if there is none.
func (f *following) moveOf(hold record.Hold, jobID string) (latest record.Move) {
	for _, move := range f.moves[jobID] {
		isCurrent := move.State.IsAdvice() || move.State.IsWithTheHook() || move.ChangedAt.After(hold.BeganAt)
		isForThePod := (move.Drain && move.State.IsAdvice()) || move.Leaves(hold.Node)
		if isCurrent && isForThePod && !latest.HasRestarted() {
			latest = move
		}
	}
	return latest
}

// willNotWork is false for an obstacle that passes by itself, such as another job's move.
func willNotWork(move record.Move) bool {
	lasting := []record.Code{record.NoRoom, record.HookObjects, record.SwitchedOff, record.BudgetUsed, record.Cancelled, record.Unheard}
	return move.Drain && slices.Contains(lasting, move.ReasonCode)
}

func (f *following) isLate(hold record.Hold) bool {
	return hold.Deadline.Sub(f.Now()).Seconds() <= checkpointShare*hold.Deadline.Sub(hold.BeganAt).Seconds()
}

// hasLeft needs a poll from after the hold began.
func (f *following) hasLeft(hold record.Hold, jobID string) bool {
	polled := f.Polled()
	if polled == nil || !polled.PolledAt.After(hold.BeganAt) {
		return false
	}
	if job, isListed := polled.Jobs[jobID]; !isListed || job.Ended() {
		return true
	}
	slots := taskManagerIn(polled, fleet.PodName{Namespace: hold.Namespace, Name: hold.Pod}).SlotsByJob
	return !hold.IsJobManager && slots != nil && slots[jobID] == 0
}

// pauseSince is 0 until a poll has found the job at work again.
func (f *following) pauseSince(evictedAt time.Time, jobID string) float64 {
	if f.Polled() == nil {
		return 0
	}
	return max(0, f.Polled().Jobs[jobID].RunningSince.Sub(evictedAt).Seconds())
}

// protect asks for checkpoints once no move is left to wait for, so that they are fresh at the eviction. It ends a hold that is done.
func (f *following) protect(hold *record.Hold) {
	isMoving := namesOf(*hold, record.HeldMoving) != ""
	var failure string
	for i := range hold.Jobs {
		job := &hold.Jobs[i]
		if job.IsOnThePod() && job.CheckpointAskedAt.IsZero() && (!isMoving || f.isLate(*hold)) {
			job.CheckpointAskedAt = f.Now()
		}
		if job.IsOnThePod() {
			failure = cmp.Or(failure, job.CheckpointFailure)
		}
	}
	awaits := func(job record.HeldJob) bool { return job.IsOnThePod() && job.AwaitsCheckpoint() }
	switch {
	case !hold.Holds(f.Now()):
		hold.End(record.HoldTimedOut, "the time was up while Slotwise "+describeUnfinished(*hold), hold.Deadline)
	case isMoving || slices.ContainsFunc(hold.Jobs, awaits):
	case failure != "":
		hold.End(record.HoldGivenUp, "a job could neither move nor take a checkpoint: "+failure, f.Now())
	default:
		hold.End(record.HoldCheckpointed, "there is a new checkpoint of "+namesOf(*hold, record.HeldStaying), f.Now())
	}
}

func describeUnfinished(hold record.Hold) string {
	if moving := namesOf(hold, record.HeldMoving); moving != "" {
		return "was still moving " + moving
	}
	return "was still waiting for a checkpoint of " + namesOf(hold, record.HeldStaying)
}

func describeEnd(hold record.Hold) string {
	text := fmt.Sprintf("The hold on the eviction of %s has ended as %s after %s: %s.", hold.Pod, hold.State, hold.Length().Round(time.Second), hold.Reason)
	if pause := hold.LongestPause(); pause > 0 {
		text += fmt.Sprintf(" No job that moved stood still for more than %.1f s.", pause)
	}
	return text
}
