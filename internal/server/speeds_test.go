package server_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"

	"slotwise/internal/capacity"
	"slotwise/internal/diagnosis"
	"slotwise/internal/record"
	"slotwise/internal/status"
	"slotwise/internal/status/snapshotfile"
	"slotwise/scoring"
)

// slowRig has two subtasks on each of the nodes hot and cool. The first reads coolest of all, and is the slow one.
func slowRig(t *testing.T) *streamRig {
	r := newStreamRig(t)
	r.slowNode, r.cores = "hot", []scoring.Cores{0.2, 0.5, 0.5}
	r.on, r.records = []string{"hot", "hot", "cool", "cool"}, []float64{100, 100, 100, 100}
	return r
}

func (r *streamRig) learnFor(length time.Duration) {
	for range length / (10 * time.Second) {
		r.pass(10 * time.Second)
		r.learn()
	}
}

func (r *rig) nodeStatus(name string) status.NodeStatus {
	nodes := r.nodeStatuses()
	return nodes[slices.IndexFunc(nodes, func(node status.NodeStatus) bool { return node.Name == name })]
}

func TestASlowNodeIsLearnedAndEveryLeverAvoidsIt(t *testing.T) {
	r := slowRig(t)
	r.describeNodes(func(*core.Node) {})
	require.Zero(t, r.nodeStatus("hot").Speed)
	r.learnFor(time.Minute)
	node := r.nodeStatus("hot")
	require.InDelta(t, 0.2, node.Speed, 1e-9)
	require.Equal(t, []any{true, "prod", 2}, []any{node.Slow, node.LearnedSpeed.Cluster, node.LearnedSpeed.Subtasks})
	require.InDelta(t, 1, r.nodeStatus("cool").Speed, 0)
	require.Contains(t, r.call(http.MethodGet, "/node?name=hot", nil).Body.String(), "at 0.20 times the speed")
	exported, _, err := get[snapshotfile.File](r.rig, "/api/v1/snapshot").Request()
	require.NoError(t, err)
	require.InDelta(t, 0.2, exported.Nodes[1].Speed, 1e-9)

	require.NotContains(t, r.order("other", 2), "hot")
	require.NotEqual(t, "hot", r.steer(taskManagerPod("new", "1")))
	r.set("", `{"moves":"auto"}`)
	move := r.hold()
	require.Equal(t, []any{record.MovePreparing, "hot", diagnosis.SlowNode}, []any{move.State, move.From, move.Diagnosis.Verdict}, move.Reason)
}

func TestASpeedOutlivesItsReplicaAndFadesOrIsRelearned(t *testing.T) {
	r := slowRig(t)
	r.learnFor(time.Minute)
	r.wait(12 * time.Hour)
	faded := r.nodeStatus("hot").Speed
	require.Greater(t, faded, 0.3)
	require.Less(t, faded, 0.9)
	r.wait(48 * time.Hour)
	require.InDelta(t, 1, r.nodeStatus("hot").Speed, 0)

	r.learnFor(time.Minute)
	r.learner = capacity.Learner{Views: r.learner.Views, Store: r.learner.Store}
	r.slowNode = ""
	r.learnFor(10 * time.Second)
	require.True(t, r.nodeStatus("hot").Slow, "one sample does not undo what another replica has learned")
	r.learnFor(5 * time.Minute)
	require.False(t, r.nodeStatus("hot").Slow)
}

func TestALearnedSpeedWinsOverABenchmark(t *testing.T) {
	r := slowRig(t)
	r.slowNode = ""
	for node, seconds := range map[string]string{"hot": "2", "cool": "1", "spare": "1"} {
		require.Equal(t, http.StatusNoContent, r.call(http.MethodPut, "/api/v1/nodes/"+node+"/benchmark", `{"seconds":`+seconds+`}`).Code)
	}
	require.InDelta(t, 0.5, r.nodeStatus("hot").Speed, 0)
	r.learnFor(time.Minute)
	require.InDelta(t, 1, r.nodeStatus("hot").LearnedSpeed.Measured, 1e-9)
	require.InDelta(t, 1, r.nodeStatus("hot").Speed, 0)
}

func TestANeighbourThatNoReadingShowsYetIsNotLearnedAsSlowness(t *testing.T) {
	r := slowRig(t)
	r.pass(time.Second)
	r.withholdsReadings = true
	r.learnFor(40 * time.Second)
	r.withholdsReadings = false
	r.cores[0] = 3.9
	r.learnFor(time.Minute)
	require.Nil(t, r.nodeStatus("hot").LearnedSpeed)
}

func TestASubtasksDemandOutlivesItsJobAndFollowsARescale(t *testing.T) {
	r := slowRig(t)
	r.slowNode = ""
	type vertex struct{ CPU []float64 }
	demands := func(job string) []vertex {
		return get[struct{ Vertices []vertex }](r.rig, "/api/v1/clusters/prod/demands?job="+job).Vertices
	}
	r.learnFor(time.Minute)
	r.pollFlink("prod", nil, 0, 0, 0)
	r.learn()
	require.Empty(t, demands("another"))
	require.InDeltaSlice(t, []float64{0.1, 0.1, 0.1, 0.1}, demands("stream")[0].CPU, 1e-9)

	r.on = r.on[1:3]
	r.learnFor(time.Minute)
	require.Len(t, demands("stream"), 1)
	require.InDeltaSlice(t, []float64{0.2, 0.2}, demands("stream")[0].CPU, 1e-9)
}
