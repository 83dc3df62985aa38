// Package e2e tests the whole path, on a real etcd, kube-apiserver, Metrics-Server, Postgres and Flink, and on real kubelets.
package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"slotwise/internal/status"
	"slotwise/test/lab"
)

func TestJobsAvoidANoisyNeighbour(t *testing.T) {
	t.Parallel() // It mostly waits for readings.
	ctx := t.Context()
	l := lab.ForTest(t,
		lab.NodeSpec{Name: "a", Cores: 0.5}, lab.NodeSpec{Name: "b", Cores: 0.5},
		lab.NodeSpec{Name: "noisy", Cores: 0.5, Memory: 64 << 30})
	kubernetes, err := l.StartKubernetes(ctx)
	require.NoError(t, err)
	flink, err := l.NewFlink(lab.NewestFlink)
	require.NoError(t, err)
	service, err := l.StartService(ctx, kubernetes.Flags(), flink.Flags())
	require.NoError(t, err)
	require.NoError(t, flink.StartJobManager(ctx, service.HookConfig()))

	// place returns where Flink's REST API shows a new job, which must be where the ordering said.
	place := func() lab.Placement {
		placed, err := flink.Place(ctx, 4)
		require.NoError(t, err)
		decisions, err := service.Decisions(ctx)
		require.NoError(t, err)
		require.Equal(t, lab.PlacementOf(decisions[0].Jobs[0].Order), placed)
		return placed
	}

	require.NoError(t, service.Set(ctx, map[string]any{"delta": 1}))
	require.NoError(t, service.AwaitRest(ctx))
	require.Positive(t, place()["tm-noisy"], "while the node is quiet")

	_, err = l.Nodes[2].StartNeighbour(0.85)
	require.NoError(t, err)
	require.NoError(t, service.AwaitRest(ctx))
	require.Equal(t, lab.Placement{"tm-a": 2, "tm-b": 2}, place(), "by CPU")

	require.NoError(t, service.Set(ctx, map[string]any{"delta": 0}))
	require.Zero(t, place()["tm-noisy"], "the guard holds the node back, whatever its score")

	require.NoError(t, service.Set(ctx, map[string]any{"guard": false}))
	require.GreaterOrEqual(t, place()["tm-noisy"], 3, "by memory, of which that node has the most")

	var cluster status.ClusterStatus
	require.NoError(t, service.Call(ctx, http.MethodGet, "/api/v1/clusters/"+lab.Cluster, nil, &cluster))
	require.True(t, cluster.Polled)
	require.Empty(t, cluster.Unmapped)
}
