package protocol

// MaxInspections is how many jobs one check-in may describe.
const MaxInspections = 1000

// CheckIn is the hook's regular call.
type CheckIn struct {
	_                      struct{}     `additionalProperties:"true"`
	Instance               string       `json:"instance" minLength:"1" maxLength:"64" pattern:"^[^\\x00]*$" doc:"New with each run of a JobManager"`
	Ref                    *ClusterRef  `json:"home,omitempty"`
	NamedByUser            bool         `json:"namedByUser,omitempty" doc:"The cluster's name is from slotwise.cluster"`
	RequestsWithNoFreeSlot int          `json:"requestsWithNoFreeSlot,omitempty" minimum:"0" maximum:"1000000000" doc:"Since the last check-in"`
	Jobs                   []Inspection `json:"jobs,omitempty" maxItems:"1000" doc:"Those of the last reply's inspect that this JobManager runs"`
	Move                   *MoveReport  `json:"move,omitempty" doc:"Its latest move"`
	BatchReport
}

// Inspection is what only the JobManager knows of a job.
type Inspection struct {
	_               struct{} `additionalProperties:"true"`
	ID              string   `json:"id" maxLength:"256"`
	Obstacle        string   `json:"obstacle,omitempty" maxLength:"4096" doc:"Why the job must not be restarted now"`
	CheckpointBytes int64    `json:"checkpointBytes,omitempty" minimum:"0"`
}

// MoveReport is how far the hook has come with a move.
type MoveReport struct {
	_            struct{} `additionalProperties:"true"`
	ID           string   `json:"id" maxLength:"256"`
	Stage        string   `json:"stage" maxLength:"64" doc:"preparing, ready, restarting, restarted or refused"`
	Reason       string   `json:"reason,omitempty" maxLength:"4096"`
	TaskManagers []string `json:"taskManagers,omitempty" maxItems:"100000" doc:"Where the spare slots are"`
	PauseMillis  int64    `json:"pauseMillis,omitempty" minimum:"0"`
}

// CheckInReply is what the service wants of a hook.
type CheckInReply struct {
	Cluster string        `json:"cluster" doc:"The name to use in the other routes"`
	Inspect []string      `json:"inspect" doc:"The ids of jobs that might be moved"`
	Move    *MoveOrder    `json:"move,omitempty" doc:"If it is absent, a move that has not restarted its job is given up"`
	Backups *BackupOrders `json:"backups,omitempty" doc:"Absent unless the service looks for stragglers"`
}

// MoveOrder is repeated until the hook reports the move's end.
type MoveOrder struct {
	ID      string   `json:"id"`
	Job     string   `json:"job"`
	From    []string `json:"from" doc:"The TaskManagers to leave"`
	Slots   int      `json:"slots"`
	Hide    []string `json:"hide" doc:"The TaskManagers that may not take the spare slots"`
	Restart bool     `json:"restart" doc:"The spare slots are in a good place, so go on"`
}
