package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"slotwise/internal/fleet"
	"slotwise/internal/protocol"
	"slotwise/internal/simulate/sweep"
	"slotwise/internal/source/prometheus"
	"slotwise/internal/status"
	"slotwise/test/lab"
)

func TestWithPrometheusAloneAJobAvoidsAHotNode(t *testing.T) {
	ctx := t.Context()
	l := lab.ForTest(t, lab.NodeSpec{Name: "a", Cores: 0.5}, lab.NodeSpec{Name: "hot", Cores: 0.5, Memory: 64 << 30})
	server, err := l.StartPrometheus(ctx, "", l.Nodes[0].ExporterURL, l.Nodes[1].ExporterURL)
	require.NoError(t, err)
	flink, err := l.NewFlink(lab.NewestFlink)
	require.NoError(t, err)
	service, err := l.StartService(ctx, []string{"--kubernetes=false"}, server.Flags(), flink.Flags())
	require.NoError(t, err)
	config := service.HookConfig()
	config["taskmanager.load-balance.mode"] = "SLOTS" // By itself, Flink would use both nodes.
	require.NoError(t, flink.StartJobManager(ctx, config))
	_, err = l.Nodes[1].StartNeighbour(0.85) // With all of the node, it would stop the TaskManager's heartbeats.
	require.NoError(t, err)
	since := time.Now()
	require.NoError(t, service.AwaitNodes(ctx, func(node status.NodeStatus) bool {
		return node.ReadFrom.After(since) && (node.Usage.CPU > 0.4) == (node.Name == "hot") && (node.Name == "hot" || node.Usage.CPU < 0.15)
	}))
	placed, err := flink.Place(ctx, 2)
	require.NoError(t, err)
	require.Equal(t, lab.Placement{"tm-a": 2}, placed)
	require.NotContains(t, service.Log(), "the-labs-password")
}

// stackSeries are three hours of one node, with the labels that kube-prometheus-stack gives. The node has 4 cores, of
// which it uses 3. Its kubelet is scraped twice, and its host name is not its name in Kubernetes.
func stackSeries(until time.Time) string {
	const exporter = `instance="10.0.0.7:9100",job="node-exporter",namespace="monitoring",pod="exporter-x"`
	gauges := map[string]float64{
		`node_uname_info{` + exporter + `,nodename="ip-10-0-0-7"}`:                       1,
		`kube_pod_info{namespace="monitoring",pod="exporter-x",node="worker",job="ksm"}`: 1,
		`node_memory_MemTotal_bytes{` + exporter + `}`:                                   16e9,
		`node_memory_MemAvailable_bytes{` + exporter + `}`:                               12e9,
	}
	rates := map[string]float64{}
	for cpu := range 4 {
		for mode, rate := range map[string]float64{"user": 0.7, "system": 0.05, "idle": 0.2, "iowait": 0.05} {
			rates[fmt.Sprintf(`node_cpu_seconds_total{%s,cpu="%d",mode=%q}`, exporter, cpu, mode)] = rate
		}
	}
	for _, service := range []string{"kubelet", "old-kubelet"} {
		for container, cores := range map[string]float64{"flink-main-container": 1, "sidecar": 0.25, "": 1.25} {
			labels := fmt.Sprintf(`{node="worker",namespace="shop",pod="tm",container=%q,service=%q}`, container, service)
			gauges["container_memory_working_set_bytes"+labels] = 1e9
			rates["container_cpu_usage_seconds_total"+labels] = cores
			rates["container_cpu_cfs_periods_total"+labels] = 10
			rates["container_cpu_cfs_throttled_periods_total"+labels] = 4 / cores
		}
	}
	var text strings.Builder
	for age := 3 * time.Hour; age >= 0; age -= 30 * time.Second {
		at := until.Add(-age).Unix()
		for series, value := range gauges {
			fmt.Fprintf(&text, "%s %g %d\n", series, value, at)
		}
		for series, rate := range rates {
			fmt.Fprintf(&text, "%s %f %d\n", series, rate*float64(at), at)
		}
	}
	return text.String()
}

