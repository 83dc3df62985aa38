package settings

import (
	"cmp"
	"time"
)

// Loans says what happens when more CPU would help a job.
type Loans string

// The values of [Loans].
const (
	NoLoans     Loans = "off"
	AdviseLoans Loans = "advise"
	AutoLoans   Loans = "auto"
)

// LoanSettings are the settings for lending CPU.
type LoanSettings struct {
	LendCPU         Loans   `json:"lendCpu" enum:"off,advise,auto" doc:"advise shows what a loan of CPU would gain. auto resizes the TaskManagers' pods in place."`
	LendFactor      float64 `json:"lendFactor" minimum:"1" maximum:"10" doc:"The most CPU that a pod gets, as a multiple of its own size"`
	LendHoldSeconds float64 `json:"lendHoldSeconds" minimum:"1" maximum:"3600" doc:"How long a job must keep up before its loan is lowered"`
}

func defaultLoanSettings() LoanSettings {
	return LoanSettings{LendCPU: AdviseLoans, LendFactor: 2, LendHoldSeconds: 60}
}

// LendHold is LendHoldSeconds as a duration.
func (s LoanSettings) LendHold() time.Duration { return duration(s.LendHoldSeconds) }

// LendCPUFor is the setting for the jobs of one name.
func (s Settings) LendCPUFor(jobName string) Loans {
	return *cmp.Or(s.ofJob(jobName).LendCPU, &s.LendCPU)
}

// LendFactorFor is the setting for the jobs of one name.
func (s Settings) LendFactorFor(jobName string) float64 {
	return *cmp.Or(s.ofJob(jobName).LendFactor, &s.LendFactor)
}

// LendsTo reports whether the jobs of one name get loans.
func (s Settings) LendsTo(jobName string) bool {
	return s.Mode == Apply && s.LendCPUFor(jobName) == AutoLoans
}
