package scoring_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"slotwise/scoring"
)

func TestCheck(t *testing.T) {
	now := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	reading := func(cpu float64, memory scoring.Bytes, ahead, window time.Duration) scoring.Reading {
		return scoring.Reading{Usage: scoring.Resources{CPU: scoring.Cores(cpu), Memory: memory}, At: now.Add(ahead), Window: window}
	}
	for name, test := range map[string]struct {
		reading scoring.Reading
		want    error
	}{
		"an idle node is valid":                {reading(0, 1, 0, time.Minute), nil},
		"usage above capacity is valid":        {reading(6.28, 1, 0, time.Minute), nil},
		"a clock two seconds ahead is valid":   {reading(1, 1, 2*time.Second, time.Minute), nil},
		"no timestamp is empty":                {scoring.Reading{}, scoring.ErrEmpty},
		"negative CPU":                         {reading(-0.513, 1, 0, time.Minute), scoring.ErrNegative},
		"negative memory":                      {reading(1, -1, 0, time.Minute), scoring.ErrNegative},
		"more than twice the capacity":         {reading(8.01, 1, 0, time.Minute), scoring.ErrImplausible},
		"CPU that is not a number":             {reading(math.NaN(), 1, 0, time.Minute), scoring.ErrImplausible},
		"a clock that jumped into the future":  {reading(0.008, 1, 10*time.Minute, 10*time.Minute), scoring.ErrFutureDated},
		"a clock that jumped up to the moment": {reading(0.008, 1, 0, 10*time.Minute), scoring.ErrImplausible},
	} {
		t.Run(name, func(t *testing.T) {
			require.ErrorIs(t, test.reading.Check(now, 4), test.want)
		})
	}
}

func TestAResourceThatNobodyHasIsSharedEqually(t *testing.T) {
	scores := scoring.Scores([]scoring.Resources{{Memory: 3}, {Memory: 1}}, 0.5)
	require.Equal(t, []scoring.Score{{C: 0.5, M: 0.75, P: 0.625}, {C: 0.5, M: 0.25, P: 0.375}}, scores)
}

func TestHugeMemoryDoesNotOverflowTheTotal(t *testing.T) {
	huge := scoring.Resources{CPU: 1, Memory: math.MaxInt64}
	require.InDelta(t, 0.5, scoring.Scores([]scoring.Resources{huge, huge}, 0)[0].P, 1e-12)
}
