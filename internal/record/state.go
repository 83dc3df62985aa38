// Package record defines what Slotwise stores: decisions, moves, stragglers, and the state that each decision reads.
package record

import (
	"time"

	"slotwise/internal/fleet"
	"slotwise/internal/protocol"
	"slotwise/scoring"
	"slotwise/slots"
)

// Query names what a decision is about.
type Query struct {
	Cluster string
	// Nodes are those whose reservations matter.
	Nodes    []string
	JobNames []string
	// RequestID is empty unless a hook has asked for an ordering.
	RequestID string
}

// State is the part of what is stored that each decision may change. The rest is [Knowledge].
type State struct {
	ClusterState ClusterState
	// Version counts the writes of the cluster state, and RulesVersion those of the [Rules].
	Version, RulesVersion int64
	// Reservations are those of all clusters on the query's nodes, by node and then oldest first.
	Reservations []Reservation
	// LearnedSlotCPU is by the query's job names.
	LearnedSlotCPU map[string]scoring.Cores
	// Move is the cluster's move that is with the hook, or nil.
	Move *Move
	// Backups are the cluster's stragglers whose backups are with the hook.
	Backups []Straggler
	// Answer is nil unless the query's request was decided before.
	Answer *protocol.Answer
}

// ClusterState is what one cluster's requests leave for the next.
type ClusterState struct {
	Credit slots.Credit `json:"credit,omitempty"`
	// ShadowCredit is apart, so that a trial in shadow mode changes nothing that is applied.
	ShadowCredit    slots.Credit            `json:"shadowCredit,omitempty"`
	LoadBalanceMode string                  `json:"loadBalanceMode,omitempty"`
	TaskManagers    []RememberedTaskManager `json:"taskManagers,omitempty"`
	// LastJoinedAt is when a request last showed a new TaskManager.
	LastJoinedAt time.Time `json:"lastJoinedAt,omitzero"`
	// Pods choose among other nodes than slots do, so they have credits of their own.
	PodCredit       slots.Credit `json:"podCredit,omitempty"`
	ShadowPodCredit slots.Credit `json:"shadowPodCredit,omitempty"`
	Choices         Choices      `json:"choices,omitzero"`
}

// Occupancies are by TaskManager id.
func (c ClusterState) Occupancies() map[string]fleet.Occupancy {
	byID := make(map[string]fleet.Occupancy, len(c.TaskManagers))
	for _, tm := range c.TaskManagers {
		byID[tm.ID] = tm.Occupancy
	}
	return byID
}

// Choices counts how often an ordering could make a difference.
type Choices struct {
	Requests      int64 `json:"requests" doc:"How often Flink looked for slots"`
	WithoutChoice int64 `json:"withoutChoice" doc:"How often no free slot was left over, or all were on one node"`
}

// RememberedTaskManager is a TaskManager of the last request, with that request's slots taken.
type RememberedTaskManager struct {
	protocol.TaskManager
	Occupancy fleet.Occupancy `json:"occupancy"`
}

// Reservation is a stored reservation.
type Reservation struct {
	slots.Reservation
	ID int64
	// Job is empty for a steered pod, and Steering for all else.
	Job, Steering string
	// IsPrivate is true if it counts only for its own cluster.
	IsPrivate bool
}

// Change is what a decision writes.
type Change struct {
	Decision     Decision
	ClusterState ClusterState
	Granted      []Reservation
	// Shrunk are stored reservations with fewer slots than before, perhaps none.
	Shrunk []Reservation
	// IsOnKubernetes is as for its [Caller].
	IsOnKubernetes bool
}

// Steered is what the steering of a pod writes.
type Steered struct {
	Steering     Steering
	ClusterState ClusterState
	Granted      []Reservation
}
