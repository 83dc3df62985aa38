// Package report says what holds each job back, what Slotwise would gain, and what it has gained. It keeps what is
// predicted apart from what was measured.
package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"slotwise/internal/diagnosis"
	"slotwise/internal/plan"
	"slotwise/internal/plan/lending"
	"slotwise/internal/record"
	"slotwise/internal/status"
	"slotwise/scoring"
)

// Report is the fleet at one moment.
type Report struct {
	MadeAt   time.Time `json:"madeAt"`
	Headline string    `json:"headline"`
	Jobs     []Job     `json:"jobs" doc:"Those that would gain most come first"`
	Fleet    Fleet     `json:"fleet"`
	History  *History  `json:"history,omitempty" doc:"Absent without a service"`
	Gaps     []string  `json:"gaps" doc:"What could not be read, and so is missing"`
}

// Job is a job that has not ended.
type Job struct {
	Cluster string `json:"cluster"`
	ID      string `json:"id"`
	Name    string `json:"name"`
	diagnosis.Diagnosis
	Throughput *float64      `json:"throughput,omitempty" doc:"Records in a second, as measured"`
	CPU        status.JobCPU `json:"cpu,omitzero"`
	plan.Prediction
	RightSize  *lending.RightSize `json:"rightSize,omitempty" doc:"Absent unless a service has seen the job for 20 minutes, alone in Guaranteed pods"`
	SizeAdvice string             `json:"sizeAdvice,omitempty" doc:"Absent unless another size is clearly better"`
}

// Gains reports whether a better placement or a loan is known.
func (j Job) Gains() bool { return j.SpeedUp > 1 }

// Gain is the prediction in a word.
func (j Job) Gain() string {
	switch {
	case j.Gains():
		return Times(j.SpeedUp)
	case j.SpeedUp == 0:
		return "unknown"
	}
	return "none"
}

// Fleet sums up the nodes.
type Fleet struct {
	Nodes     int    `json:"nodes"`
	ReadNodes int    `json:"nodesWithReading" doc:"Only these can be hot"`
	Hot       []Node `json:"hotNodes"`
	Slow      []Node `json:"slowNodes"`
	// ByLoad counts the nodes with a reading, by the tenth of their CPU that is in use.
	ByLoad []int  `json:"nodesByTenthOfLoad"`
	Cores  *Cores `json:"cores,omitempty" doc:"Absent unless Kubernetes knows a node that has a reading"`
}

// Node is a hot or slow one.
type Node struct {
	Name      string  `json:"name"`
	Load      float64 `json:"load,omitempty" doc:"The share of its CPU in use. Absent with no reading."`
	Speed     float64 `json:"speed" doc:"A usual node has 1"`
	Namespace string  `json:"namespace,omitempty" doc:"Set if the speed is what the jobs of one namespace have seen"`
}

// SpeedInWords follows the name of a slow node.
func (n Node) SpeedInWords() string {
	if n.Namespace == "" {
		return fmt.Sprintf("(speed %.2f)", n.Speed)
	}
	return fmt.Sprintf("(speed %.2f for the namespace %s)", n.Speed, n.Namespace)
}

// Cores are sums over the nodes that have a reading.
type Cores struct {
	Allocatable scoring.Cores `json:"allocatable"`
	Requested   scoring.Cores `json:"requested"`
	Used        scoring.Cores `json:"used"`
	Unused      scoring.Cores `json:"requestedAndUnused" doc:"Summed node by node"`
}

// History is what the service has recorded.
type History struct {
	Shadow  record.Tally  `json:"shadowDecisions" doc:"Predicted"`
	Applied record.Tally  `json:"appliedDecisions" doc:"Predicted, for the mode apply"`
	Moves   []record.Move `json:"moves" doc:"The latest that restarted their job. Each one's speedUp is predicted, and its result measured."`
	Loans   []record.Loan `json:"loans" doc:"Those that last"`

	SavableCores     scoring.Cores `json:"savableCores,omitempty" doc:"The sum of savedCores, over the jobs that are advised a smaller size"`
	SavableCoreHours float64       `json:"savableCoreHours,omitempty" doc:"The same, over the time for which each was observed"`
}

