package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"slotwise/internal/record"
	"slotwise/test/lab"
)

// haRig is a cluster with a standby JobManager. The service is given only the first leader's URL.
type haRig struct {
	flink   *lab.Flink
	service *lab.Service
	config  lab.Config
	job     lab.Job
}

func haLab(t *testing.T) *lab.Lab {
	return lab.ForTest(t, lab.NodeSpec{Name: "a", Cores: 0.5}, lab.NodeSpec{Name: "b", Cores: 0.5}, lab.NodeSpec{Name: "c", Cores: 0.5})
}

// startHA runs a job on all nodes. Its snapshots are slow, so that a move can be caught under way.
func startHA(t *testing.T, l *lab.Lab, flink *lab.Flink, sources []string) *haRig {
	ctx := t.Context()
	service, err := l.StartService(ctx, sources, flink.Flags())
	require.NoError(t, err)
	r := &haRig{flink: flink, service: service, config: service.HookConfig()}
	r.config["taskmanager.load-balance.mode"] = "SLOTS"
	require.NoError(t, service.Set(ctx, map[string]any{"mode": "off"}))
	require.NoError(t, flink.StartJobManager(ctx, r.config))
	require.NoError(t, flink.StartStandby(ctx, r.config))
	r.job, err = flink.Submit(ctx, lab.Awkward(lab.Awkwardness{SnapshotSeconds: 5}, 3))
	require.NoError(t, err)
	placed, err := r.job.AwaitParallelism(ctx, 3)
	require.NoError(t, err)
	require.Len(t, placed, 3)
	require.NoError(t, service.Set(ctx, map[string]any{"mode": "apply"}))
	return r
}

func (r *haRig) testFailoverInADrain(t *testing.T) {
	ctx := t.Context()
	require.NoError(t, r.service.Drain(ctx, "c"))
	caught, err := r.service.AwaitMove(ctx, r.job, func(move record.Move) bool { return move.State == record.MoveRestarting })
	require.NoError(t, err)
	require.NoError(t, r.flink.KillLeader())

	output, err := r.service.DrainAndWait(ctx, "c", 3*time.Minute)
	require.NoError(t, err)
	require.Contains(t, output, "unknown: ", "nothing is known while there is no leader")
	placed, err := r.job.AwaitParallelism(ctx, 3)
	require.NoError(t, err)
	require.NotContains(t, placed, "tm-c")
	caught, err = r.service.AwaitMove(ctx, r.job, func(move record.Move) bool { return move.ID == caught.ID && move.State.HasEnded() })
	require.NoError(t, err)
	require.Equal(t, record.MoveFailed, caught.State)
	require.Contains(t, caught.Reason, "the JobManager was replaced")
	require.Equal(t, record.MoveResult{ThroughputBefore: caught.Result.ThroughputBefore}, caught.Result, "it claims no restart and no node")
	require.NoError(t, r.service.Release(ctx, "c"))
}

// awaitMoveOffSomeNode starts a drain of one of the job's nodes in the given way.
func (r *haRig) awaitMoveOffSomeNode(t *testing.T, l *lab.Lab, startDrain func(node string)) {
	ctx := t.Context()
	placed, err := r.job.AwaitParallelism(ctx, 3)
	require.NoError(t, err)
	node := l.Nodes[0]
	if placed[node.TaskManagerID()] == 0 {
		node = l.Nodes[1]
	}
	startDrain(node.Name)
	move, err := r.service.AwaitMove(ctx, r.job, func(move record.Move) bool {
		return move.From == node.Name && move.State == record.MoveChecking
	})
	require.NoError(t, err)
	require.Equal(t, new(1), move.Result.Restarts)
	placed, err = r.job.AwaitParallelism(ctx, 3)
	require.NoError(t, err)
	require.NotContains(t, placed, node.TaskManagerID())
}

func TestZooKeeperHighAvailability(t *testing.T) {
	l := haLab(t)
	highAvailability, err := l.StartZooKeeper(t.Context())
	require.NoError(t, err)
	flink, err := l.NewFlinkWith(lab.OldestFlink, highAvailability)
	require.NoError(t, err)
	r := startHA(t, l, flink, l.ExporterFlags())
	t.Run("the leader dies in a drain", r.testFailoverInADrain)
	t.Run("the new leader moves the job", func(t *testing.T) {
		r.awaitMoveOffSomeNode(t, l, func(node string) { require.NoError(t, r.service.Drain(t.Context(), node)) })
	})
}

func TestKubernetesHighAvailability(t *testing.T) {
	ctx := t.Context()
	l := haLab(t)
	kubernetes, err := l.StartKubernetes(ctx)
	require.NoError(t, err)
	flink, err := l.NewFlinkWith(lab.NewestFlink, kubernetes.HighAvailability())
	require.NoError(t, err)
	require.NoError(t, kubernetes.Publish(ctx))
	r := startHA(t, l, flink, kubernetes.Flags())
	t.Run("the leader dies in a drain", r.testFailoverInADrain)
	t.Run("the new leader moves the job off a cordoned node", func(t *testing.T) {
		require.NoError(t, r.service.Set(ctx, map[string]any{"drainCordonedNodes": true}))
		r.awaitMoveOffSomeNode(t, l, func(node string) {
			require.NoError(t, kubernetes.Cordon(ctx, node, true))
		})
	})
}