func TestTheQueriesSuitKubePrometheusStack(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	l := lab.ForTest(t)
	// The series go on for a while, however slowly the test runs.
	server, err := l.StartPrometheus(ctx, stackSeries(time.Now().Add(5*time.Minute)))
	require.NoError(t, err)
	poll := func(source int, queries map[string]string) (fleet.Report, error) {
		client, err := prometheus.New(prometheus.Options{URL: server.URL, Window: 75 * time.Second, Queries: queries})
		require.NoError(t, err)
		return client.Sources()[source].Poll(ctx)
	}
	nodes, err := poll(0, nil)
	require.NoError(t, err)
	require.Len(t, nodes.Machines, 1)
	require.Equal(t, []string{"10.0.0.7"}, nodes.Machines[0].Addresses)
	require.InDelta(t, 4, float64(nodes.Machines[0].Allocatable.CPU), 0.01)
	require.InDelta(t, 3, float64(nodes.Readings["worker"].Usage.CPU), 0.01)
	require.EqualValues(t, 4e9, nodes.Readings["worker"].Usage.Memory)

	pods, err := poll(1, nil)
	require.NoError(t, err)
	name := fleet.PodName{Namespace: "shop", Name: "tm"}
	require.InDelta(t, 1.25, float64(pods.PodReadings[name].Usage.CPU), 0.01)
	require.EqualValues(t, 2e9, pods.PodReadings[name].Usage.Memory)
	require.InDelta(t, 0.4, pods.Throttled[name], 0.01)

	nodes, err = poll(0, map[string]string{"node-cpu": `label_replace(vector(2), "node", "worker", "", "")`})
	require.NoError(t, err)
	require.EqualValues(t, 2, nodes.Readings["worker"].Usage.CPU)
	_, err = poll(0, map[string]string{"node-cpu": `sum(`})
	require.ErrorContains(t, err, "the query node-cpu")
	_, err = poll(0, map[string]string{"node-cpu": `label_replace(vector(0/0), "node", "worker", "", "")`})
	require.ErrorContains(t, err, "no node")

	t.Run("a new service sweeps over the past", func(t *testing.T) {
		service, err := l.StartService(ctx, []string{"--kubernetes=false", "--prometheus-url", server.URL})
		require.NoError(t, err)
		_, err = service.Order(ctx, protocol.Request{
			RequestID: "first", Jobs: []protocol.Job{{ID: "job", Slots: 1}},
			TaskManagers: []protocol.TaskManager{{ID: "tm", Host: "10.0.0.7", Slots: 4, FreeSlots: 4}},
		})
		require.NoError(t, err)
		var result sweep.Result
		require.NoError(t, service.Call(ctx, http.MethodGet, "/api/v1/clusters/"+lab.Cluster+"/sweep", nil, &result))
		require.InDelta(t, 2.9, result.Hours, 0.2, result.WhyNone)
	})
}

// fullNodeSeries are five samples of a node with one core, which is 99% busy.
func fullNodeSeries(cluster, node string, newest time.Time, gap time.Duration) string {
	labels := fmt.Sprintf(`cluster=%q,instance="%s:9100"`, cluster, node)
	var text strings.Builder
	for age := 4 * gap; age >= 0; age -= gap {
		at := newest.Add(-age).Unix()
		fmt.Fprintf(&text, "node_uname_info{%s,nodename=%q} 1 %d\n", labels, node, at)
		fmt.Fprintf(&text, "node_memory_MemTotal_bytes{%s} 2e9 %d\nnode_memory_MemAvailable_bytes{%[1]s} 1e9 %[2]d\n", labels, at)
		for mode, share := range map[string]float64{"user": 0.99, "idle": 0.01} {
			fmt.Fprintf(&text, "node_cpu_seconds_total{%s,cpu=\"0\",mode=%q} %f %d\n", labels, mode, share*float64(at), at)
		}
	}
	return text.String()
}

func TestAFullNodeReadsAsFullHoweverLateItsSamplesAre(t *testing.T) {
	t.Parallel()
	now := time.Now().Truncate(time.Second)
	nodes := map[string]struct{ lateness, gap time.Duration }{
		"late": {15 * time.Second, 15 * time.Second}, "later": {45 * time.Second, 30 * time.Second}, "seldom": {50 * time.Second, time.Minute},
	}
	past := fullNodeSeries("west", "late", now, time.Minute)
	for name, node := range nodes {
		past += fullNodeSeries("east", name, now.Add(-node.lateness), node.gap)
	}
	server, err := lab.ForTest(t).StartPrometheus(t.Context(), past)
	require.NoError(t, err)
	poll := func(selector string) (fleet.Report, error) {
		client, err := prometheus.New(prometheus.Options{URL: server.URL, Window: 75 * time.Second, Selector: selector})
		require.NoError(t, err)
		return client.Sources()[0].Poll(t.Context())
	}
	_, err = poll("")
	require.ErrorContains(t, err, "2 clusters: choose yours with --prometheus-selector")

	report, err := poll(`cluster="east"`)
	require.NoError(t, err)
	for name, node := range nodes {
		reading := report.Readings[name]
		require.InDelta(t, 0.99, float64(reading.Usage.CPU), 0.001, name)
		require.WithinDuration(t, now.Add(-node.lateness), reading.At, time.Millisecond, name)
		require.InDelta(t, node.gap.Seconds(), reading.Window.Seconds(), 0.01, name)
	}
}
