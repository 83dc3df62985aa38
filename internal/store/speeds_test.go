package store_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"slotwise/internal/record"
	"slotwise/internal/store/pgtest"
)

func TestASpeedThatAnEarlierVersionLearnedIsNotTrusted(t *testing.T) {
	database := postgres.NewDatabase(t)
	s := open(t, database)
	pgtest.Exec(t, database, `INSERT INTO node_speeds (node, measured_at, record) VALUES ('n1', now(), '{"measured": 0.28}')`)
	learned, err := s.Learned(t.Context(), nil)
	require.NoError(t, err)
	require.Empty(t, learned.LearnedSpeeds)

	require.NoError(t, s.RecordSpeeds(t.Context(), record.Speeds{"n1": {Measured: 0.5, MeasuredAt: time.Now()}}))
	learned, err = s.Learned(t.Context(), nil)
	require.NoError(t, err)
	require.InDelta(t, 0.5, learned.LearnedSpeeds["n1"].Measured, 0)
}
