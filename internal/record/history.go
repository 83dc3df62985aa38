package record

import (
	"time"

	"slotwise/scoring"
	"slotwise/slots"
)

// JobRun is what was measured of one run of a job.
type JobRun struct {
	ID      string        `json:"id"`
	Name    string        `json:"name"`
	BeganAt time.Time     `json:"beganAt"`
	ReadAt  time.Time     `json:"readAt" doc:"The end of the last reading that showed it at work"`
	Slots   int           `json:"slots" doc:"The most that it was seen to hold"`
	SlotCPU scoring.Cores `json:"slotCpu" doc:"The cores that one slot used on average, or wanted if it was starved"`
}

// NodeScore is a node at one moment of its history.
type NodeScore struct {
	Node       string      `json:"-"`
	RecordedAt time.Time   `json:"recordedAt"`
	State      slots.State `json:"state" enum:"open,unknown,gated,unavailable"`
	// IsDetail lets thinning take the score.
	IsDetail bool `json:"-"`
	scoring.Score
	Allocatable    scoring.Resources  `json:"allocatable"`
	Usage          *scoring.Resources `json:"usage,omitempty" doc:"Absent with no valid reading"`
	TaskManagerCPU scoring.Cores      `json:"taskManagerCpu" doc:"The part of the usage that polled TaskManagers account for"`
	IsFlinkUnread  bool               `json:"flinkUnread,omitempty" doc:"A cluster that could not be polled may have run there too"`
}
