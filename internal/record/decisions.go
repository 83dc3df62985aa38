package record

import (
	"cmp"
	"time"

	"slotwise/internal/protocol"
	"slotwise/internal/settings"
	"slotwise/slots"
)

// Summary is a decision without its evidence.
type Summary struct {
	protocol.Answer
	Cluster   string            `json:"cluster"`
	RequestID string            `json:"requestId"`
	DecidedAt time.Time         `json:"decidedAt"`
	Mode      settings.Mode     `json:"mode"`
	Outcome   *protocol.Outcome `json:"outcome,omitempty" doc:"Absent until the hook reports"`
}

// Evidence is why a decision came out as it did.
type Evidence struct {
	Request protocol.Request   `json:"request" doc:"What the hook sent"`
	Inputs  slots.Request      `json:"inputs" doc:"What the policy saw, after mapping and projection"`
	Nodes   []slots.NodeResult `json:"nodes"`
}

// Decision is the record of one request.
type Decision struct {
	Summary
	Evidence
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
