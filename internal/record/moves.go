package record

import (
	"slices"
	"time"

	"slotwise/internal/diagnosis"
	"slotwise/internal/settings"
)

// MoveState is how far a move has come.
type MoveState string

// The first two are advice, which is renewed at each look and dropped when it no longer holds.
const (
	MoveProposed MoveState = "proposed"
	// MoveBlocked says why there is no proposal.
	MoveBlocked MoveState = "blocked"

	MoveApproved MoveState = "approved"
	// MovePreparing is the hook getting spare slots at the destination.
	MovePreparing MoveState = "preparing"
	// MoveRestarting is the hook taking a checkpoint and restarting the job.
	MoveRestarting MoveState = "restarting"
	MoveChecking   MoveState = "checking"

	MoveSucceeded MoveState = "succeeded"
	// MoveIneffective is a job that moved, and is no better off.
	MoveIneffective MoveState = "ineffective"
	// MoveRefused is a move that ended with the job untouched.
	MoveRefused MoveState = "refused"
	// MoveFailed is a move after which the job was not seen at work on its new slots.
	MoveFailed MoveState = "failed"
)

// IsAdvice reports whether nobody has approved the move.
func (s MoveState) IsAdvice() bool { return s == MoveProposed || s == MoveBlocked }

// IsWithTheHook reports whether the move waits for the hook, or the hook is at it.
func (s MoveState) IsWithTheHook() bool {
	return s == MoveApproved || s == MovePreparing || s == MoveRestarting
}

// CanBeCalledOff reports whether the move is approved, and the hook has not been told to restart the job.
func (s MoveState) CanBeCalledOff() bool { return s == MoveApproved || s == MovePreparing }

// HasEnded reports whether the move was approved, and nothing more will come of it.
func (s MoveState) HasEnded() bool { return !s.IsAdvice() && !s.IsUnderWay() }

// IsUnderWay reports whether the move was approved and has not ended.
func (s MoveState) IsUnderWay() bool { return s.IsWithTheHook() || s == MoveChecking }

// Move takes all of one job's slots off some nodes, or rebalances its subtasks over the slots that it has, in one restart.
type Move struct {
	ID            string    `json:"id"`
	Replaces      []string  `json:"replaces,omitempty" doc:"The ids of the latest proposals for the job that had another plan"`
	Cluster       string    `json:"cluster"`
	Job           string    `json:"job" doc:"The job's id"`
	JobName       string    `json:"jobName"`
	From          string    `json:"from" doc:"The node to leave. Of several, it is the first that is drained, or else the one that holds the job back."`
	AlsoFrom      []string  `json:"alsoFrom,omitempty" doc:"The other nodes that the same restart leaves"`
	Drain         bool      `json:"drain,omitempty" doc:"The node is being drained, hot or not"`
	Rebalance     bool      `json:"rebalance,omitempty" doc:"The job keeps its slots, and its subtasks change places. From is then its most loaded node, which it does not leave."`
	State         MoveState `json:"state" enum:"proposed,blocked,approved,preparing,restarting,checking,succeeded,ineffective,refused,failed"`
	Reason        string    `json:"reason" doc:"Why the move is in this state"`
	ReasonCode    Code      `json:"reasonCode,omitempty" doc:"The kind of that reason, for programs"`
	ReasonSubject string    `json:"reasonSubject,omitempty" doc:"The node or the move that the reason names"`
	MovePlan
	Diagnosis *diagnosis.Diagnosis `json:"diagnosis,omitempty"`

	HotSince   time.Time `json:"hotSince,omitzero" doc:"Since when the node has been hot under the job, or for a rebalance since when the job has been held back"`
	CreatedAt  time.Time `json:"createdAt"`
	ChangedAt  time.Time `json:"changedAt" doc:"When it entered its state"`
	ApprovedAt time.Time `json:"approvedAt,omitzero"`
	ApprovedBy string    `json:"approvedBy,omitempty" enum:"operator,auto,drain"`
	// Approver is a person, where ApprovedBy says only that one approved.
	Approver    string `json:"approver,omitempty" doc:"The operator who approved it, or who or what drained the node"`
	CancelledBy string `json:"cancelledBy,omitempty" doc:"The operator who cancelled it, which leaves it refused"`
	// Hook is the one run of a JobManager that may make the move.
	Hook   string     `json:"hook,omitempty" doc:"The run of the JobManager that took the move"`
	Result MoveResult `json:"result,omitzero"`
}

// MovePlan is where the slots would go, and what that is worth.
type MovePlan struct {
	Slots        int           `json:"slots"`
	TaskManagers []string      `json:"taskManagers" nullable:"true" doc:"Those to leave"`
	To           []Destination `json:"to,omitempty"`
	Placement    []Placed      `json:"placement,omitempty" doc:"The job on each TaskManager afterwards"`
	SpeedUp      float64       `json:"speedUp,omitempty" doc:"How many times as fast the job is expected to run"`
	GainSeconds  float64       `json:"gainSeconds,omitempty" doc:"The work that this saves, if the node stays hot for as long again"`
	CostSeconds  float64       `json:"costSeconds,omitempty" doc:"The expected pause of the restart"`
	RestoreBytes int64         `json:"restoreBytes,omitempty" doc:"The most state that one TaskManager has to fetch"`
}