// MeasuredMoves are those for a hot node or a rebalance whose throughput is known before and after.
func (h History) MeasuredMoves() int { return len(h.speedUps()) }

// MeasuredSpeedUp is the geometric mean over those. It is 0 if there are none.
func (h History) MeasuredSpeedUp() float64 {
	speedUps := h.speedUps()
	if len(speedUps) == 0 {
		return 0
	}
	var sum float64
	for _, speedUp := range speedUps {
		sum += math.Log(speedUp)
	}
	return math.Exp(sum / float64(len(speedUps)))
}

func (h History) speedUps() (all []float64) {
	for _, move := range h.Moves {
		if !move.Drain && move.Result.SpeedUp() > 0 {
			all = append(all, move.Result.SpeedUp())
		}
	}
	return all
}

// Count is how many jobs pass a test.
func (r Report) Count(passes func(Job) bool) (count int) {
	for _, job := range r.Jobs {
		if passes(job) {
			count++
		}
	}
	return count
}

// rank puts the gains first, then the jobs that are held back, and those that keep up last.
func rank(jobs []Job) {
	keepsUp := func(job Job) int {
		if job.Verdict.IsHealthy() {
			return 1
		}
		return 0
	}
	slices.SortFunc(jobs, func(a, b Job) int {
		return cmp.Or(cmp.Compare(max(1, b.SpeedUp), max(1, a.SpeedUp)), keepsUp(a)-keepsUp(b),
			cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
	})
}

// headline takes jobs that are ranked.
func (r Report) headline() string {
	byVerdict := map[diagnosis.Verdict]int{}
	for _, job := range r.Jobs {
		if job.Verdict.IsTrouble() {
			byVerdict[job.Verdict]++
		}
	}
	if len(byVerdict) == 0 {
		return r.gainInWords()
	}
	var kinds []string
	for _, verdict := range slices.Sorted(maps.Keys(byVerdict)) {
		kinds = append(kinds, fmt.Sprint(byVerdict[verdict], " ", verdict))
	}
	inTrouble := r.Count(func(job Job) bool { return job.Verdict.IsTrouble() })
	lead := fmt.Sprintf("In trouble: %d of %s (%s). ", inTrouble, Counted(len(r.Jobs), "job"), strings.Join(kinds, ", "))
	if r.Count(Job.Gains) > 0 {
		return lead + r.gainInWords()
	}
	return lead + "No better placement is known, so see the remedies."
}

func (r Report) gainInWords() string {
	gaining, unknown := r.Count(Job.Gains), r.Count(func(job Job) bool { return job.SpeedUp == 0 })
	switch {
	case gaining > 0:
		return fmt.Sprintf("%s is predicted to help %d of %s, by up to %s.", r.meansInWords(), gaining, Counted(len(r.Jobs), "job"), r.Jobs[0].Gain())
	case unknown == len(r.Jobs) && (unknown > 0 || len(r.Gaps) > 0):
		return "It is not known whether there is anything to gain, as no job could be judged."
	case len(r.Jobs) == 0:
		return "It is not known whether there is anything to gain, as no running job was found."
	case unknown > 0:
		return fmt.Sprintf("There is nothing to gain for %s. The gain is not known for %d more.", Counted(len(r.Jobs)-unknown, "job"), unknown)
	case len(r.Gaps) > 0:
		return "There is nothing to gain now for the jobs that could be read."
	}
	return "There is nothing to gain now: no job would run faster with another placement."
}

func (r Report) meansInWords() string {
	switch r.Count(Job.GainsByALoan) {
	case 0:
		return "Better placement"
	case r.Count(Job.Gains):
		return "Lending CPU"
	}
	return "Lending CPU or better placement"
}

// Reasoning goes on from [Job.Gain].
func (j Job) Reasoning() string {
	if j.Gains() {
		return j.How
	}
	return "as " + j.How
}
