package protocol

// BatchReport is the part of a check-in that is about batch jobs.
type BatchReport struct {
	SpeculationIsOff bool              `json:"speculationIsOff,omitempty" doc:"execution.batch.speculative.enabled is not set"`
	BatchJobs        []BatchJob        `json:"batchJobs,omitempty" maxItems:"10000" doc:"Sent if the last reply had backups"`
	Backups          []BackupReport    `json:"backups,omitempty" maxItems:"100000"`
	FinishedTasks    map[string]uint32 `json:"finishedTasks,omitempty" doc:"By TaskManager, since the last check-in"`
	FailedTasks      map[string]uint32 `json:"failedTasks,omitempty"`
}

// BatchJob is what only the JobManager knows of a job under speculative execution.
type BatchJob struct {
	_         struct{}     `additionalProperties:"true"`
	ID        string       `json:"id" maxLength:"256"`
	Stages    []BatchStage `json:"stages,omitempty"`
	IdleSlots []string     `json:"idleSlots,omitempty" doc:"The TaskManager of each slot that it holds and does not use"`
}

// BatchStage is a running vertex.
type BatchStage struct {
	_            struct{} `additionalProperties:"true"`
	Vertex       string   `json:"vertex" maxLength:"256"`
	TakesBackups bool     `json:"takesBackups" doc:"A sink may forbid concurrent attempts"`
	InputBytes   []int64  `json:"inputBytes,omitempty" doc:"By subtask; -1 where it is not known"`
}

// BackupReport is how a backup stands.
type BackupReport struct {
	_            struct{} `additionalProperties:"true"`
	ID           string   `json:"id" maxLength:"256"`
	Stage        string   `json:"stage" maxLength:"64" doc:"running, won, lost, failed or refused"`
	Reason       string   `json:"reason,omitempty" maxLength:"4096"`
	TaskManager  string   `json:"taskManager,omitempty" maxLength:"512"`
	WastedMillis int64    `json:"wastedMillis,omitempty" minimum:"0"`
}

// BackupOrders are the service's word on batch jobs. It holds for ten seconds.
type BackupOrders struct {
	Judged []string      `json:"judged" doc:"The stages, as job/vertex, in which Flink's own detector is to start no backup"`
	Start  []BackupOrder `json:"start"`
}

// BackupOrder is repeated until the hook reports on it.
type BackupOrder struct {
	ID          string `json:"id"`
	Job         string `json:"job"`
	Vertex      string `json:"vertex"`
	Subtask     int    `json:"subtask"`
	Attempt     int    `json:"attempt"`
	TaskManager string `json:"taskManager"`
}
