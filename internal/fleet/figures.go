package fleet

import (
	"cmp"
	"time"

	"slotwise/scoring"
)

// JobFigures are what Flink has counted of a running job. Their subtasks have no nodes yet.
type JobFigures struct {
	At time.Time
	// Delay is about how long before At Flink had fetched them.
	Delay    time.Duration
	Vertices []Vertex
	// Stages are the running vertices of a batch job.
	Stages  []Stage
	IsBatch bool
	// JVMCPU is the whole usage of each of the job's TaskManagers, by its own account.
	JVMCPU map[string]scoring.Cores
	// Containers are by TaskManager. Only those with the probe have one.
	Containers map[string]Container
	// Collecting is the share of its time that each of those JVMs spends collecting garbage.
	Collecting map[string]float64
	// Backlog is nil unless a source gives one.
	Backlog *Backlog
}

// Container is what the probe says of a TaskManager's CPU limit.
type Container struct {
	// Limit is 0 if there is none, or if it is not known.
	Limit scoring.Cores
	// Throttled is the share of the limit's periods in which the container used all of it.
	Throttled float64
}

// minBusy keeps a ratio of busy times finite.
const minBusy = 0.01

// BusyOn is the sum of the busy shares of the job's subtasks on one TaskManager.
func (f JobFigures) BusyOn(taskManager string) (busy float64, isCounted bool) {
	for _, vertex := range f.Vertices {
		for _, subtask := range vertex.Subtasks {
			if subtask.TaskManager == taskManager && !subtask.IsLegacySource {
				busy += subtask.Busy
				isCounted = true
			}
		}
	}
	return busy, isCounted
}

// Vertex is a chain of operators, with its running subtasks.
type Vertex struct {
	ID, Name     string
	SharingGroup string
	IsSource     bool
	// HasNoRecordCount is set for a source that is a whole job, if its operator's count could not be read.
	HasNoRecordCount bool
	// Parallelism also counts the subtasks that have no figures.
	Parallelism int
	Subtasks    []Subtask
	// MaxParallelism and Partitions are 0 if they are not known. Only a Kafka source has the latter.
	MaxParallelism, Partitions int
	IsKeyed                    bool
	// Unmeasured is the first subtask that runs and has no figures. Halted is the first that neither runs nor has finished. Each may be nil.
	Unmeasured, Halted *Absentee
	// Backlog is nil but for a source that gives one.
	Backlog *Backlog
}

// Absentee is a subtask with no figures, and how many of its vertex are like it.
type Absentee struct {
	Index, Count        int
	TaskManager, Status string
}

// Subtask is one subtask over the last few seconds.
type Subtask struct {
	Index            int         `json:"subtask"`
	TaskManager      string      `json:"taskManager"`
	Node             string      `json:"node,omitempty" doc:"Absent if the TaskManager can't be mapped"`
	Busy             float64     `json:"busy" doc:"The share of its time"`
	BackPressured    float64     `json:"backPressured" doc:"The share of its time"`
	RecordsPerSecond float64     `json:"recordsPerSecond" doc:"Read, or for a source written"`
	Thread           *ThreadTime `json:"thread,omitempty" doc:"Absent without the probe"`
	// UsualRecordsPerSecond is a mean over about a minute, which a burst hardly moves.
	UsualRecordsPerSecond float64 `json:"-"`
	// SteadyRecordsPerSecond is a source's mean over the last 40 s. It is 0 until the attempt has settled for that long.
	SteadyRecordsPerSecond float64 `json:"-"`
	// BestEffort is the lowest Effort of this attempt so far.
	BestEffort float64 `json:"-"`
	AgeSeconds float64 `json:"-"`
	// IsLegacySource is set if Flink counts no busy time for it. Busy is then its thread's time, or 0 without the probe.
	IsLegacySource bool `json:"-"`
}

// ThreadTime is what Linux has counted for a subtask's thread.
type ThreadTime struct {
	OnCPU   float64 `json:"onCpu" doc:"The share of its time"`
	Waiting float64 `json:"waitingForCpu" doc:"The share of its time"`
}

// Runnable is the share of its time in which the thread wanted a core.
func (t ThreadTime) Runnable() float64 { return t.OnCPU + t.Waiting }

// IsBusyKnown is false for a legacy source without the probe.
func (s Subtask) IsBusyKnown() bool { return !s.IsLegacySource || s.Thread != nil }

// Effort is the busy time for one record. If no records are counted, busy time alone must do.
func (s Subtask) Effort() float64 { return max(s.Busy, minBusy) / cmp.Or(s.RecordsPerSecond, 1) }

// HasThroughput reports whether the records of all sources have been counted.
func (f JobFigures) HasThroughput() bool {
	isCounted := false
	for _, vertex := range f.Vertices {
		if vertex.IsSource && (len(vertex.Subtasks) == 0 || vertex.HasNoRecordCount) {
			return false
		}
		isCounted = isCounted || vertex.IsSource
	}
	return isCounted
}

// Throughput is the records that the job's sources write in a second.
func Throughput(vertices []Vertex) (recordsPerSecond float64) {
	for _, vertex := range vertices {
		for _, s := range vertex.Subtasks {
			if vertex.IsSource {
				recordsPerSecond += s.RecordsPerSecond
			}
		}
	}
	return recordsPerSecond
}

// SteadyThroughput is [Throughput] over a longer time, which has nothing of the job's start. It is 0 until that is known.
func SteadyThroughput(vertices []Vertex) (recordsPerSecond float64) {
	for _, vertex := range vertices {
		for _, s := range vertex.Subtasks {
			recordsPerSecond += s.SteadyRecordsPerSecond
		}
	}
	return recordsPerSecond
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
