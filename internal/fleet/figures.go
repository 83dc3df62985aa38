package fleet

import (
	"cmp"
	"time"

	"slotwise/scoring"
)

// JobFigures are what Flink has counted of a running job. Their subtasks have no nodes yet.
type JobFigures struct {
	At       time.Time
	Vertices []Vertex
	// Stages are the running vertices of a batch job.
	Stages []Stage
	// JVMCPU is the whole usage of each of the job's TaskManagers, by its own account.
	JVMCPU map[string]scoring.Cores
}

// minBusy keeps a ratio of busy times finite.
const minBusy = 0.01

// BusyOn is the sum of the busy shares of the job's subtasks on one TaskManager.
func (f JobFigures) BusyOn(taskManager string) (busy float64, isCounted bool) {
	for _, vertex := range f.Vertices {
		for _, subtask := range vertex.Subtasks {
			if subtask.TaskManager == taskManager {
				busy += subtask.Busy
				isCounted = true
			}
		}
	}
	return busy, isCounted
}

// Vertex is a chain of operators, with its running subtasks.
type Vertex struct {
	Name     string
	IsSource bool
	Subtasks []Subtask
}

// Subtask is one subtask over the last few seconds.
type Subtask struct {
	Index            int     `json:"subtask"`
	TaskManager      string  `json:"taskManager"`
	Node             string  `json:"node,omitempty" doc:"Absent if the TaskManager can't be mapped"`
	Busy             float64 `json:"busy" doc:"The share of its time"`
	BackPressured    float64 `json:"backPressured" doc:"The share of its time"`
	RecordsPerSecond float64 `json:"recordsPerSecond" doc:"Read, or for a source written"`
	// BestEffort is the lowest Effort of this attempt so far.
	BestEffort float64 `json:"-"`
}

// Effort is the busy time for one record. Flink counts no records for a job of one vertex, and
// then busy time alone must do.
func (s Subtask) Effort() float64 { return max(s.Busy, minBusy) / cmp.Or(s.RecordsPerSecond, 1) }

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
