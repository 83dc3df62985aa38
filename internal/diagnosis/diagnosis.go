// Package diagnosis says what each subtask of a running job costs, and what holds the job back. It has no clock and no I/O.
package diagnosis

import (
	"fmt"
	"math"
	"time"

	"slotwise/internal/fleet"
	"slotwise/scoring"
)

// Verdict is the cause that was found.
type Verdict string

// The verdicts.
const (
	KeepingUp     Verdict = "keeping-up"
	CatchingUp    Verdict = "catching-up"
	Stalled       Verdict = "stalled"
	Restarting    Verdict = "restarting"
	ShortOfMemory Verdict = "short-of-memory"
	Throttled     Verdict = "throttled"
	HotNode       Verdict = "hot-node"
	SlowNode      Verdict = "slow-node"
	Skew          Verdict = "skew"
	SlowOperator  Verdict = "slow-operator"
	Waiting       Verdict = "waiting"
	FallingBehind Verdict = "falling-behind"
	Unknown       Verdict = "unknown"
)

// IsShortOfCPU reports whether more CPU for some of its subtasks might make the job faster.
func (v Verdict) IsShortOfCPU() bool {
	return v.BlamesTheNode() || v == Throttled || v == Skew || v == SlowOperator
}

// IsHealthy reports whether the job needs nothing.
func (v Verdict) IsHealthy() bool { return v == KeepingUp || v == CatchingUp }

// IsTrouble reports whether the job needs a remedy.
func (v Verdict) IsTrouble() bool { return !v.IsHealthy() && v != Unknown && v != "" }

// BlamesTheNode reports whether another node would cure the job.
func (v Verdict) BlamesTheNode() bool { return v == HotNode || v == SlowNode }

// SlowFactor is how many times the usual time for a record makes a subtask slow.
const SlowFactor = 1.5

// Diagnosis is a verdict with its evidence.
type Diagnosis struct {
	Verdict     Verdict           `json:"verdict" enum:"keeping-up,throttled,hot-node,slow-node,skew,slow-operator,waiting,falling-behind,unknown,catching-up,stalled,restarting,short-of-memory"`
	Summary     string            `json:"summary"`
	Remedy      string            `json:"remedy,omitempty" doc:"Absent unless something holds the job back"`
	Set         map[string]string `json:"set,omitempty" doc:"The keys of Flink that the remedy changes, with their new values"`
	SecondsLeft float64           `json:"secondsLeft,omitempty" doc:"Until a job that is catching up has done so"`
	Headroom    float64           `json:"headroom,omitempty" doc:"A job that keeps up could take at least this many times its input. Absent if it is not known."`
	// Inferred is also said in the summary.
	Inferred bool `json:"inferred,omitempty" doc:"The cause was inferred without the probe's figures"`
	// Evidence is nil unless something holds the job back.
	Evidence *Evidence      `json:"evidence,omitempty"`
	Backlog  *fleet.Backlog `json:"backlog,omitempty" doc:"Absent unless a source gives pendingRecords, or the lag of its event time"`
}

// LagSeconds is nil if it is not known.
func (d Diagnosis) LagSeconds() *float64 {
	if d.Backlog == nil {
		return nil
	}
	return d.Backlog.Seconds
}

// Evidence is the subtask that sets the job's pace, beside the others of its vertex.
type Evidence struct {
	Vertex string `json:"vertex"`
	fleet.Subtask
	NodeCPU                 float64 `json:"nodeCpu,omitempty" doc:"The share of its CPU that the node uses. Absent with no valid reading."`
	Siblings                int     `json:"siblings" doc:"How many other subtasks the vertex has. With none, their figures mean nothing."`
	SiblingBusy             float64 `json:"siblingBusy" doc:"The median of the vertex's other subtasks"`
	SiblingRecordsPerSecond float64 `json:"siblingRecordsPerSecond" doc:"The median of the vertex's other subtasks"`
	Slowdown                float64 `json:"slowdown" doc:"Its time for a record, over that on other nodes, or else over its own best"`
	MostBackPressured       float64 `json:"mostBackPressured" doc:"The highest share in the job"`

	CPUUsage  *scoring.Cores `json:"cpuUsage,omitempty" doc:"Its TaskManager's. Absent if it is not known."`
	CPULimit  scoring.Cores  `json:"cpuLimit,omitempty" doc:"Its TaskManager's"`
	Throttled float64        `json:"throttled,omitempty" doc:"The share of the limit's periods in which the TaskManager was stopped"`
}

