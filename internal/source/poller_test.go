package source_test

import (
	"context"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"slotwise/internal/fleet"
	"slotwise/internal/identity"
	"slotwise/internal/source"
)

func TestAHungSourceMeetsItsDeadlineAndDelaysNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var polls atomic.Int32
		p := source.New([]source.Source{
			{ID: fleet.SourceID{Name: "hung"}, Poll: func(ctx context.Context) (fleet.Report, error) {
				<-ctx.Done()
				return fleet.Report{}, ctx.Err()
			}},
			{ID: fleet.SourceID{Name: "healthy"}, Poll: func(context.Context) (fleet.Report, error) {
				polls.Add(1)
				return fleet.Report{Machines: []fleet.Machine{{Name: "n1"}}}, nil
			}},
		}, identity.Names{}, time.Second, 10*time.Second, slog.New(slog.DiscardHandler))
		go func() { assert.NoError(t, p.Run(t.Context())) }()

		time.Sleep(9500 * time.Millisecond) // The clock is synctest's.
		require.EqualValues(t, 10, polls.Load())
		require.NotNil(t, p.Snapshot().Node("n1"))
		require.False(t, p.Snapshot().Settled())

		time.Sleep(time.Second)
		require.Equal(t, "context deadline exceeded", p.Snapshot().Sources[0].Error)
		require.True(t, p.Snapshot().Settled())
	})
}

func TestAFoundSourceIsPolledUntilItIsGoneAndOutlivesAFailedSearch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		found := source.Source{ID: fleet.SourceID{Kind: fleet.Flink, Name: "etl"}, Poll: func(context.Context) (fleet.Report, error) {
			return fleet.Report{Flink: &fleet.FlinkReport{}}, nil
		}}
		p := source.New([]source.Source{{Find: func(context.Context) ([]source.Source, error) {
			switch time.Since(began) {
			case 0:
				return []source.Source{found}, nil
			case time.Second:
				return nil, context.DeadlineExceeded
			}
			return nil, nil
		}}}, identity.Names{}, time.Second, time.Second, slog.New(slog.DiscardHandler))
		go func() { assert.NoError(t, p.Run(t.Context())) }()

		time.Sleep(1500 * time.Millisecond)
		require.Contains(t, p.Snapshot().Clusters, "etl")
		time.Sleep(time.Second)
		require.Empty(t, p.Snapshot().Clusters)
		require.Len(t, p.Snapshot().Sources, 1)
	})
}
