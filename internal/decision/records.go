package decision

import (
	"cmp"
	"regexp"
	"time"

	"slotwise/internal/fleet"
	"slotwise/internal/moves"
	"slotwise/internal/settings"
	"slotwise/scoring"
	"slotwise/slots"
)

// IsClusterName reports whether a name is safe in a URL's path. ClusterNameRule says it in words.
func IsClusterName(name string) bool { return clusterName.MatchString(name) }

// ClusterNameRule is what [IsClusterName] asks for.
const ClusterNameRule = "must be at most 253 letters, digits, dots, dashes and underscores, and start with a letter or digit"

var clusterName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,252}$`)

// Summary is a decision without its evidence.
type Summary struct {
	Answer
	Cluster   string        `json:"cluster"`
	RequestID string        `json:"requestId"`
	DecidedAt time.Time     `json:"decidedAt"`
	Mode      settings.Mode `json:"mode"`
	Outcome   *Outcome      `json:"outcome,omitempty" doc:"Absent until the hook reports"`
}

// Evidence is why a decision came out as it did.
type Evidence struct {
	Request Request            `json:"request" doc:"What the hook sent"`
	Inputs  slots.Request      `json:"inputs" doc:"What the policy saw, after mapping and projection"`
	Nodes   []slots.NodeResult `json:"nodes"`
}

// Decision is the record of one request.
type Decision struct {
	Summary
	Evidence
}

// Memory is what one cluster's requests leave for the next.
type Memory struct {
	Credit slots.Credit `json:"credit,omitempty"`
	// ShadowCredit is apart, so that a trial in shadow mode changes nothing that is applied.
	ShadowCredit    slots.Credit            `json:"shadowCredit,omitempty"`
	LoadBalanceMode string                  `json:"loadBalanceMode,omitempty"`
	TaskManagers    []RememberedTaskManager `json:"taskManagers,omitempty"`
	// Pods choose among other nodes than slots do, so they have credits of their own.
	PodCredit       slots.Credit `json:"podCredit,omitempty"`
	ShadowPodCredit slots.Credit `json:"shadowPodCredit,omitempty"`
	Choices         Choices      `json:"choices,omitzero"`
}

// Choices counts how often an ordering could make a difference.
type Choices struct {
	Requests      int64 `json:"requests" doc:"How often Flink looked for slots"`
	WithoutChoice int64 `json:"withoutChoice" doc:"How often no free slot was left over, or all were on one node"`
}

// RememberedTaskManager is a TaskManager of the last request, with that request's slots taken.
type RememberedTaskManager struct {
	TaskManager
	Occupancy fleet.Occupancy `json:"occupancy"`
}

// Reservation is a stored reservation.
type Reservation struct {
	slots.Reservation
	ID int64
	// Job is empty for a steered pod.
	Job string
}

// State is what a decision reads.
type State struct {
	Settings settings.Settings
	Memory   Memory
	// Reservations are those of all clusters on the nodes in question, oldest first.
	Reservations []Reservation
	// Benchmarks are seconds, by node name.
	Benchmarks map[string]float64
	// LearnedSlotCPU is by job name.
	LearnedSlotCPU map[string]scoring.Cores
	Quarantines    Quarantines
	// Move is the cluster's move that is with the hook, or nil.
	Move *moves.Move
	// Backups are the cluster's stragglers whose backups are with the hook.
	Backups []Straggler
}

// Change is what a decision writes.
type Change struct {
	Decision Decision
	Memory   Memory
	Granted  []Reservation
	// Shrunk are stored reservations with fewer slots than before, perhaps none.
	Shrunk []Reservation
}

// JobNames has an id for a job with no name.
func (e Evidence) JobNames() []string {
	names := make([]string, len(e.Request.Jobs))
	for i, job := range e.Request.Jobs {
		names[i] = cmp.Or(job.Name, job.ID)
	}
	return names
}

// Result says in a few words what became of the ordering.
func (s Summary) Result() string {
	switch {
	case !s.Apply:
		return "Flink placed: " + s.Reason
	case s.Outcome == nil:
		return "the hook has not reported"
	case !s.Outcome.Applied:
		return "not applied: " + s.Outcome.Reason
	}
	return "applied"
}
