// Package irlate finds the stragglers of batch stages, and the nodes for their backups, after
// Wang Shaojuan's IR-LATE. It has no clock and no I/O.
package irlate

import (
	"cmp"
	"math"
	"slices"

	"slotwise/internal/fleet"
	"slotwise/internal/record"
)

const (
	// slowPercentile is the paper's threshold for both slow tasks and slow nodes.
	slowPercentile = 0.25
	maxProgress    = 0.99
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

func timeLeft(e record.TaskEstimate) float64 {
	if e.Stuck {
		return math.Inf(1)
	}
	return e.SecondsLeft
}

// HasFigures reports whether Flink has counted enough to compare tasks. It counts nothing for a
// job of one vertex.
func HasFigures(s fleet.Stage) bool {
	counted := slices.DeleteFunc(slices.Clone(s.Tasks), func(t fleet.Task) bool { return t.CountedSeconds <= 0 })
	return len(counted) > 1 && slices.ContainsFunc(counted, func(t fleet.Task) bool { return t.Records > 0 })
}

// rateOf goes by the clock once a task stands still, as a frozen TaskManager reports nothing new.
func rateOf(t fleet.Task, rules Rules) float64 {
	if isStill(t, rules) {
		return t.Records / t.AgeSeconds
	}
	return t.Records / t.CountedSeconds
}

func isStill(t fleet.Task, rules Rules) bool {
	return !t.Finished && t.StillSeconds >= rules.MinAgeSeconds
}

func isCounted(t fleet.Task, rules Rules) bool { return t.CountedSeconds > 0 || isStill(t, rules) }

func sizeOf(t fleet.Task) float64 { return cmp.Or(t.InputBytes, 1) }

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

func measure(s fleet.Stage, rules Rules) yardstick {
	var sizes, densities, finishedDensities, finishedSeconds []float64
	y := yardstick{rules: rules, slowNodes: map[string]bool{}}
	byNode := map[string][]float64{}
	for _, t := range s.Tasks {
		if !isCounted(t, rules) {
			continue
		}
		y.rates = append(y.rates, rateOf(t, rules))
		byNode[t.Node] = append(byNode[t.Node], rateOf(t, rules))
		sizes = append(sizes, sizeOf(t))
		densities = append(densities, t.Records/sizeOf(t))
		if t.Finished {
			finishedDensities = append(finishedDensities, t.Records/sizeOf(t))
			finishedSeconds = append(finishedSeconds, t.AgeSeconds)
		}
	}
	slices.Sort(y.rates)
	y.density = cmp.Or(median(finishedDensities), median(densities))
	y.size = median(sizes)
	y.finishedSeconds = median(finishedSeconds)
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
func (y yardstick) estimate(t fleet.Task) (e record.TaskEstimate, isSlow bool) {
	own, _ := slices.BinarySearch(y.rates, rateOf(t, y.rules))
	siblings := slices.Delete(slices.Clone(y.rates), own, own+1)
	e = record.TaskEstimate{RecordsPerSecond: rateOf(t, y.rules), SiblingRecordsPerSecond: percentile(siblings, 0.5)}
	if e.SiblingRecordsPerSecond == 0 || y.density == 0 {
		return e, false
	}
	expected := max(y.density*sizeOf(t), t.Records/maxProgress)
	e.Progress = t.Records / expected
	e.DataShare = expected / (y.density * y.size)
	e.FreshSeconds = expected / e.SiblingRecordsPerSecond
	// A sort counts nothing while it sorts, so standing still is not enough.
	e.Stuck = isStill(t, y.rules) && e.RecordsPerSecond < e.SiblingRecordsPerSecond/2
	if !e.Stuck && e.RecordsPerSecond > 0 {
		e.SecondsLeft = (expected - t.Records) / e.RecordsPerSecond
	}
	slowRate := min(percentile(siblings, slowPercentile), e.SiblingRecordsPerSecond/slowFactor)
	return e, e.RecordsPerSecond < slowRate && e.FreshSeconds < timeLeft(e)
}

// isLateFromSkew is asked of a task that is not slow.
func (y yardstick) isLateFromSkew(t fleet.Task, e record.TaskEstimate) bool {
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
