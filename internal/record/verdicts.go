package record

// Finding is what is to be done about a late task.
type Finding string

// The findings.
const (
	BackUp Finding = "back-up"
	Skewed Finding = "skewed"
	Capped Finding = "capped"
	NoNode Finding = "no-node"
)

// StragglerVerdict is on one late task.
type StragglerVerdict struct {
	Job        string     `json:"job" doc:"The job's id"`
	Vertex     string     `json:"vertex"`
	VertexName string     `json:"vertexName"`
	Subtask    int        `json:"subtask"`
	Attempt    int        `json:"attempt"`
	Node       string     `json:"node" doc:"Where the late attempt runs"`
	Finding    Finding    `json:"finding" enum:"back-up,skewed,capped,no-node"`
	Why        string     `json:"why"`
	Class      StageClass `json:"class" enum:"cpu-bound,io-bound"`
	Load       float64    `json:"load" doc:"Of that node, for the class. 1 with no valid reading."`
	TaskEstimate
	Target *BackupTarget `json:"target,omitempty"`
}

// StageClass is what a stage is short of.
type StageClass string

// The classes.
const (
	CPUBound StageClass = "cpu-bound"
	IOBound  StageClass = "io-bound"
)

// BackupTarget is where a backup is to run.
type BackupTarget struct {
	Node        string  `json:"node"`
	TaskManager string  `json:"taskManager"`
	Load        float64 `json:"load"`
	Success     float64 `json:"success"`
	IsIdleSlot  bool    `json:"idleSlot,omitempty" doc:"The job holds a slot there already"`
}

// TaskHistory counts the attempts that have ended on a node.
type TaskHistory struct {
	Finished, Failed int
}

// Success is (finished + 1) / (finished + failed + 2), so that a new node starts at a half.
func (h TaskHistory) Success() float64 { return float64(h.Finished+1) / float64(h.Finished+h.Failed+2) }

// TaskEstimate is how a task stands beside its siblings.
type TaskEstimate struct {
	Progress                float64 `json:"progress" doc:"An upper bound until a sibling has finished"`
	RecordsPerSecond        float64 `json:"recordsPerSecond"`
	SiblingRecordsPerSecond float64 `json:"siblingRecordsPerSecond" doc:"The median"`
	SecondsLeft             float64 `json:"secondsLeft" doc:"0 for a task that is stuck"`
	FreshSeconds            float64 `json:"freshSeconds" doc:"What a new attempt would take at the siblings' rate"`
	Stuck                   bool    `json:"stuck,omitempty"`
	DataShare               float64 `json:"dataShare" doc:"Its data over its siblings' median"`
}
