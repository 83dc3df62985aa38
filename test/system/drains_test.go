package system

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"slotwise/internal/record"
	"slotwise/test/lab"
)

// The loop is an operator's script for a kernel update. It has default settings, and no sleep.
func TestThreeNodesAreDrainedStoppedAndReleasedInTurn(t *testing.T) {
	ctx := t.Context()
	l, flink, service, config := startEqualNodes(t, lab.NewestFlink)
	require.NoError(t, flink.StartJobManager(ctx, config))
	first, _ := startStream(t, l, flink, lab.Tally(20, time.Hour, 3).WithCheckpoints())
	second, _ := startStream(t, l, flink, lab.Tally(20, time.Hour, 3).WithCheckpoints())
	require.NoError(t, service.Set(ctx, map[string]any{"mode": "apply"}))

	for _, node := range l.Nodes {
		output, err := service.DrainAndWait(ctx, node.Name, 3*time.Minute)
		require.NoError(t, err)
		t.Log(output)
		require.NoError(t, flink.RestartTaskManager(node))
		require.NoError(t, service.Release(ctx, node.Name))
	}

	all, err := service.Moves(ctx)
	require.NoError(t, err)
	for _, job := range []lab.Job{first, second} {
		_, err := job.AwaitRunning(ctx)
		require.NoError(t, err)
		byNode := map[string]int{}
		for _, move := range all {
			if move.Job == job.ID && move.State != record.MoveRefused && !move.State.IsAdvice() {
				byNode[move.From]++
				require.Equal(t, 1, byNode[move.From], "moves off node %s", move.From)
			}
		}
		require.NotEmpty(t, byNode)
		requireRestarts(t, job, len(byNode))
	}
}
