package protocol

import "slices"

// MaxInspections is how many jobs one check-in may describe.
const MaxInspections = 1000

// CheckIn is the hook's regular call.
type CheckIn struct {
	_                      struct{}           `additionalProperties:"true"`
	Instance               string             `json:"instance" minLength:"1" maxLength:"64" pattern:"^[^\\x00]*$" doc:"New with each run of a JobManager"`
	Ref                    *ClusterRef        `json:"home,omitempty"`
	NamedByUser            bool               `json:"namedByUser,omitempty" doc:"The cluster's name is from slotwise.cluster"`
	RequestsWithNoFreeSlot int                `json:"requestsWithNoFreeSlot,omitempty" minimum:"0" maximum:"1000000000" doc:"Since the last check-in"`
	Jobs                   []Inspection       `json:"jobs,omitempty" maxItems:"1000" doc:"Those of the last reply's inspect that this JobManager runs"`
	RESTPort               int                `json:"restPort,omitempty" minimum:"0" maximum:"65535" doc:"The port of this JobManager's REST API"`
	MayScaleDown           bool               `json:"mayScaleDown,omitempty" doc:"It runs a job on the adaptive scheduler, and so wants scaleDown in the reply"`
	Move                   *MoveReport        `json:"move,omitempty" doc:"Its latest move"`
	Checkpointing          []string           `json:"checkpointing,omitempty" maxItems:"1000" doc:"The ids of the jobs of which it can take a checkpoint. No eviction is held for another."`
	Checkpoints            []CheckpointReport `json:"checkpoints,omitempty" maxItems:"1000" doc:"Those of the last reply that have ended"`
	BatchReport
}

// HasWorkUnderWay reports whether a reply with no orders would make the hook give up a move, or forget a backup.
func (c CheckIn) HasWorkUnderWay() bool {
	isMoving := c.Move != nil && c.Move.Stage != "restarted" && c.Move.Stage != "refused"
	return isMoving || len(c.Backups) > 0
}

// Inspection is what only the JobManager knows of a job.
type Inspection struct {
	_                struct{}         `additionalProperties:"true"`
	ID               string           `json:"id" maxLength:"256"`
	Obstacle         string           `json:"obstacle,omitempty" maxLength:"4096" doc:"Why the job must not be restarted now"`
	StateBytes       map[string]int64 `json:"stateBytes,omitempty" maxProperties:"10000" doc:"The last checkpoint's bytes, by TaskManager"`
	RestoreMillis    int64            `json:"restoreMillis,omitempty" minimum:"0" doc:"How long its tasks took to start at its last restart"`
	RecoversLocally  bool             `json:"recoversLocally,omitempty" doc:"A task that stays in its slot needs to fetch no state"`
	TakesAssignments bool             `json:"takesAssignments,omitempty" doc:"The hook can place its subtasks at a restart"`
}

// MoveReport is how far the hook has come with a move.
type MoveReport struct {
	_            struct{} `additionalProperties:"true"`
	ID           string   `json:"id" maxLength:"256"`
	Stage        string   `json:"stage" maxLength:"64" doc:"preparing, ready, restarting, restarted or refused"`
	Reason       string   `json:"reason,omitempty" maxLength:"4096"`
	TaskManagers []string `json:"taskManagers,omitempty" maxItems:"100000" doc:"Where the spare slots are, or after the restart the new slots in use"`
	PauseMillis  int64    `json:"pauseMillis,omitempty" minimum:"0"`
	Restarts     *int     `json:"restarts,omitempty" minimum:"0" doc:"Until the job ran again. Absent unless it was seen to."`
}

// CheckInReply is what the service wants of a hook.
type CheckInReply struct {
	Cluster   string          `json:"cluster" doc:"The name to use in the other routes"`
	Inspect   []string        `json:"inspect" doc:"The ids of jobs that might be moved"`
	Move      *MoveOrder      `json:"move,omitempty" doc:"If it is absent, a move that has not restarted its job is given up"`
	Backups   *BackupOrders   `json:"backups,omitempty" doc:"Absent unless the service looks for stragglers"`
	ScaleDown *ScaleDownOrder `json:"scaleDown,omitempty" doc:"If it is absent, Flink chooses the slots that a job gives up"`
	Assigns   bool            `json:"assigns,omitempty" doc:"The hook may ask where a job's subtasks go"`

	IsHolding   bool              `json:"holdsEvictions,omitempty" doc:"An eviction waits, so the hook checks in every second"`
	Checkpoints []CheckpointOrder `json:"checkpoints,omitempty" doc:"Each is repeated until the hook reports on it"`
}

// AskToInspect adds a job once, if there is room.
func (r *CheckInReply) AskToInspect(jobID string) {
	if len(r.Inspect) < MaxInspections && !slices.Contains(r.Inspect, jobID) {
		r.Inspect = append(r.Inspect, jobID)
	}
}

// CheckpointOrder asks for a checkpoint before an eviction.
type CheckpointOrder struct {
	Job    string `json:"job"`
	Number int64  `json:"number" doc:"A higher one asks for a newer checkpoint"`
}

// CheckpointReport is how such a checkpoint has ended.
type CheckpointReport struct {
	_       struct{} `additionalProperties:"true"`
	Job     string   `json:"job" maxLength:"256"`
	Number  int64    `json:"number"`
	Failure string   `json:"failure,omitempty" maxLength:"4096" doc:"Absent or empty if it has completed"`
}

// ScaleDownOrder ranks a cluster's TaskManagers, for a job that scales down before the next check-in.
type ScaleDownOrder struct {
	WorstFirst []string `json:"worstFirst"`
	Leave      []string `json:"leave" doc:"Those on nodes that are slow, hot from other work, or closed to new work"`
}

// MoveOrder is repeated until the hook reports the move's end.
type MoveOrder struct {
	ID        string   `json:"id"`
	Job       string   `json:"job"`
	From      []string `json:"from" doc:"The TaskManagers to leave"`
	Slots     int      `json:"slots"`
	Hide      []string `json:"hide" doc:"The TaskManagers that may not take the spare slots"`
	Restart   bool     `json:"restart" doc:"The spare slots are in a good place, so go on"`
	Rebalance bool     `json:"rebalance,omitempty" doc:"The job keeps its slots. The hook fetches an assignment in place of spare ones."`
}
