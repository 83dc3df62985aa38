// Package diagnosis says what each subtask of a running job costs, and what holds the job back. It has no clock and no I/O.
package diagnosis

import (
	"fmt"

	"slotwise/internal/fleet"
	"slotwise/scoring"
)

// Verdict is the cause that was found.
type Verdict string

// The verdicts.
const (
	KeepingUp     Verdict = "keeping-up"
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

// BlamesTheNode reports whether another node would cure the job.
func (v Verdict) BlamesTheNode() bool { return v == HotNode || v == SlowNode }

const (
	// A job is held back if a subtask is this back-pressured, or never idle. A source need only be
	// saturated, unless its backlog shows that it keeps up.
	obstructed, neverIdle, saturated = 0.25, 0.99, 0.9
	// A backlog grows if it gains this share of the throughput.
	minGrowth = 0.05
	// A subtask that is less busy than this holds nothing back.
	suspect = 0.5
	// SlowFactor is how many times the usual time for a record makes a subtask slow.
	SlowFactor = 1.5
)

// Diagnosis is a verdict with its evidence.
type Diagnosis struct {
	Verdict Verdict `json:"verdict" enum:"keeping-up,throttled,hot-node,slow-node,skew,slow-operator,waiting,falling-behind,unknown"`
	Summary string  `json:"summary"`
	Remedy  string  `json:"remedy,omitempty" doc:"Absent unless something holds the job back"`
	// Inferred is also said in the summary.
	Inferred bool `json:"inferred,omitempty" doc:"The cause was inferred without the probe's figures"`
	// Evidence is nil unless something holds the job back.
	Evidence *Evidence      `json:"evidence,omitempty"`
	Backlog  *fleet.Backlog `json:"backlog,omitempty" doc:"Absent unless a source gives pendingRecords"`
}

// Evidence is the subtask that sets the job's pace, beside the others of its vertex.
type Evidence struct {
	Vertex string `json:"vertex"`
	fleet.Subtask
	NodeCPU                 float64 `json:"nodeCpu,omitempty" doc:"The share of its CPU that the node uses. Absent with no valid reading."`
	SiblingBusy             float64 `json:"siblingBusy" doc:"The median of the vertex's other subtasks"`
	SiblingRecordsPerSecond float64 `json:"siblingRecordsPerSecond" doc:"The median of the vertex's other subtasks"`
	Slowdown                float64 `json:"slowdown" doc:"Its time for a record, over that on other nodes, or else over its own best"`
	MostBackPressured       float64 `json:"mostBackPressured" doc:"The highest share in the job"`

	CPUUsage  *scoring.Cores `json:"cpuUsage,omitempty" doc:"Its TaskManager's. Absent if it is not known."`
	CPULimit  scoring.Cores  `json:"cpuLimit,omitempty" doc:"Its TaskManager's"`
	Throttled float64        `json:"throttled,omitempty" doc:"The share of the limit's periods in which the TaskManager was stopped"`
}

// symptoms sum up a job's figures.
type symptoms struct {
	mostBusySource, mostBackPressured float64
	// hasBusyTimes is set if the busy time of any subtask is known, and hasLegacySource if Flink lacks that of any.
	hasBusyTimes, hasLegacySource bool
	// mostBusyInside is over the subtasks that are no sources.
	mostBusyInside float64
	throughput     float64
	backlog        *fleet.Backlog
}

func symptomsOf(figures fleet.JobFigures) symptoms {
	found := symptoms{throughput: fleet.Throughput(figures.Vertices), backlog: figures.Backlog}
	for _, vertex := range figures.Vertices {
		for _, s := range vertex.Subtasks {
			found.hasBusyTimes = found.hasBusyTimes || s.IsBusyKnown()
			found.hasLegacySource = found.hasLegacySource || s.IsLegacySource
			found.mostBackPressured = max(found.mostBackPressured, s.BackPressured)
			if vertex.IsSource {
				found.mostBusySource = max(found.mostBusySource, s.Busy)
			} else {
				found.mostBusyInside = max(found.mostBusyInside, s.Busy)
			}
		}
	}
	return found
}

func (s symptoms) mostBusy() float64 { return max(s.mostBusySource, s.mostBusyInside) }

// growth is 0 unless the backlog grows by more than it would by chance.
func (s symptoms) growth() float64 {
	if s.backlog == nil || s.backlog.Growth == nil || *s.backlog.Growth <= minGrowth*s.throughput {
		return 0
	}
	return *s.backlog.Growth
}

// isHeldBackInside reports whether something after the sources sets the pace.
func (s symptoms) isHeldBackInside() bool {
	return s.mostBackPressured >= obstructed || s.mostBusyInside >= neverIdle
}

// isHeldBack does not trust a source's busy time over its backlog, as many sources poll in a blocking call.
func (s symptoms) isHeldBack() bool {
	return s.isHeldBackInside() || s.growth() > 0 || (s.backlog == nil && s.mostBusySource >= saturated)
}

// Diagnose says what holds one of the cluster's jobs back, by its last figures alone. A [Tracker] steadies that.
func (w *Workload) Diagnose(job fleet.Job) Diagnosis {
	found := symptomsOf(job.Figures)
	var diagnosis Diagnosis
	switch {
	case !w.IsFresh(job) || (!found.hasBusyTimes && !found.hasLegacySource):
		return Diagnosis{Verdict: Unknown, Summary: "Flink has given no figures for the job yet"}
	case found.isHeldBack():
		diagnosis = w.findCause(job, found)
	case !found.hasBusyTimes && found.backlog == nil:
		return Diagnosis{Verdict: Unknown, Summary: "the job is one legacy source, whose busy time only the probe can give"}
	default:
		diagnosis = keepingUp(found)
	}
	diagnosis.Backlog = found.backlog
	return diagnosis
}

func keepingUp(found symptoms) Diagnosis {
	summary := fmt.Sprintf("the job keeps up: its busiest subtask is busy %.0f%% of the time", 100*found.mostBusy())
	switch {
	case found.backlog != nil:
		summary = fmt.Sprintf("the job keeps up: nothing is back-pressured, and its backlog is %.0f records", found.backlog.Records)
	case found.hasLegacySource:
		summary += ", though Flink does not say how busy its legacy source is"
	}
	return Diagnosis{Verdict: KeepingUp, Summary: summary}
}
