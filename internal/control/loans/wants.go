package loans

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"slotwise/internal/capacity"
	"slotwise/internal/diagnosis"
	"slotwise/internal/fleet"
	"slotwise/internal/plan"
	"slotwise/internal/plan/lending"
	"slotwise/internal/settings"
	"slotwise/scoring"
)

// The causes of a loan.
const (
	strained = "a CPU limit held the job back"
	starting = "the job was starting"
	newJVM   = "a TaskManager was starting"
)

// warmUp is how long a new JVM counts as starting. The hold comes on top.
const warmUp = 15 * time.Second

// borrowing is one cluster in one pass.
type borrowing struct {
	*capacity.View
	// pods are its marked ones, by name.
	pods  []*fleet.Pod
	wants map[fleet.PodName]want
	// groups are the pods that rise and fall together: those of each job, and then each other one alone.
	groups [][]*fleet.Pod
	// whyOff is set if it gets no loans. lendFactor is the highest of its jobs.
	whyOff     string
	lendFactor float64
	// load and lagSeconds are the highest of its jobs. They are 0 and nil if they are not known.
	load       float64
	lagSeconds *float64
}

// jobs are those that have not ended, in order.
func (b *borrowing) jobs() (jobs []fleet.Job) {
	if b.Polled() == nil {
		return nil
	}
	for _, id := range slices.Sorted(maps.Keys(b.Polled().Jobs)) {
		if job := b.Polled().Jobs[id]; !job.Ended() {
			jobs = append(jobs, job)
		}
	}
	return jobs
}

// findWants notes in efficiencies what the next pass needs of this one's.
func (l *Lender) findWants(b *borrowing, efficiencies map[plan.Job]float64) {
	inForce, all := b.Settings(), b.jobs()
	served := slices.DeleteFunc(slices.Clone(all), func(job fleet.Job) bool { return !inForce.LendsTo(job.Name) })
	switch {
	case inForce.Mode != settings.Apply:
		b.whyOff = "the mode is " + string(inForce.Mode)
	case len(served) == 0 && (len(all) > 0 || inForce.LendCPU != settings.AutoLoans):
		b.whyOff = "the setting lendCpu is not auto"
	case len(served) == 0:
		b.lendFactor = inForce.LendFactor
	}
	isFailing, workload := false, b.Workload()
	hasLoan := slices.ContainsFunc(b.pods, func(pod *fleet.Pod) bool { return pod.Lent().Limit > 0 })
	for _, job := range served {
		lendFactor := inForce.LendFactorFor(job.Name)
		b.lendFactor = max(b.lendFactor, lendFactor)
		if !hasLoan && workload.IsAtEase(job) {
			continue
		}
		found := l.Verdicts.Diagnose(workload, job)
		isFailing = isFailing || found.Verdict == diagnosis.Restarting
		key := plan.Job{Cluster: b.Cluster(), ID: job.ID}
		efficiencies[key] = b.addJob(lending.JobOf(b.View, workload, job, found.Verdict), lendFactor, l.efficiencies[key])
		b.lagSeconds = higher(b.lagSeconds, found.LagSeconds())
	}
	for _, pod := range b.pods {
		_, hasJob := b.wants[pod.PodName]
		isNew := !isFailing && b.whyOff == "" && b.Now().Sub(pod.Sizing().StartedAt) < warmUp
		if isNew {
			b.want(pod, want{scoring.Cores(b.lendFactor) * pod.OwnSize().Limit, newJVM})
		}
		if !hasJob && (isNew || pod.Lent().Limit > 0) {
			b.groups = append(b.groups, []*fleet.Pod{pod})
		}
	}
}

// addJob takes and returns the job's efficiency: its throughput over its load, when it last ran flat out. That is 0 if it never did.
func (b *borrowing) addJob(job lending.Job, lendFactor, efficiency float64) float64 {
	load, cause, factor := job.Load(), "", 1.0
	switch {
	case job.IsStarting:
		cause, factor = starting, lendFactor
	case job.IsStrained:
		cause, factor = strained, job.UsableFactor(lendFactor)
		if load > 0 {
			efficiency = job.Throughput / load
		}
	case load > 1 && efficiency > 0:
		// Usage overstates what the input needs, as records get cheaper under load.
		factor = lending.Margin * min(load, job.Throughput/efficiency)
	case load > 1:
		factor = lending.Margin * load
	}
	for i, limit := range job.LimitsAt(factor) {
		b.want(job.Pods[i], want{limit, cause})
	}
	b.groups = append(b.groups, job.Pods)
	b.load = max(b.load, load)
	return efficiency
}

func (b *borrowing) want(pod *fleet.Pod, more want) {
	before := b.wants[pod.PodName]
	b.wants[pod.PodName] = want{max(before.limit, more.limit), cmp.Or(before.cause, more.cause)}
}

// higher is nil only if both are.
func higher(a, b *float64) *float64 {
	if a == nil || (b != nil && *b > *a) {
		return b
	}
	return a
}
