package lending

import (
	"iter"
	"slices"

	"slotwise/internal/capacity"
	"slotwise/internal/diagnosis"
	"slotwise/internal/fleet"
	"slotwise/scoring"
)

// Margin is how much more than its usage a pod gets, as a limit throttles well before it is used up.
const Margin = 1.2

// Job is a job with the pods that it runs in.
type Job struct {
	diagnosis.Appetite
	// Pods are those that have a CPU limit.
	Pods []*fleet.Pod
	// usage is by position in Pods. It is nil if it is not known.
	usage []scoring.Cores
}

// JobOf takes one of the view's cluster.
func JobOf(view *capacity.View, workload *diagnosis.Workload, job fleet.Job, verdict diagnosis.Verdict) Job {
	described := Job{Appetite: workload.AppetiteOf(job, verdict)}
	for id, pod := range podsOf(view, job.ID) {
		described.Pods, described.usage = append(described.Pods, pod), append(described.usage, described.Usage[id])
	}
	if slices.Contains(described.usage, 0) {
		described.usage = nil
	}
	return described
}

// PodsOf are those with a CPU limit in which a job of the view's cluster has slots.
func PodsOf(view *capacity.View, jobID string) (pods []*fleet.Pod) {
	for _, pod := range podsOf(view, jobID) {
		pods = append(pods, pod)
	}
	return pods
}

// podsOf gives each under the id of its TaskManager.
func podsOf(view *capacity.View, jobID string) iter.Seq2[string, *fleet.Pod] {
	return func(yield func(string, *fleet.Pod) bool) {
		for _, tm := range view.Polled().TaskManagers {
			if tm.SlotsByJob[jobID] == 0 || tm.Pod == nil {
				continue
			}
			// The watch has a resize before the next poll does.
			pod := view.Snapshot().Pod(tm.Pod.PodName)
			if pod.Sizing() != nil && pod.OwnSize().Limit > 0 && !yield(tm.ID, pod) {
				return
			}
		}
	}
}

// Load is the usage of its most loaded pod, over that pod's own limit. It is 0 if it is not known.
func (j Job) Load() (load float64) {
	for i, usage := range j.usage {
		load = max(load, float64(usage/j.Pods[i].OwnSize().Limit))
	}
	return load
}

// UsableFactor is the multiple of its own size from which more would not make the job faster.
func (j Job) UsableFactor(lendFactor float64) float64 {
	if j.usage == nil {
		return lendFactor
	}
	return min(lendFactor, Margin*j.Load()*j.MostSpeedUp)
}

// LimitsAt gives the most loaded pod a multiple of its own limit, and each other one what it needs at that pace.
func (j Job) LimitsAt(factor float64) []scoring.Cores {
	limits, load := make([]scoring.Cores, len(j.Pods)), j.Load()
	for i, pod := range j.Pods {
		own := pod.OwnSize().Limit
		limits[i] = scoring.Cores(factor) * own
		if j.usage != nil {
			limits[i] = min(limits[i], scoring.Cores(Margin*factor/load)*j.usage[i])
		}
		limits[i] = max(own, limits[i])
	}
	return limits
}

// SpeedUp is how many times as much a strained job could do with these limits. It needs the usage to be known.
func (j Job) SpeedUp(limits map[fleet.PodName]scoring.Cores) float64 {
	speedUp, mostRaised := j.MostSpeedUp, 1.0
	for i, pod := range j.Pods {
		speedUp = min(speedUp, float64(limits[pod.PodName]/j.usage[i]))
		mostRaised = max(mostRaised, float64(limits[pod.PodName]/pod.CPULimit))
	}
	return max(1, min(speedUp, mostRaised))
}
