package kube

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	metrics "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"slotwise/internal/fleet"
)

// connectTo connects to an apiserver that the test plays.
func connectTo(t *testing.T, handler http.HandlerFunc) *Cluster {
	apiserver := httptest.NewServer(handler)
	t.Cleanup(apiserver.Close)
	path := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, os.WriteFile(path, fmt.Appendf(nil,
		`{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: %q}}]}`,
		apiserver.URL), 0o600))
	cluster, err := Connect(path)
	require.NoError(t, err)
	return cluster
}

func TestAFleetIsReadFromProtobufListsAndItsPodsShareWhatIsEqual(t *testing.T) {
	amounts := core.ResourceList{core.ResourceCPU: resource.MustParse("250m"), core.ResourceMemory: resource.MustParse("1Gi")}
	nodes := &core.NodeList{TypeMeta: meta.TypeMeta{APIVersion: "v1", Kind: "NodeList"}}
	nodes.Items = []core.Node{{ObjectMeta: meta.ObjectMeta{Name: "n"}, Status: core.NodeStatus{Capacity: amounts}}}
	pods := &core.PodList{TypeMeta: meta.TypeMeta{APIVersion: "v1", Kind: "PodList"}}
	usage := &metrics.PodMetricsList{}
	for i := range 2 {
		name := meta.ObjectMeta{Name: fmt.Sprint("pod-", i)}
		ips := []core.PodIP{{IP: fmt.Sprint("10.0.0.", i)}, {IP: fmt.Sprint("fd00::", i)}}
		pods.Items = append(pods.Items, core.Pod{
			ObjectMeta: name,
			Spec:       core.PodSpec{NodeName: "n", Containers: []core.Container{{Resources: core.ResourceRequirements{Requests: amounts}}}},
			Status:     core.PodStatus{Phase: core.PodRunning, PodIP: ips[0].IP, PodIPs: ips},
		})
		containers := []metrics.ContainerMetrics{{Usage: amounts}}
		usage.Items = append(usage.Items, metrics.PodMetrics{ObjectMeta: name, Timestamp: meta.Now(), Containers: containers})
	}
	lists := map[string]runtime.Object{
		"/api/v1/nodes": nodes, "/api/v1/pods": pods,
		"/apis/metrics.k8s.io/v1beta1/nodes": &metrics.NodeMetricsList{}, "/apis/metrics.k8s.io/v1beta1/pods": usage,
	}
	cluster := connectTo(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", runtime.ContentTypeProtobuf)
		switch {
		case r.URL.Path == "/version":
		case r.FormValue("sendInitialEvents") != "": // As an apiserver that can't stream a list.
			w.WriteHeader(http.StatusUnprocessableEntity)
		case r.FormValue("watch") != "":
			<-r.Context().Done()
		default:
			assert.NoError(t, protobuf.NewSerializer(nil, nil).Encode(lists[r.URL.Path], w))
		}
	})
	go func() { _ = cluster.Run(t.Context()) }()
	var builder fleet.Builder
	for _, source := range cluster.Sources() {
		report, err := source.Poll(t.Context())
		require.NoError(t, err)
		builder.Add(source.ID, fleet.Report{})
		builder.Record(fleet.Poll{Source: source.ID, Ended: time.Now(), Report: report})
	}
	snapshot := builder.Snapshot()

	require.InDelta(t, 0.5, float64(snapshot.Requested("n").CPU()), 0)
	first, second := snapshot.Locate("", "", "10.0.0.0"), snapshot.Locate("", "", "fd00::1")
	require.Equal(t, []string{"pod-0", "pod-1"}, []string{first.Pod.Name, second.Pod.Name})
	require.Same(t, &first.Pod.Requests[0], &second.Pod.Requests[0])
	require.InDelta(t, 0.25, float64(snapshot.PodReading(second, fleet.Freshness{Now: time.Now(), MaxAge: time.Hour}).Usage.CPU), 0)
}

func TestAListThatIsCutOffIsRefused(t *testing.T) {
	whole, err := (&core.NodeList{Items: []core.Node{{}}}).Marshal()
	require.NoError(t, err)
	list := itemList[core.Node, *core.Node]{visit: func(*core.Node) {}}
	require.NoError(t, list.Unmarshal(whole))
	require.ErrorContains(t, list.Unmarshal(whole[:len(whole)-1]), "not valid protobuf")
	require.ErrorContains(t, list.Unmarshal(whole[:1]), "not valid protobuf")
}
