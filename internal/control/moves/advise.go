package moves

import (
	"cmp"
	"math"
	"slices"
	"time"

	"slotwise/internal/capacity"
	"slotwise/internal/diagnosis"
	"slotwise/internal/fleet"
	"slotwise/internal/record"
	"slotwise/internal/settings"
)

// A restart is taken to cost this much, until one of the job has been measured.
const (
	usualPause             = 10 * time.Second
	restoredBytesPerSecond = 100 << 20
)

// advise makes a candidate blocked, proposed or approved.
func (v *view) advise(move *record.Move, approved []record.Move) {
	if whyNot := v.weigh(move, approved); whyNot != "" {
		move.Enter(record.MoveBlocked, whyNot, v.Now)
		return
	}
	forbidden := v.forbids(*move)
	move.Enter(record.MoveProposed, cmp.Or(forbidden, "waiting for an operator's approval"), v.Now)
	switch {
	case forbidden != "":
	case move.Drain:
		move.Approve("drain", v.Now)
	case v.Settings.MovesFor(move.JobName) == settings.AutoMoves:
		move.Approve("auto", v.Now)
	}
}

// weigh fills in the diagnosis and the plan. Of the reasons against the move, it gives the most lasting.
func (v *view) weigh(move *record.Move, approved []record.Move) (whyNot string) {
	if reason := v.forbids(*move); reason != "" && v.Settings.Mode != settings.Shadow {
		return reason
	}
	job := v.Polled().Jobs[move.Job]
	move.Result.ThroughputBefore = fleet.Throughput(job.Figures.Vertices)
	slowdown := math.Inf(1)
	if !move.Drain {
		found := v.diagnose(job)
		move.Diagnosis = &found
		if found.Verdict == diagnosis.Skew {
			return "the data is skewed, which no node cures: " + found.Summary
		}
		if !found.Verdict.BlamesTheNode() || found.Evidence.Node != move.From {
			return cmp.Or(v.oversized(*move), "this node is not what holds the job back: "+found.Summary)
		}
		slowdown = found.Evidence.Slowdown
	}
	c := v.caseOf(*move, approved)
	c.Slowdown = slowdown
	c.HotFor = v.Now.Sub(move.HotSince)
	c.Cost = v.restartCost(*move, approved)
	move.MovePlan, whyNot = Weigh(c)
	return cmp.Or(c.Oversized(), v.hook.Jobs[job.ID].Obstacle, whyNot, v.awaitsHook(job), v.limits().Forbid(*move, approved, v.Now))
}

// oversized describes all nodes, which is costly, only for a job that makes its own node hot.
func (v *view) oversized(move record.Move) string {
	cpu, _ := v.usageOn(move.From, move.Job)
	if !capacity.IsHot(cpu, v.Node(move.From).Allocatable.CPU, v.Settings.HotThreshold) {
		return ""
	}
	return v.caseOf(move, nil).Oversized()
}

func (v *view) awaitsHook(job fleet.Job) string {
	if !record.IsAlive(v.hook.SeenAt, v.Now) {
		return "the cluster's hook does not check in, and only it can move a job"
	}
	if _, isInspected := v.hook.Jobs[job.ID]; !isInspected {
		return "the hook has yet to say whether the job can be restarted"
	}
	return ""
}

func (v *view) restartCost(move record.Move, approved []record.Move) time.Duration {
	for _, earlier := range slices.Backward(approved) {
		if isOfSameJob(earlier, move) && earlier.Result.PauseSeconds > 0 {
			return time.Duration(earlier.Result.PauseSeconds * float64(time.Second))
		}
	}
	return usualPause + time.Duration(v.hook.Jobs[move.Job].CheckpointBytes/restoredBytesPerSecond)*time.Second
}
