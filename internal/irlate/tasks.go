// Package irlate finds the stragglers of batch stages, and the nodes for their backups, after
// Wang Shaojuan's IR-LATE. It has no clock and no I/O.
package irlate

import (
	"cmp"
	"math"
	"slices"
)

const (
	// slowPercentile is the paper's threshold for both slow tasks and slow nodes.
	slowPercentile = 0.25
	mostProgress   = 0.99
	// slowFactor is more than rates differ by chance. Some task is always below the percentile.
	slowFactor = 1.5
	// skewFactor is how many times its siblings' data is more than chance.
	skewFactor = 1.5
)

// Rules are what an operator sets.
type Rules struct {
	MinAgeSeconds      float64
	DiskBytesPerSecond float64
}

// Stage is a vertex of a batch job, with its tasks that run or have finished.
type Stage struct {
	Job, Vertex, Name string
	Tasks             []Task
}

// Task is the leading attempt of a subtask.
type Task struct {
	Subtask, Attempt  int
	TaskManager, Node string
	Finished          bool
	HasBackup         bool
	// Records and Bytes were counted CountedSeconds into the attempt, which is 0 if they never were.
	Records, Bytes, CountedSeconds float64
	// StillSeconds is how long Records has not changed.
	AgeSeconds, StillSeconds float64
	// InputBytes is 0 if it is not known.
	InputBytes float64
}

// Estimate is how a task stands beside its siblings.
type Estimate struct {
	Progress                float64 `json:"progress" doc:"An upper bound until a sibling has finished"`
	RecordsPerSecond        float64 `json:"recordsPerSecond"`
	SiblingRecordsPerSecond float64 `json:"siblingRecordsPerSecond" doc:"The median"`
	SecondsLeft             float64 `json:"secondsLeft" doc:"0 for a task that is stuck"`
	FreshSeconds            float64 `json:"freshSeconds" doc:"What a new attempt would take at the siblings' rate"`
	Stuck                   bool    `json:"stuck,omitempty"`
	DataShare               float64 `json:"dataShare" doc:"Its data over its siblings' median"`
}

func (e Estimate) timeLeft() float64 {
	if e.Stuck {
		return math.Inf(1)
	}
	return e.SecondsLeft
}

// HasFigures reports whether Flink has counted enough to compare tasks. It counts nothing for a
// job of one vertex.
func (s Stage) HasFigures() bool {
	counted := slices.DeleteFunc(slices.Clone(s.Tasks), func(t Task) bool { return t.CountedSeconds <= 0 })
	return len(counted) > 1 && slices.ContainsFunc(counted, func(t Task) bool { return t.Records > 0 })
}

// rate goes by the clock once a task stands still, as a frozen TaskManager reports nothing new.
func (t Task) rate(rules Rules) float64 {
	if t.isStill(rules) {
		return t.Records / t.AgeSeconds
	}
	return t.Records / t.CountedSeconds
}

func (t Task) isStill(rules Rules) bool { return !t.Finished && t.StillSeconds >= rules.MinAgeSeconds }

func (t Task) isCounted(rules Rules) bool { return t.CountedSeconds > 0 || t.isStill(rules) }

func (t Task) size() float64 { return cmp.Or(t.InputBytes, 1) }

// yardstick is what a stage's tasks are measured by.
type yardstick struct {
	rules Rules
	// rates are sorted.
	rates []float64
	// density is the records in a unit of input. Until a task has finished, it is what the median
	// task has done so far, which is too little and so errs against a backup.
	density, size float64
	// finishedSeconds is the median time of the finished tasks, or 0.
	finishedSeconds float64
	slowNodes       map[string]bool
}

func (s Stage) measure(rules Rules) yardstick {
	var sizes, densities, finishedDensities, finishedSeconds []float64
	y, byNode := yardstick{rules: rules, slowNodes: map[string]bool{}}, map[string][]float64{}
	for _, t := range s.Tasks {
		if !t.isCounted(rules) {
			continue
		}
		y.rates, byNode[t.Node] = append(y.rates, t.rate(rules)), append(byNode[t.Node], t.rate(rules))
		sizes, densities = append(sizes, t.size()), append(densities, t.Records/t.size())
		if t.Finished {
			finishedDensities, finishedSeconds = append(finishedDensities, t.Records/t.size()), append(finishedSeconds, t.AgeSeconds)
		}
	}
	slices.Sort(y.rates)
	y.density, y.size, y.finishedSeconds = cmp.Or(median(finishedDensities), median(densities)), median(sizes), median(finishedSeconds)
	var nodeRates []float64
	for _, rates := range byNode {
		nodeRates = append(nodeRates, mean(rates))
	}
	slices.Sort(nodeRates)
	for node, rates := range byNode {
		y.slowNodes[node] = mean(rates) < percentile(nodeRates, slowPercentile)
	}
	return y
}

// estimate also says whether a task is slow: its rate is below the 25th percentile of its
// siblings' and well below their median, and a fresh attempt would finish first.
//
//	progress  = min(0.99, records done / records expected)
//	time left = (1 − progress) / (progress / elapsed)
func (y yardstick) estimate(t Task) (e Estimate, isSlow bool) {
	own, _ := slices.BinarySearch(y.rates, t.rate(y.rules))
	siblings := slices.Delete(slices.Clone(y.rates), own, own+1)
	e = Estimate{RecordsPerSecond: t.rate(y.rules), SiblingRecordsPerSecond: percentile(siblings, 0.5)}
	if e.SiblingRecordsPerSecond == 0 || y.density == 0 {
		return e, false
	}
	expected := max(y.density*t.size(), t.Records/mostProgress)
	e.Progress, e.DataShare, e.FreshSeconds = t.Records/expected, expected/(y.density*y.size), expected/e.SiblingRecordsPerSecond
	// A sort counts nothing while it sorts, so standing still is not enough.
	if e.Stuck = t.isStill(y.rules) && e.RecordsPerSecond < e.SiblingRecordsPerSecond/2; !e.Stuck && e.RecordsPerSecond > 0 {
		e.SecondsLeft = (expected - t.Records) / e.RecordsPerSecond
	}
	return e, e.RecordsPerSecond < min(percentile(siblings, slowPercentile), e.SiblingRecordsPerSecond/slowFactor) && e.FreshSeconds < e.timeLeft()
}

// isLateFromSkew is asked of a task that is not slow.
func (y yardstick) isLateFromSkew(t Task, e Estimate) bool {
	return y.finishedSeconds > 0 && t.AgeSeconds > skewFactor*y.finishedSeconds && e.DataShare >= skewFactor
}

// percentile interpolates between sorted values. It is 0 for none.
func percentile(sorted []float64, share float64) float64 {
	if len(sorted) == 0 {
		return 0
	}
	whole, part := math.Modf(share * float64(len(sorted)-1))
	below := sorted[int(whole)]
	return below + part*(sorted[min(int(whole)+1, len(sorted)-1)]-below)
}

func median(values []float64) float64 { return percentile(slices.Sorted(slices.Values(values)), 0.5) }

func mean(values []float64) (sum float64) {
	for _, value := range values {
		sum += value
	}
	return sum / float64(len(values))
}
