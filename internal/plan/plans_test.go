package plan_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"slotwise/internal/plan"
	"slotwise/internal/server/servertest"
	"slotwise/scoring"
)

func TestTwoRunningJobsOfOneNameHaveTheirOwnCosts(t *testing.T) {
	r := servertest.NewRig(t, "a", "b")
	jobs := []servertest.DrawnJob{
		{ID: "first", Name: "stream", SlotsOn: []string{"a"}, Heavy: []int{0}, HeavyCPU: 0.8, SlowOn: "a"},
		{ID: "second", Name: "stream", SlotsOn: []string{"b"}, Heavy: []int{0}, HeavyCPU: 0.1, SlowOn: "b"},
	}
	r.RunJobs([]scoring.Cores{0, 0}, jobs...)
	for _, job := range jobs {
		planned, err := r.Stages.Status.Plan(t.Context(), r.Snapshot(), plan.Job{Cluster: "prod", ID: job.ID})
		require.NoError(t, err)
		require.InDelta(t, job.HeavyCPU, float64(planned.Graph.Vertices[1].CPU[0]), 1e-9)
	}
}
