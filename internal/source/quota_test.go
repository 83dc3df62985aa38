package source_test

import (
	"context"
	"fmt"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"slotwise/internal/fleet"
	"slotwise/internal/identity"
	"slotwise/internal/source"
)

func TestTheQuotaRefusesTheLargestClusters(t *testing.T) {
	for name, test := range map[string]struct{ sizes, refused []int }{
		"none at the limit":              {[]int{60_000, 40_000}, nil},
		"the largest, though it is old":  {[]int{60_000, 40_000, 1}, []int{0}},
		"the last of those of one size":  {[]int{40_000, 40_000, 40_000, 5}, []int{2}},
		"one that is too large if alone": {[]int{100_001, 7}, []int{0}},
	} {
		t.Run(name, func(t *testing.T) {
			var quota source.Quota
			var shares []*source.Share
			for _, size := range test.sizes {
				shares = append(shares, quota.NewShare(fmt.Sprint(len(shares))))
				_ = shares[len(shares)-1].Claim(size)
			}
			var refused []int
			for i, share := range shares {
				if share.Refusal() != nil {
					refused = append(refused, i)
				}
			}
			require.Equal(t, test.refused, refused)
		})
	}
}

func TestManySmallClustersOfOneNamespacePushOutNoOther(t *testing.T) {
	var quota source.Quota
	large := quota.NewShare("shop")
	require.NoError(t, large.Claim(30_000))
	refused := 0
	for range 100 {
		if quota.NewShare("tenant").Claim(1000) != nil {
			refused++
		}
	}
	require.NoError(t, large.Refusal())
	require.Equal(t, 30, refused)
}

func TestAClusterThatIsPushedOutLeavesAtOnceAndReturnsWhenThereIsRoom(t *testing.T) {
	cluster := func(name string, size int) source.Source {
		poll := func(_ context.Context, share *source.Share) (fleet.Report, error) {
			return fleet.Report{Flink: &fleet.FlinkReport{}}, share.Claim(size)
		}
		return source.Source{ID: fleet.SourceID{Kind: fleet.Flink, Name: name}, PollCluster: poll}
	}
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		finder := source.Source{Find: func(context.Context) ([]source.Source, error) {
			if time.Since(began) == 0 {
				time.Sleep(time.Second) // The clock is synctest's.
				return []source.Source{cluster("small", 1)}, nil
			}
			return nil, nil
		}}
		sources := []source.Source{cluster("large", source.MaxFleetSize), finder}
		p := source.New(sources, identity.Names{}, time.Minute, time.Minute, slog.New(slog.DiscardHandler))
		go func() { assert.NoError(t, p.Run(t.Context())) }()

		time.Sleep(2 * time.Second)
		require.Contains(t, p.Snapshot().Clusters, "small")
		require.NotContains(t, p.Snapshot().Clusters, "large")
		require.Contains(t, p.Snapshot().Sources[0].Error, "over the limit of 100000 TaskManagers and jobs")

		time.Sleep(2 * time.Minute)
		require.Contains(t, p.Snapshot().Clusters, "large")
	})
}
