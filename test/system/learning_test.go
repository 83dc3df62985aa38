package system

import (
	"errors"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"slotwise/internal/record"
	"slotwise/internal/status"
	"slotwise/test/lab"
)

func TestWhatIsMeasuredOfJobsAndNodesIsUsed(t *testing.T) {
	ctx := t.Context()
	l := lab.ForTest(t, lab.NodeSpec{Name: "small", Cores: 0.2}, lab.NodeSpec{Name: "large", Cores: 1})
	flink, err := l.NewFlink(lab.NewestFlink)
	require.NoError(t, err)
	service, err := l.StartService(ctx, l.ExporterFlags(), flink.Flags(), []string{"--history-interval", "1s"})
	require.NoError(t, err)
	require.NoError(t, flink.StartJobManager(ctx, service.HookConfig()))
	require.NoError(t, service.Set(ctx, map[string]any{"jobs": map[string]any{"KMeans": map[string]string{"policy": "headroom"}}}))
	require.NoError(t, errors.Join(service.AwaitRest(ctx), service.AwaitRest(ctx)))
	slotwise := func(arguments ...string) string {
		output, err := l.Output(ctx, nil, l.Binary(), append(arguments, "--server", service.URL)...)
		require.NoError(t, err, output)
		return output
	}

	kMeans := lab.JobSpec{Class: "KMeans", Arguments: []string{"1000"}, Parallelism: 4}
	result, err := flink.Run(ctx, kMeans)
	require.NoError(t, err)
	require.Equal(t, lab.Placement{"tm-large": 4}, result.Placement, "by the policy of the job's name")

	kMeans.Arguments = []string{"4"}
	_, err = flink.Run(ctx, kMeans)
	require.NoError(t, err)
	decisions, err := service.Decisions(ctx)
	require.NoError(t, err)
	var second record.Decision
	require.NoError(t, service.Call(ctx, http.MethodGet, "/api/v1/decisions/"+decisions[0].DecisionID, nil, &second))
	var measured struct{ Runs []record.JobRun }
	require.NoError(t, service.Call(ctx, http.MethodGet, "/api/v1/clusters/"+lab.Cluster+"/runs", nil, &measured))
	learned := measured.Runs[len(measured.Runs)-1].SlotCPU
	require.Equal(t, learned, second.Inputs.OptionsOf(second.Inputs.Jobs[0]).SlotCPU)
	require.InDelta(t, 0.8, float64(learned), 0.4, "four slots shared one core, and each wanted all of it")

	require.Contains(t, slotwise("simulate", "--history", lab.Cluster, "--recorded-jobs"), "Recommended δ")

	slotwise("calibrate", "--node", "small", "--runs", "1")
	require.NoError(t, service.AwaitNodes(ctx, func(node status.NodeStatus) bool {
		return (node.BenchmarkSeconds > 0) == (node.Name == "small")
	}))

	require.NoError(t, l.Unthrottled(func() error {
		_, err := flink.Run(ctx, lab.JobSpec{Class: "Sort", Arguments: []string{"10000"}, Parallelism: 3})
		return err
	}), "the benchmark's sort checks its own output")
}
