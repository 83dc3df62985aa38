package record

import (
	"time"
)

// BackupState is what became of a straggler's backup.
type BackupState string

// The states that the service sets. The hook's stages are the others.
const (
	NoBackup      BackupState = "none"
	ShadowBackup  BackupState = "shadow"
	BackupNamed   BackupState = "named"
	BackupRunning BackupState = "running"
	BackupUnheard BackupState = "unknown"
)

// IsOpen reports whether the backup is with the hook.
func (s BackupState) IsOpen() bool { return s == BackupNamed || s == BackupRunning }

// Straggler is the record of a verdict on one attempt.
type Straggler struct {
	ID      string `json:"id"`
	Cluster string `json:"cluster"`
	JobName string `json:"jobName"`
	StragglerVerdict
	DecidedAt      time.Time   `json:"decidedAt"`
	Backup         BackupState `json:"backup" enum:"none,shadow,named,running,won,lost,failed,refused,unknown" doc:"won and lost say which attempt finished first"`
	Reason         string      `json:"reason,omitempty" doc:"Why the hook refused"`
	GotNode        string      `json:"gotNode,omitempty" doc:"Where the backup ran"`
	GotTaskManager string      `json:"gotTaskManager,omitempty"`
	WastedSeconds  float64     `json:"wastedSeconds,omitempty" doc:"How long the attempt that lost had run"`
	// Hook is the run of the JobManager that was told.
	Hook    string    `json:"hook,omitempty"`
	HeardAt time.Time `json:"heardAt,omitzero" doc:"About when the hook last spoke of the backup"`
}
