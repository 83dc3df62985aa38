package settings

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"slotwise/internal/protocol"
	"slotwise/scoring"
	"slotwise/slots"
)

const (
	jobsKey     = "jobs"
	jobsKind    = "an object of job names, each with an object of settings"
	maxJobNames = 1000
	// minLearnedSlotCPU keeps the slots of an idle job from counting as nothing.
	minLearnedSlotCPU = 0.01
)

// ByJobName holds settings by the exact name of a job.
type ByJobName map[string]Job

// Job is what is set for the jobs of one name. The rest is as for their cluster.
type Job struct {
	Delta      *float64       `json:"delta,omitempty" minimum:"0" maximum:"1"`
	Policy     *string        `json:"policy,omitempty"`
	SlotCPU    *scoring.Cores `json:"slotCpu,omitempty" exclusiveMinimum:"0" maximum:"1024" doc:"It wins over what was learned"`
	Guard      *bool          `json:"guard,omitempty"`
	Moves      *Moves         `json:"moves,omitempty" enum:"off,advise,auto"`
	LendCPU    *Loans         `json:"lendCpu,omitempty" enum:"off,advise,auto"`
	LendFactor *float64       `json:"lendFactor,omitempty" minimum:"1" maximum:"10"`
}

// ofJob takes a name as the service knows it, which may be shorter than the one that the settings were given for.
func (s Settings) ofJob(name string) Job {
	jobs := s.Jobs
	if job, isSet := jobs[name]; isSet || !protocol.MayBeCut(name) {
		return job
	}
	for _, whole := range slices.Sorted(maps.Keys(jobs)) {
		if protocol.IsCutFrom(name, whole) {
			return jobs[whole]
		}
	}
	return Job{}
}

// OptionsFor returns the options for a job, given the slot CPU that was learned for it, or 0.
func (s Settings) OptionsFor(jobName string, learned scoring.Cores) slots.Options {
	options := s.Options()
	job := s.ofJob(jobName)
	if s.LearnSlotCPU && learned > 0 {
		options.SlotCPU = min(max(learned, minLearnedSlotCPU), slots.MaxSlotCPU)
	}
	options.Delta = *cmp.Or(job.Delta, &options.Delta)
	options.Policy = *cmp.Or(job.Policy, &options.Policy)
	options.SlotCPU = *cmp.Or(job.SlotCPU, &options.SlotCPU)
	options.Guard = *cmp.Or(job.Guard, &options.Guard)
	return options
}

func (inherited ByJobName) with(raw json.RawMessage) (ByJobName, error) {
	overrides, err := parseJobs(raw)
	if err != nil || len(overrides) == 0 {
		return inherited, err
	}
	jobs := ByJobName{}
	maps.Copy(jobs, inherited)
	for _, name := range slices.Sorted(maps.Keys(overrides)) {
		var job Job
		if err := decode(overrides[name], &job, jobFields, jobPrefix(name)); err != nil {
			return nil, err
		}
		parent := inherited[name]
		jobs[name] = Job{
			Delta:      cmp.Or(job.Delta, parent.Delta),
			Policy:     cmp.Or(job.Policy, parent.Policy),
			SlotCPU:    cmp.Or(job.SlotCPU, parent.SlotCPU),
			Guard:      cmp.Or(job.Guard, parent.Guard),
			Moves:      cmp.Or(job.Moves, parent.Moves),
			LendCPU:    cmp.Or(job.LendCPU, parent.LendCPU),
			LendFactor: cmp.Or(job.LendFactor, parent.LendFactor),
		}
	}
	return jobs, nil
}

// checkJobsPatch also checks the keys that a patch removes, which the merged result no longer shows.
func checkJobsPatch(patch json.RawMessage) error {
	changes, err := parseJobs(patch)
	if err != nil {
		return err
	}
	for name, change := range changes {
		if name == "" || strings.ContainsRune(name, 0) {
			return &slots.FieldError{Field: jobsKey, Problem: "a job's name must not be empty or hold a NUL"}
		}
		if err := checkKeys(change, jobFields, jobPrefix(name)); err != nil {
			return err
		}
	}
	return nil
}

// withoutEmptyJobs drops each name that has no setting left, and checks the limit on the rest.
func withoutEmptyJobs(raw json.RawMessage) (json.RawMessage, error) {
	jobs, err := parseJobs(raw)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(jobs, func(_ string, job Overrides) bool { return len(job) == 0 })
	if len(jobs) > maxJobNames {
		return nil, &slots.FieldError{Field: jobsKey, Problem: fmt.Sprintf("%d names are over the limit of %d", len(jobs), maxJobNames)}
	}
	return json.Marshal(jobs)
}

func parseJobs(raw json.RawMessage) (map[string]Overrides, error) {
	jobs := map[string]Overrides{}
	if raw != nil && json.Unmarshal(raw, &jobs) != nil {
		return nil, &slots.FieldError{Field: jobsKey, Problem: "must be " + jobsKind}
	}
	return jobs, nil
}

func jobPrefix(name string) string { return fmt.Sprintf("%s[%q].", jobsKey, name) }
