package diagnosis

import (
	"math"
	"time"

	"slotwise/internal/fleet"
	"slotwise/scoring"
)

// startingFor is about how long a job's figures take to show whether it is behind.
const startingFor, youngFor = 45 * time.Second, 2 * time.Minute

// Appetite is what a job could do with more CPU. It does not wait for a verdict to settle.
type Appetite struct {
	// IsStarting is set from a start or a restart until its figures tell. IsStrained is set while a CPU limit holds it back.
	IsStarting, IsStrained bool
	// IsYoung is set while its JVMs still compile, so that its usage says little of its needs.
	IsYoung bool
	// Usage is by TaskManager. It is nil unless all of them have a figure.
	Usage map[string]scoring.Cores
	// MostSpeedUp is where its busiest thread would have a whole core. It is infinite if that is not known.
	MostSpeedUp float64
	// Throughput is 0 if it is not known.
	Throughput float64
	// InputShare is its input over what it reads, and so 1 for a job that keeps up. It is 0 if it is not known.
	InputShare float64
}

// AppetiteOf takes the job's verdict. One that waits, is stalled or fails again and again is not strained.
func (w *Workload) AppetiteOf(job fleet.Job, verdict Verdict) Appetite {
	sinceChange := w.sinceChange(job)
	appetite := Appetite{MostSpeedUp: math.Inf(1), IsYoung: sinceChange < youngFor}
	isRestoring := job.RunningSince.IsZero() && sinceChange < waitingFor
	appetite.IsStarting = verdict != Restarting && !job.Figures.IsBatch && (sinceChange < startingFor || isRestoring)
	if appetite.IsStarting || !w.IsFresh(job) {
		return appetite
	}
	found, isAtLimit := symptomsOf(job.Figures), false
	appetite.Usage = map[string]scoring.Cores{}
	isKnown := true
	for _, vertex := range job.Figures.Vertices {
		for _, s := range vertex.Subtasks {
			h := w.hostOf(s)
			isAtLimit = isAtLimit || h.isAtLimit()
			isKnown = isKnown && h.usage() > 0 && !h.IsUsageEstimated
			appetite.Usage[s.TaskManager] = h.containerUsage()
			appetite.MostSpeedUp = min(appetite.MostSpeedUp, 1/h.coresOf(s))
		}
	}
	if !isKnown || found.unmeasured != "" {
		appetite.Usage = nil
	}
	canUseMore := verdict != Waiting && verdict != Stalled && verdict != Restarting
	appetite.IsStrained = canUseMore && isAtLimit && (found.isBehind() || found.isHeldBack())
	appetite.Throughput, _ = w.Throughput(job)
	appetite.InputShare = found.inputShare()
	return appetite
}

// IsAtEase is true only of a job that is neither starting nor strained. It looks at no node, and so is quick.
func (w *Workload) IsAtEase(job fleet.Job) bool {
	found := symptomsOf(job.Figures)
	return w.sinceChange(job) >= waitingFor && !found.isBehind() && !found.isHeldBack()
}

func (w *Workload) sinceChange(job fleet.Job) time.Duration {
	return w.fleet.Freshness().Now.Sub(time.UnixMilli(job.ChangedMillis))
}

// containerUsage includes what other processes than the JVM use.
func (h *host) containerUsage() scoring.Cores {
	if h.hasOtherProcesses() {
		return h.Limit
	}
	return scoring.Cores(h.usage())
}

// coresOf is what a subtask's own thread uses.
func (h *host) coresOf(s fleet.Subtask) float64 {
	if s.Thread != nil {
		return s.Thread.OnCPU
	}
	if s.Busy == 0 {
		return 0
	}
	return min(s.Busy, h.usage()*s.Busy/h.busy.sum)
}

func (s symptoms) inputShare() float64 {
	switch {
	case !s.isBehind() && !s.isHeldBack():
		return 1
	case s.backlog == nil || s.backlog.Input == nil || s.read() == 0:
		return 0
	}
	return *s.backlog.Input / s.read()
}
