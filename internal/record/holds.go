package record

import (
	"slices"
	"time"
)

// HoldState is whether an eviction is still held, or else how its hold ended.
type HoldState string

// The values of [HoldState].
const (
	Holding HoldState = "holding"
	// HoldEmptied is a pod that all its jobs have left.
	HoldEmptied HoldState = "emptied"
	// HoldCheckpointed is a pod whose remaining jobs have a new checkpoint to restart from.
	HoldCheckpointed HoldState = "checkpointed"
	HoldTimedOut     HoldState = "timed-out"
	// HoldCalledOff is a pod whose node is no longer cordoned.
	HoldCalledOff HoldState = "called-off"
	// HoldGivenUp is an eviction that goes ahead as it would without Slotwise.
	HoldGivenUp HoldState = "given-up"
)

// Hold is the answer "try again" to the evictions of one pod, while its jobs are moved or take a checkpoint.
type Hold struct {
	ID           string    `json:"id"`
	Cluster      string    `json:"cluster"`
	Namespace    string    `json:"namespace"`
	Pod          string    `json:"pod"`
	PodUID       string    `json:"podUid"`
	Node         string    `json:"node"`
	IsJobManager bool      `json:"jobManager,omitempty"`
	Jobs         []HeldJob `json:"jobs"`

	State     HoldState `json:"state" enum:"holding,emptied,checkpointed,timed-out,called-off,given-up"`
	Reason    string    `json:"reason" doc:"Why it is in this state"`
	BeganAt   time.Time `json:"beganAt"`
	Deadline  time.Time `json:"deadline" doc:"From then on the eviction is allowed, whatever has been done"`
	EndedAt   time.Time `json:"endedAt,omitzero"`
	EvictedAt time.Time `json:"evictedAt,omitzero" doc:"When the pod was first seen to be ending or gone"`
	IsClosed  bool      `json:"closed,omitempty" doc:"Nothing more will be recorded, and another eviction of the pod would get a new hold"`
}

// HeldStep is how far one job of a hold has come.
type HeldStep string

// The values of [HeldStep].
const (
	HeldMoving HeldStep = "moving"
	// HeldStaying is a job that can't be moved first, and so is to take a checkpoint.
	HeldStaying HeldStep = "staying"
	HeldMoved   HeldStep = "moved"
	// HeldGone is a job that has ended, or left the pod in another way.
	HeldGone HeldStep = "gone"
)

// HeldJob is a job that an eviction would restart.
type HeldJob struct {
	ID     string   `json:"id"`
	Name   string   `json:"name"`
	Step   HeldStep `json:"step" enum:"moving,staying,moved,gone"`
	Reason string   `json:"reason,omitempty" doc:"Why it stays"`
	Move   string   `json:"move,omitempty" doc:"The id of its move"`

	CheckpointAskedAt time.Time `json:"checkpointAskedAt,omitzero"`
	CheckpointedAt    time.Time `json:"checkpointedAt,omitzero"`
	CheckpointFailure string    `json:"checkpointFailure,omitempty"`

	PauseSeconds float64 `json:"pauseSeconds,omitempty" doc:"How long it stood still: by its move, or from the eviction until a poll found it at work. Absent if that is not known."`
}

// IsOnThePod reports whether an eviction now would restart the job.
func (j HeldJob) IsOnThePod() bool { return j.Step == HeldMoving || j.Step == HeldStaying }

// AwaitsCheckpoint reports whether one was asked for, and has neither completed nor failed.
func (j HeldJob) AwaitsCheckpoint() bool {
	return !j.CheckpointAskedAt.IsZero() && j.CheckpointedAt.IsZero() && j.CheckpointFailure == ""
}

// Holds reports whether the eviction is still to be refused.
func (h Hold) Holds(now time.Time) bool { return h.State == Holding && now.Before(h.Deadline) }

// Moves reports whether the hold wants a job off its node.
func (h Hold) Moves(jobID string, now time.Time) bool {
	return h.Holds(now) && slices.ContainsFunc(h.Jobs, func(job HeldJob) bool { return job.ID == jobID && job.Step == HeldMoving })
}

// LongestPause is 0 if none is known.
func (h Hold) LongestPause() (seconds float64) {
	for _, job := range h.Jobs {
		seconds = max(seconds, job.PauseSeconds)
	}
	return seconds
}

// Length is how long the eviction was held. It is 0 while it still is.
func (h Hold) Length() time.Duration { return max(0, h.EndedAt.Sub(h.BeganAt)) }

// End lets the eviction go ahead.
func (h *Hold) End(state HoldState, reason string, now time.Time) {
	h.State, h.Reason, h.EndedAt = state, reason, now
}
