package status

import (
	"cmp"
	"context"
	"slices"

	"slotwise/internal/capacity"
	"slotwise/internal/diagnosis"
	"slotwise/internal/fleet"
)

// JobStatus is a job with what holds it back.
type JobStatus struct {
	ID         string              `json:"id"`
	Name       string              `json:"name"`
	State      string              `json:"state"`
	Diagnosis  diagnosis.Diagnosis `json:"diagnosis"`
	Throughput *float64            `json:"throughput,omitempty" doc:"The records that its sources give in a second. Absent if it is not known."`
}

// JobsOf are those that have not ended, by name.
func JobsOf(view *capacity.View, verdicts *diagnosis.Tracker) []JobStatus {
	jobs := []JobStatus{}
	if view.Polled() == nil {
		return jobs
	}
	workload := view.Workload()
	for _, job := range view.Polled().Jobs {
		if !job.Ended() {
			jobs = append(jobs, statusOf(job, workload, verdicts))
		}
	}
	slices.SortFunc(jobs, func(a, b JobStatus) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
	return jobs
}

func statusOf(job fleet.Job, workload *diagnosis.Workload, verdicts *diagnosis.Tracker) JobStatus {
	status := JobStatus{ID: job.ID, Name: job.Name, State: job.State, Diagnosis: workload.WithHeadroom(verdicts.Diagnose(workload, job), job)}
	if throughput, isKnown := workload.Throughput(job); isKnown {
		status.Throughput = &throughput
	}
	return status
}

// FollowVerdicts diagnoses all jobs, so that a verdict has a past when somebody asks for it.
func (s *Service) FollowVerdicts(ctx context.Context) {
	snapshot := s.Snapshot()
	for name := range snapshot.ClustersSlowly(ctx) {
		view, err := s.Of(snapshot, name)
		if err != nil {
			continue
		}
		workload := view.Workload()
		for _, job := range view.Polled().Jobs {
			if !job.Ended() {
				s.Verdicts.Diagnose(workload, job)
			}
		}
	}
	s.Verdicts.Forget(s.Now())
	s.Forget(snapshot)
}
