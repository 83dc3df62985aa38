package report

import (
	"testing"

	"github.com/stretchr/testify/require"

	"slotwise/internal/diagnosis"
	"slotwise/internal/plan"
)

func TestTheHeadlineNeverTakesUnknownForNothing(t *testing.T) {
	for _, test := range []struct {
		speedUps []float64
		gaps     []string
		wanted   string
	}{
		{[]float64{1, 0, 1.5, 2}, nil, "Better placement is predicted to help 2 of 4 jobs, by up to 2.00×."},
		{[]float64{1, 1}, nil, "There is nothing to gain now: no job would run faster with another placement."},
		{[]float64{0, 1}, nil, "There is nothing to gain for 1 job. The gain is not known for 1 more."},
		{[]float64{1}, []string{"flink"}, "There is nothing to gain now for the jobs that could be read."},
		{[]float64{0}, nil, "It is not known whether there is anything to gain, as no job could be judged."},
		{nil, []string{"flink"}, "It is not known whether there is anything to gain, as no job could be judged."},
		{nil, nil, "It is not known whether there is anything to gain, as no running job was found."},
	} {
		made := Report{Gaps: test.gaps}
		for _, speedUp := range test.speedUps {
			made.Jobs = append(made.Jobs, Job{Prediction: plan.Prediction{SpeedUp: speedUp}})
		}
		rank(made.Jobs)
		require.Equal(t, test.wanted, made.headline())
	}
}

func TestTheHeadlineLeadsWithTheJobsInTrouble(t *testing.T) {
	var made Report
	for _, verdict := range []diagnosis.Verdict{diagnosis.KeepingUp, diagnosis.Throttled, diagnosis.CatchingUp, diagnosis.Stalled} {
		made.Jobs = append(made.Jobs, Job{Diagnosis: diagnosis.Diagnosis{Verdict: verdict}, Prediction: plan.Prediction{SpeedUp: 1}})
	}
	require.Equal(t, "In trouble: 2 of 4 jobs (1 stalled, 1 throttled). No better placement is known, so see the remedies.", made.headline())
}
