package protocol

// Layout is a job's subtasks in the slots where Flink has them, or is about to start them.
type Layout struct {
	_               struct{}       `additionalProperties:"true"`
	Job             string         `json:"job" minLength:"1" maxLength:"256" pattern:"^[^\\x00]*$"`
	JobName         string         `json:"jobName,omitempty"`
	RecoversLocally bool           `json:"recoversLocally,omitempty" doc:"A subtask that leaves its slot has to fetch its state"`
	Slots           []LayoutSlot   `json:"slots" maxItems:"100000" nullable:"false"`
	Vertices        []LayoutVertex `json:"vertices" maxItems:"1000" nullable:"false"`
}

// LayoutSlot is one of the job's slots.
type LayoutSlot struct {
	_           struct{} `additionalProperties:"true"`
	TaskManager string   `json:"taskManager" minLength:"1" maxLength:"512" pattern:"^[^\\x00]*$"`
	Host        string   `json:"host,omitempty" maxLength:"512"`
}

// LayoutVertex is a chain of operators.
type LayoutVertex struct {
	_            struct{} `additionalProperties:"true"`
	ID           string   `json:"id" minLength:"1" maxLength:"256"`
	SharingGroup string   `json:"sharingGroup,omitempty" maxLength:"256"`
	CoLocation   string   `json:"coLocation,omitempty" maxLength:"256"`
	ForwardFrom  []string `json:"forwardFrom,omitempty" maxItems:"1000" doc:"The vertices whose subtasks each feed only this one's of the same index"`
	KeyGroups    int      `json:"keyGroups,omitempty" minimum:"0" maximum:"32768" doc:"Its maximum parallelism, if its input is keyed"`
	Slots        []int    `json:"slots" minItems:"1" maxItems:"32768" nullable:"false" doc:"By subtask, the position of its slot in the layout's slots"`
}

// Assignment is the service's reply to a [Layout].
type Assignment struct {
	Slots  map[string][]int `json:"slots,omitempty" doc:"By vertex and then by subtask, the position of its slot. If it is absent, Flink's own placement stands."`
	Reason string           `json:"reason,omitempty" doc:"Why slots is absent"`
}
