package settings

// Gate says what happens to a node at the gate's threshold.
type Gate string

// The values of [Gate].
const (
	Demote   Gate = "demote"
	Withhold Gate = "withhold"
)

// BatchSettings are the settings that mostly serve batch jobs.
type BatchSettings struct {
	Gate                Gate    `json:"gate" enum:"demote,withhold" doc:"demote fills a node at the threshold last. withhold makes its slots wait."`
	WithholdSeconds     float64 `json:"withholdSeconds" minimum:"1" maximum:"150" doc:"After this long a job gets its slots anyway"`
	Backups             bool    `json:"backups" doc:"Back up the stragglers of batch jobs, by IR-LATE"`
	BackupMinAgeSeconds float64 `json:"backupMinAgeSeconds" minimum:"1" maximum:"86400" doc:"A younger task is no straggler"`
	DiskBytesPerSecond  float64 `json:"diskBytesPerSecond" minimum:"1" maximum:"1000000000000" doc:"A stage that moves this much on one node is IO-bound"`
}

func defaultBatchSettings() BatchSettings {
	return BatchSettings{Gate: Demote, WithholdSeconds: 60, BackupMinAgeSeconds: 30, DiskBytesPerSecond: 100e6}
}

// Withholds reports whether slots may be kept from a job that has been short of them for so long.
func (s BatchSettings) Withholds(waitedMillis int64) bool {
	return s.Gate == Withhold && float64(waitedMillis) < 1000*s.WithholdSeconds
}
