// Package record defines what Slotwise stores: decisions, moves, stragglers, and the state that each decision reads.
package record

import (
	"reflect"
	"slices"
	"time"

	"slotwise/internal/fleet"
	"slotwise/internal/protocol"
	"slotwise/internal/settings"
	"slotwise/scoring"
	"slotwise/slots"
)

// Query names what a decision needs to read.
type Query struct {
	Cluster string
	// Nodes are those whose reservations and speeds matter.
	Nodes    []string
	JobNames []string
	// SkipClusterState spares a reader the largest part of the state, if it has no use for it.
	SkipClusterState bool
	// Copy is a cluster state that the reader has already. It is used if it is still the stored one.
	Copy StoredClusterState
}

// StoredClusterState is a cluster state with what tells it from any other of its cluster.
type StoredClusterState struct {
	ClusterState ClusterState
	// Version counts the writes. A failover can take it back, so WrittenAt must match too.
	Version   int64
	WrittenAt time.Time
}

// State is what a decision reads.
type State struct {
	Settings settings.Settings
	StoredClusterState
	// Reservations are those of all clusters on the nodes in query, by node and then oldest first.
	Reservations []Reservation
	Speeds
	// LearnedSlotCPU is by job name.
	LearnedSlotCPU map[string]scoring.Cores
	Quarantines    Quarantines
	// Move is the cluster's move that is with the hook, or nil.
	Move *Move
	// Backups are the cluster's stragglers whose backups are with the hook.
	Backups []Straggler
}

// IsCopyOf reports whether a decision from this state is the one that the stored state would give. It goes
// by microseconds, which is what Postgres keeps of a time, and passes over the reservations' ids.
func (s State) IsCopyOf(stored State) bool {
	isSameVersion := s.Version == stored.Version && s.WrittenAt.UnixMicro() == stored.WrittenAt.UnixMicro()
	if stored.Version == 0 || !isSameVersion || !slices.EqualFunc(s.Reservations, stored.Reservations, Reservation.isCopyOf) {
		return false
	}
	s.StoredClusterState, stored.StoredClusterState = StoredClusterState{}, StoredClusterState{}
	s.Reservations, stored.Reservations = nil, nil
	return reflect.DeepEqual(s, stored)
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

func (r Reservation) isCopyOf(stored Reservation) bool {
	isFromTheSameMoment := r.GrantedAt.UnixMicro() == stored.GrantedAt.UnixMicro()
	r.ID, r.GrantedAt = stored.ID, stored.GrantedAt
	return isFromTheSameMoment && r == stored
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
