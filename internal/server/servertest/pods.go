package servertest

import (
	"encoding/json"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	admission "k8s.io/api/admission/v1"
	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"

	"slotwise/internal/fleet"
	"slotwise/internal/fleet/podfit"
	"slotwise/internal/protocol"
	"slotwise/internal/record"
	"slotwise/internal/server"
	"slotwise/scoring"
)

// Pod is a running pod. That of a node's TaskManager is named like the node.
type Pod struct {
	Name, Node            string
	Request, Limit, Usage scoring.Cores
}

// RunPods has Kubernetes know the nodes and the pods, and delivers the pods' readings.
func (r *Rig) RunPods(pods ...Pod) {
	var listed []*fleet.Pod
	readings := map[fleet.PodName]*scoring.Reading{}
	for _, p := range pods {
		name := fleet.PodName{Name: p.Name}
		requests := podfit.Amounts{{Name: core.ResourceCPU, Units: int64(1000 * p.Request)}}
		listed = append(listed, &fleet.Pod{
			PodName: name, Node: p.Node, Running: true, CPURequest: p.Request, CPULimit: p.Limit, Requests: requests,
		})
		readings[name] = &scoring.Reading{Usage: scoring.Resources{CPU: p.Usage}, At: r.Now, Window: ReadingWindow}
	}
	r.DescribeNodes(func(*core.Node) {})
	r.ListPods(listed...)
	r.Builder.Remove(Source(fleet.MetricsServer, "pods"))
	r.Builder.Add(Source(fleet.MetricsServer, "pods"), fleet.Report{})
	r.Record(Source(fleet.MetricsServer, "pods"), fleet.Report{PodReadings: readings})
}

func TestAJobIsNotChargedForANeighbourAfterTheServiceRestarts(t *testing.T) {
	r := NewRig(t, "a")
	r.Builder.Add(Source(fleet.Flink, "prod"), fleet.Report{})
	for range 3 {
		r.Work([]scoring.Cores{3.2}, map[string]int{"etl": 1})
	}
	require.Empty(t, Get[struct{ Runs []record.JobRun }](r, "/api/v1/clusters/prod/runs").Runs)
	require.Zero(t, r.NodeStatuses()[0].TaskManagerCPU)
}

// RequestAmong asks for one slot, while each TaskManager has some in use.
func (r *Rig) RequestAmong(inUse int) protocol.Request {
	request := r.Request(1)
	for i := range request.TaskManagers {
		request.TaskManagers[i].FreeSlots -= inUse
	}
	return request
}

// DescribeNodes polls the nodes. Unless change is nil, Kubernetes knows them, as change leaves them.
func (r *Rig) DescribeNodes(change func(*core.Node)) {
	var machines []fleet.Machine
	for _, name := range r.Nodes {
		machine := fleet.Machine{Name: name, Capacity: 4, Allocatable: scoring.Resources{CPU: 4, Memory: 8 << 30}}
		if change != nil {
			node := core.Node{Status: core.NodeStatus{Allocatable: core.ResourceList{core.ResourceCPU: resource.MustParse("4")}}}
			node.Name = name
			change(&node)
			machine.Offer = podfit.OfferOf(&node)
		}
		machines = append(machines, machine)
	}
	r.Record(Source(fleet.Kubernetes, "nodes"), fleet.Report{Machines: machines})
}

func (r *Rig) ListPods(pods ...*fleet.Pod) {
	r.Builder.Remove(Source(fleet.Kubernetes, "pods"))
	r.Builder.Add(Source(fleet.Kubernetes, "pods"), fleet.Report{})
	r.Record(Source(fleet.Kubernetes, "pods"), fleet.Report{Pods: fleet.IndexPods(pods)})
}

func TaskManagerPod(name, cpu string) *core.Pod {
	resources := core.ResourceRequirements{Requests: core.ResourceList{core.ResourceCPU: resource.MustParse(cpu)}}
	pod := &core.Pod{Spec: core.PodSpec{Containers: []core.Container{{Resources: resources}}}}
	pod.Namespace, pod.Name = "flink", name
	pod.Labels = map[string]string{"type": "flink-native-kubernetes", "app": "prod", "component": "taskmanager"}
	return pod
}

// Admit returns the pod as the apiserver would store it.
func (r *Rig) Admit(pod *core.Pod, dryRun bool) core.Pod {
	r.T.Helper()
	return r.AdmitAt(r.Handler, server.AdmissionPath, pod, dryRun)
}

func (r *Rig) AdmitAt(port http.Handler, path string, pod *core.Pod, dryRun bool) (admitted core.Pod) {
	r.T.Helper()
	raw, err := json.Marshal(pod)
	require.NoError(r.T, err)
	request := &admission.AdmissionRequest{
		UID:       "uid",
		Operation: admission.Create,
		Namespace: pod.Namespace,
		Object:    runtime.RawExtension{Raw: raw},
		DryRun:    &dryRun,
	}
	reply := r.CallAt(port, http.MethodPost, path, admission.AdmissionReview{Request: request})
	response := Decode[admission.AdmissionReview](r, reply).Response
	require.True(r.T, response.Allowed)
	if response.Patch != nil {
		patch, err := jsonpatch.DecodePatch(response.Patch)
		require.NoError(r.T, err)
		raw, err = patch.Apply(raw)
		require.NoError(r.T, err)
	}
	require.NoError(r.T, json.Unmarshal(raw, &admitted))
	return admitted
}

// Steer returns the node that the admitted pod prefers, or "".
func (r *Rig) Steer(pod *core.Pod) string {
	r.T.Helper()
	if affinity := r.Admit(pod, false).Spec.Affinity; affinity != nil {
		first := affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution[0].Preference.MatchExpressions[0]
		if first.Operator == core.NodeSelectorOpIn {
			return first.Values[0]
		}
	}
	return ""
}

func (r *Rig) Steerings() []record.Steering {
	return Get[struct{ Steerings []record.Steering }](r, "/api/v1/steerings").Steerings
}

func PodRig(t *testing.T) *Rig {
	r := PaperRig(t)
	r.DescribeNodes(func(*core.Node) {})
	return r
}

// PodOf takes "namespace/name".
func PodOf(name, node string, flink *fleet.FlinkPod) *fleet.Pod {
	namespace, name, _ := strings.Cut(name, "/")
	return &fleet.Pod{PodName: fleet.PodName{Namespace: namespace, Name: name}, Node: node, Running: true, Flink: flink}
}

// JobManagerOf takes "namespace/id", and names the pod by the id.
func JobManagerOf(cluster, node string) *fleet.Pod {
	id := path.Base(cluster)
	return PodOf(cluster, node, &fleet.FlinkPod{IsJobManager: true, App: id, Workload: id, IsTyped: true})
}

// Discover finds a cluster's Service, and polls it.
func (r *Rig) Discover(cluster string, report *fleet.FlinkReport) {
	id := Source(fleet.Flink, cluster)
	if !slices.ContainsFunc(r.Snapshot().Sources, func(known fleet.SourceStatus) bool { return known.SourceID == id }) {
		r.Builder.AddFound(id)
	}
	r.Record(id, fleet.Report{Flink: report})
}

func (r *Rig) ClusterNames() []string {
	names, err := r.Stages.Status.ClusterNames(r.T.Context())
	require.NoError(r.T, err)
	return names
}
