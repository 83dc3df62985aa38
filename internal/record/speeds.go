package record

import (
	"math"
	"strings"
	"time"

	"slotwise/internal/diagnosis"
)

const (
	// convincingSeconds of evidence make a learned speed count in full.
	convincingSeconds = 30
	// maxEvidenceSeconds lets new evidence outweigh the old within minutes.
	maxEvidenceSeconds = 300
	// evidenceHalfLife lets a node that has been avoided get work again, and so a new trial.
	evidenceHalfLife = 6 * time.Hour
)

// Speeds are by the [NodeKey] of the namespace that saw them.
type Speeds map[string]LearnedSpeed

// NodeKey keeps what each namespace or cluster says of a node apart, since a JobManager can report any figures.
// What has no such source counts for all.
func NodeKey(source, node string) string {
	if source == "" {
		return node
	}
	return source + "/" + node
}

// SplitNodeKey undoes [NodeKey].
func SplitNodeKey(key string) (namespace, node string) {
	if namespace, node, hasNamespace := strings.Cut(key, "/"); hasNamespace {
		return namespace, node
	}
	return "", key
}

// LearnedSpeed is how fast subtasks were on a node, beside their siblings on other nodes.
type LearnedSpeed struct {
	Measured        float64   `json:"measured" doc:"The mean over the evidence, where a usual node has 1"`
	EvidenceSeconds float64   `json:"evidenceSeconds" doc:"How long jobs were compared there, as of measuredAt"`
	MeasuredAt      time.Time `json:"measuredAt"`
	Cluster         string    `json:"cluster" doc:"Of the job that was compared last"`
	Job             string    `json:"job" doc:"That job's id"`
	Subtasks        int       `json:"subtasks" doc:"How many of its subtasks were compared"`
}

func (s LearnedSpeed) evidenceAt(now time.Time) float64 {
	return s.EvidenceSeconds * math.Exp2(-max(0, now.Sub(s.MeasuredAt)).Seconds()/evidenceHalfLife.Seconds())
}

// With pools a new sample with the old ones. The zero value has none.
func (s LearnedSpeed) With(sample LearnedSpeed) LearnedSpeed {
	old := s.evidenceAt(sample.MeasuredAt)
	if old > 0 {
		sample.Measured *= math.Pow(s.Measured/sample.Measured, old/(old+sample.EvidenceSeconds))
	}
	sample.EvidenceSeconds = min(old+sample.EvidenceSeconds, maxEvidenceSeconds)
	return sample
}

// Confidence is from 0 to 1.
func (s LearnedSpeed) Confidence(now time.Time) float64 {
	return min(1, s.evidenceAt(now)/convincingSeconds)
}

// At is the speed to plan with. It is nearer to 1 while the evidence is short, and again as that fades.
func (s LearnedSpeed) At(now time.Time) float64 {
	speed := math.Pow(s.Measured, s.Confidence(now))
	if speed >= 1/diagnosis.EqualSpeeds && speed <= diagnosis.EqualSpeeds {
		return 1
	}
	return speed
}

// OfNamespaces are by node, and then by namespace.
func (s Speeds) OfNamespaces() map[string]map[string]LearnedSpeed {
	byNode := map[string]map[string]LearnedSpeed{}
	for key, speed := range s {
		namespace, node := SplitNodeKey(key)
		if namespace == "" {
			continue
		}
		if byNode[node] == nil {
			byNode[node] = map[string]LearnedSpeed{}
		}
		byNode[node][namespace] = speed
	}
	return byNode
}