// Diagnose says what holds one of the cluster's jobs back, by its last figures alone. A [Tracker] steadies that.
// The cases are in the order of the first table in docs/diagnosis.md.
func (w *Workload) Diagnose(job fleet.Job) Diagnosis {
	now, found := w.fleet.Freshness().Now, symptomsOf(job.Figures)
	found.backlog = found.backlog.FallenFor(now.Sub(job.Figures.At) + job.Figures.Delay)
	failures, stopped, still := recentFailures(job, now), haltedVertex(job, now), stalledSource(job)
	var diagnosis Diagnosis
	switch {
	case len(failures) > 0:
		diagnosis = restarting(failures, job.Failures.LastCause, now)
	case !w.IsFresh(job):
		return Diagnosis{Verdict: Unknown, Summary: "Flink has given no figures for the job yet"}
	case stopped != nil:
		return halted(*stopped)
	case !found.hasBusyTimes && !found.hasLegacySource:
		return Diagnosis{Verdict: Unknown, Summary: "Flink has given no figures for the job yet, or has stopped fetching them"}
	case found.isBehind() && still != nil && !w.isShortOfMemory(job):
		diagnosis = stalled(*still)
	case found.isBehind() && found.backlog.Growth == nil:
		diagnosis = Diagnosis{Verdict: Unknown, Summary: "the job is " + found.lagInWords() + " behind, and it is not known yet whether it gains"}
	case found.isBehind() && found.isGaining():
		diagnosis = catchingUp(found)
	case found.isHeldBack():
		diagnosis = w.findCause(job, found)
	case !found.hasBusyTimes && found.backlog == nil:
		return Diagnosis{Verdict: Unknown, Summary: "the job is one legacy source, whose busy time only the probe can give"}
	case found.unmeasured != "" && found.backlog == nil:
		return Diagnosis{Verdict: Unknown, Summary: found.unmeasured + ", and the others keep up"}
	default:
		diagnosis = keepingUp(found)
	}
	if w.IsFresh(job) {
		diagnosis.Backlog = found.backlog
	}
	return diagnosis
}

func keepingUp(found symptoms) Diagnosis {
	summary := fmt.Sprintf("the job keeps up: its busiest subtask is busy %.0f%% of the time", 100*found.mostBusy())
	switch {
	case found.backlog != nil:
		summary = fmt.Sprintf("the job keeps up: its backlog is %.0f records", found.backlog.Records)
	case found.hasLegacySource:
		summary += ", though Flink does not say how busy its legacy source is"
	}
	return Diagnosis{Verdict: KeepingUp, Summary: summary}
}

func catchingUp(found symptoms) Diagnosis {
	left := found.secondsLeft()
	summary := fmt.Sprintf("the job is %s behind, and will have caught up in about %s", found.lagInWords(), inWords(left))
	return Diagnosis{Verdict: CatchingUp, Summary: summary, SecondsLeft: math.Round(left)}
}

func inWords(seconds float64) string {
	const century = 100 * 365 * 24 * 3600
	return (time.Duration(math.Round(min(seconds, century))) * time.Second).String()
}

// WithHeadroom completes the diagnosis of a job that keeps up. It is apart, as it looks at each of the job's nodes.
func (w *Workload) WithHeadroom(diagnosis Diagnosis, job fleet.Job) Diagnosis {
	const least, most = 1.1, 10
	found := symptomsOf(job.Figures)
	if diagnosis.Verdict != KeepingUp || !w.IsFresh(job) || found.unmeasured != "" || found.throughput == 0 {
		return diagnosis
	}
	headroom := float64(most)
	for _, vertex := range job.Figures.Vertices {
		for _, s := range vertex.Subtasks {
			h := w.hostOf(s)
			if !s.IsBusyKnown() || h.usage() == 0 || h.Supply == 0 || h.Throttled >= mostly {
				return diagnosis
			}
			headroom = min(headroom, 1/s.Busy, float64(h.Supply)/h.usage())
		}
	}
	if headroom >= least {
		diagnosis.Headroom = math.Floor(10*headroom) / 10
		diagnosis.Summary += fmt.Sprintf(", and it could take at least %.1f times its input", diagnosis.Headroom)
	}
	return diagnosis
}
