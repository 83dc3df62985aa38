package capacity_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"slotwise/internal/fleet"
	"slotwise/internal/server/servertest"
	"slotwise/scoring"
)

func TestASidecarsCPUIsNotFlinks(t *testing.T) {
	r := servertest.NewStreamRig(t)
	pod := servertest.PodOf("flink/cool", "cool", &fleet.FlinkPod{Sidecars: map[string]scoring.Cores{"proxy": 0.5}})
	pod.CPULimit = 0.6
	r.ListPods(pod)
	r.Builder.Add(servertest.Source(fleet.MetricsServer, "pods"), fleet.Report{})
	r.Record(servertest.Source(fleet.MetricsServer, "pods"), fleet.Report{
		PodReadings:  map[fleet.PodName]*scoring.Reading{pod.PodName: {Usage: scoring.Resources{CPU: 0.6}, At: r.Now}},
		ContainerCPU: map[fleet.PodName]map[string]scoring.Cores{pod.PodName: {"flink": 0.1, "proxy": 0.5}},
	})
	r.Pass(time.Second)
	view, err := r.Stages.Views.Of(r.Snapshot(), "prod")
	require.NoError(t, err)
	host := view.Host(new(view.Polled().TaskManager("cool")), 0)
	require.InDelta(t, 0.1, float64(*host.Usage), 1e-9)
	require.Equal(t, "proxy", host.FullSidecar)
}
