package capacity_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"

	"slotwise/internal/capacity"
	"slotwise/internal/diagnosis"
	"slotwise/internal/record"
	"slotwise/internal/server/servertest"
	"slotwise/internal/status/snapshotfile"
	"slotwise/scoring"
)

// slowRig has two subtasks on each of the nodes hot and cool. The first reads coolest of all, and is the slow one.
func slowRig(t *testing.T) *servertest.StreamRig {
	r := servertest.NewStreamRig(t)
	r.SlowNode, r.Cores = "hot", []scoring.Cores{0.2, 0.5, 0.5}
	r.On, r.Records = []string{"hot", "hot", "cool", "cool"}, []float64{100, 100, 100, 100}
	return r
}

func TestASlowNodeIsLearnedAndEveryLeverAvoidsIt(t *testing.T) {
	r := slowRig(t)
	r.DescribeNodes(func(*core.Node) {})
	require.Zero(t, r.NodeStatus("hot").Speed)
	r.LearnFor(time.Minute)
	node := r.NodeStatus("hot")
	require.InDelta(t, 0.2, node.Speed, 1e-9)
	require.Equal(t, []any{true, "prod", 2}, []any{node.Slow, node.LearnedSpeed.Cluster, node.LearnedSpeed.Subtasks})
	require.InDelta(t, 1, r.NodeStatus("cool").Speed, 0)
	require.Contains(t, r.Call(http.MethodGet, "/node?name=hot", nil).Body.String(), "at 0.20 times the speed")
	exported, _, err := servertest.Get[snapshotfile.File](r.Rig, "/api/v1/snapshot").Request()
	require.NoError(t, err)
	require.InDelta(t, 0.2, exported.Nodes[1].Speed, 1e-9)

	require.NotContains(t, r.Order("other", 2), "hot")
	require.NotEqual(t, "hot", r.Steer(servertest.TaskManagerPod("new", "1")))
	r.Set("", `{"moves":"auto"}`)
	move := r.Hold()
	require.Equal(t, []any{record.MovePreparing, "hot", diagnosis.SlowNode}, []any{move.State, move.From, move.Diagnosis.Verdict}, move.Reason)
}

func TestASpeedOutlivesItsReplicaAndFadesOrIsRelearned(t *testing.T) {
	r := slowRig(t)
	r.LearnFor(time.Minute)
	r.Wait(12 * time.Hour)
	faded := r.NodeStatus("hot").Speed
	require.Greater(t, faded, 0.3)
	require.Less(t, faded, 0.9)
	r.Wait(48 * time.Hour)
	require.InDelta(t, 1, r.NodeStatus("hot").Speed, 0)

	r.LearnFor(time.Minute)
	r.Learner = capacity.Learner{Views: r.Learner.Views, Store: r.Learner.Store}
	r.SlowNode = ""
	r.LearnFor(10 * time.Second)
	require.True(t, r.NodeStatus("hot").Slow, "one sample does not undo what another replica has learned")
	r.LearnFor(5 * time.Minute)
	require.False(t, r.NodeStatus("hot").Slow)
}

func TestALearnedSpeedWinsOverABenchmark(t *testing.T) {
	r := slowRig(t)
	r.SlowNode = ""
	for node, seconds := range map[string]string{"hot": "2", "cool": "1", "spare": "1"} {
		require.Equal(t, http.StatusNoContent, r.Call(http.MethodPut, "/api/v1/nodes/"+node+"/benchmark", `{"seconds":`+seconds+`}`).Code)
	}
	require.InDelta(t, 0.5, r.NodeStatus("hot").Speed, 0)
	r.LearnFor(time.Minute)
	require.InDelta(t, 1, r.NodeStatus("hot").LearnedSpeed.Measured, 1e-9)
	require.InDelta(t, 1, r.NodeStatus("hot").Speed, 0)
}

func TestANeighbourThatNoReadingShowsYetIsNotLearnedAsSlowness(t *testing.T) {
	r := slowRig(t)
	r.Pass(time.Second)
	r.WithholdsReadings = true
	r.LearnFor(40 * time.Second)
	r.WithholdsReadings = false
	r.Cores[0] = 3.9
	r.LearnFor(time.Minute)
	require.Nil(t, r.NodeStatus("hot").LearnedSpeed)
}

func TestASubtasksDemandOutlivesItsJobAndFollowsARescale(t *testing.T) {
	r := slowRig(t)
	r.SlowNode = ""
	type vertex struct{ CPU []float64 }
	demands := func(job string) []vertex {
		return servertest.Get[struct{ Vertices []vertex }](r.Rig, "/api/v1/clusters/prod/demands?job="+job).Vertices
	}
	r.LearnFor(time.Minute)
	r.PollFlink("prod", nil, 0, 0, 0)
	r.Learn()
	require.Empty(t, demands("another"))
	require.InDeltaSlice(t, []float64{0.1, 0.1, 0.1, 0.1}, demands("stream")[0].CPU, 1e-9)

	r.On = r.On[1:3]
	r.LearnFor(time.Minute)
	require.Len(t, demands("stream"), 1)
	require.InDeltaSlice(t, []float64{0.2, 0.2}, demands("stream")[0].CPU, 1e-9)
}
