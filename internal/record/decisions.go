package record

import (
	"cmp"
	"fmt"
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
	Request     protocol.Request   `json:"request" doc:"What the hook sent"`
	Inputs      slots.Request      `json:"inputs" doc:"What the policy saw, after mapping and projection"`
	Nodes       []slots.NodeResult `json:"nodes"`
	Explanation Explanation        `json:"explanation"`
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

// MaxTallied is how many of the newest decisions a tally counts.
const MaxTallied = 10_000

// Tally compares decisions with Flink's own placement, by the CPU model. Nothing in it is measured.
type Tally struct {
	All           int     `json:"all" doc:"At most the newest 10,000"`
	Better        int     `json:"better"`
	Equal         int     `json:"equal" doc:"As fast, on the same nodes, or dropped by the hook"`
	Worse         int     `json:"worse"`
	Unknown       int     `json:"unknown" doc:"With no reading to judge by"`
	BetterSpeedUp float64 `json:"betterSpeedUp,omitempty" doc:"The geometric mean over the better ones"`
	WorseSpeedUp  float64 `json:"worseSpeedUp,omitempty" doc:"The same over the worse ones, and so below 1"`
}

// IsCut reports whether older decisions may have been left out.
func (t Tally) IsCut() bool { return t.All == MaxTallied }

func (t Tally) String() string {
	by := func(speedUp float64) string {
		if speedUp == 0 {
			return ""
		}
		return fmt.Sprintf(" (%.2f× as fast)", speedUp)
	}
	return fmt.Sprintf("%d better%s, %d equal, %d worse%s, and %d unknown", t.Better, by(t.BetterSpeedUp), t.Equal, t.Worse, by(t.WorseSpeedUp), t.Unknown)
}