// Destination takes some of the slots.
type Destination struct {
	Node        string `json:"node"`
	TaskManager string `json:"taskManager,omitempty" doc:"Absent for one that Flink is to start"`
	Slots       int    `json:"slots"`
}

// Placed is a job's part of one TaskManager under a plan.
type Placed struct {
	Destination
	Subtasks int     `json:"subtasks"`
	Load     float64 `json:"load" doc:"The TaskManager's demand, over the CPU that it can get"`
}

// MoveResult is what was measured of a move.
type MoveResult struct {
	Nodes            []string `json:"nodes,omitempty" doc:"Where the slots went"`
	Restarts         *int     `json:"restarts,omitempty" doc:"How often the job was restarted until it ran again. Absent if it is not known."`
	PauseSeconds     float64  `json:"pauseSeconds,omitempty" doc:"From the restart until all tasks ran again"`
	ThroughputBefore float64  `json:"throughputBefore,omitempty" doc:"Records in a second, from the job's sources"`
	ThroughputAfter  float64  `json:"throughputAfter,omitempty"`

	BacklogBefore *float64 `json:"backlogBefore,omitempty" doc:"The records that its sources had yet to read. Absent if they do not say."`
	BacklogAfter  *float64 `json:"backlogAfter,omitempty"`

	InputBefore     float64 `json:"inputBefore,omitempty" doc:"The records that arrived in a second. Absent if it is not known."`
	HasInputChanged bool    `json:"inputChanged,omitempty" doc:"The job keeps up with another input than it had, so its gain is not known"`
}

// SpeedUp is the throughput after the move, over that before. It is 0 unless both were measured.
func (r MoveResult) SpeedUp() float64 {
	if r.ThroughputBefore == 0 || r.HasInputChanged {
		return 0
	}
	return r.ThroughputAfter / r.ThroughputBefore
}

// Outcome is the state in a word for people.
func (m Move) Outcome() string {
	if m.ReasonCode == Cancelled || m.CancelledBy != "" {
		return "cancelled"
	}
	return string(m.State)
}

// NeedsNewTaskManagers reports whether the destination has yet to be started.
func (p MovePlan) NeedsNewTaskManagers() bool { return len(p.To) > 0 && p.To[0].TaskManager == "" }

// GoesTo reports whether a node is one of the destinations.
func (p MovePlan) GoesTo(node string) bool {
	return slices.ContainsFunc(p.To, func(destination Destination) bool { return destination.Node == node })
}

// Sources are all the nodes to take load off.
func (m Move) Sources() []string { return append([]string{m.From}, m.AlsoFrom...) }

// Leaves reports whether the job gives up its slots on a node.
func (m Move) Leaves(node string) bool { return !m.Rebalance && slices.Contains(m.Sources(), node) }

// WasMade reports whether the move was approved, and not refused.
func (m Move) WasMade() bool { return !m.State.IsAdvice() && m.State != MoveRefused }

// HasRestarted reports whether the hook has seen the move through.
func (m Move) HasRestarted() bool { return m.State == MoveChecking || m.State == MoveSucceeded }

// BarsReturnTo reports whether the move took its job off a hot node too recently for the job to go back.
func (m Move) BarsReturnTo(node string, cooldown time.Duration, now time.Time) bool {
	return m.WasMade() && !m.Drain && m.Leaves(node) && now.Sub(m.ChangedAt) < settings.CooldownsBeforeReturn*cooldown
}

// HasThePlanOf reports whether both would do the same to the job. What that is worth may differ.
func (m Move) HasThePlanOf(other Move) bool {
	inOrder := func(names []string) []string { return slices.Sorted(slices.Values(names)) }
	if m.Rebalance || other.Rebalance {
		return m.Rebalance == other.Rebalance
	}
	return m.Drain == other.Drain && slices.Equal(inOrder(m.Sources()), inOrder(other.Sources())) &&
		slices.Equal(inOrder(m.TaskManagers), inOrder(other.TaskManagers)) && slices.Equal(m.To, other.To)
}

// Refuse ends a move that has not restarted its job.
func (m *Move) Refuse(reason Reason, now time.Time) {
	m.Result.Restarts, m.Result.Nodes = new(0), nil
	m.Enter(MoveRefused, reason, now)
}

// Enter changes the state.
func (m *Move) Enter(state MoveState, reason Reason, now time.Time) {
	if m.State != state {
		m.ChangedAt = now
	}
	m.State = state
	m.Reason, m.ReasonCode, m.ReasonSubject = reason.Text, reason.Code, reason.Subject
}

// Approve makes a proposal binding.
func (m *Move) Approve(by string, now time.Time) {
	m.ApprovedAt, m.ApprovedBy = now, by
	m.Enter(MoveApproved, InProgress.As("waiting for the hook to fetch it"), now)
}
