package record

import (
	"time"

	"slotwise/internal/protocol"
)

// HookSilence is three times the longest pause between check-ins that a hook accepts.
const HookSilence = time.Minute

// Caller is the JobManager that a call of the hook came from.
type Caller struct {
	Cluster string
	// IsOnKubernetes is set if the watch shows that cluster.
	IsOnKubernetes bool
	// IsConfined is set if its token is for that cluster alone, so that it must not affect any other.
	IsConfined bool
	// Host is the address that the call came from.
	Host string
}

// Hook is all that a cluster's JobManagers have said.
type Hook struct {
	SeenAt                 time.Time
	RequestsWithNoFreeSlot int64
	SpeculationIsOff       bool
	// Jobs are by id, from the JobManagers that are alive.
	Jobs map[string]protocol.Inspection
}

// IsAlive reports whether a hook that checked in at a moment can be counted on now.
func IsAlive(seenAt, now time.Time) bool { return now.Sub(seenAt) < HookSilence }

// Cluster is what is stored of a cluster, apart from its settings. Its hook has no jobs.
type Cluster struct {
	State ClusterState
	Hook  Hook
	// LastDecision may be nil.
	LastDecision *Summary
}
