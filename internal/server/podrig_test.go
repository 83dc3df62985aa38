package server_test

import (
	"encoding/json"
	"net/http"

	"github.com/stretchr/testify/require"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	admission "k8s.io/api/admission/v1"
	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"

	"slotwise/internal/fleet"
	"slotwise/internal/fleet/podfit"
	"slotwise/internal/record"
	"slotwise/internal/server"
	"slotwise/scoring"
)

// describeNodes polls the nodes. Unless change is nil, Kubernetes knows them, as change leaves them.
func (r *rig) describeNodes(change func(*core.Node)) {
	var machines []fleet.Machine
	for _, name := range r.nodes {
		machine := fleet.Machine{Name: name, Capacity: 4, Allocatable: scoring.Resources{CPU: 4, Memory: 8 << 30}}
		if change != nil {
			node := core.Node{Status: core.NodeStatus{Allocatable: core.ResourceList{core.ResourceCPU: resource.MustParse("4")}}}
			node.Name = name
			change(&node)
			machine.Offer = podfit.OfferOf(&node)
		}
		machines = append(machines, machine)
	}
	r.record(source(fleet.Kubernetes, "nodes"), fleet.Report{Machines: machines})
}

func (r *rig) listPods(pods ...*fleet.Pod) {
	r.builder.Remove(source(fleet.Kubernetes, "pods"))
	r.builder.Add(source(fleet.Kubernetes, "pods"), fleet.Report{})
	r.record(source(fleet.Kubernetes, "pods"), fleet.Report{Pods: fleet.IndexPods(pods)})
}

func taskManagerPod(name, cpu string) *core.Pod {
	resources := core.ResourceRequirements{Requests: core.ResourceList{core.ResourceCPU: resource.MustParse(cpu)}}
	pod := &core.Pod{Spec: core.PodSpec{Containers: []core.Container{{Resources: resources}}}}
	pod.Namespace, pod.Name = "flink", name
	pod.Labels = map[string]string{"type": "flink-native-kubernetes", "app": "prod", "component": "taskmanager"}
	return pod
}

// admit returns the pod as the apiserver would store it.
func (r *rig) admit(pod *core.Pod, dryRun bool) core.Pod {
	r.t.Helper()
	return r.admitAt(r.handler, server.AdmissionPath, pod, dryRun)
}

func (r *rig) admitAt(port http.Handler, path string, pod *core.Pod, dryRun bool) (admitted core.Pod) {
	r.t.Helper()
	raw, err := json.Marshal(pod)
	require.NoError(r.t, err)
	request := &admission.AdmissionRequest{
		UID:       "uid",
		Operation: admission.Create,
		Namespace: pod.Namespace,
		Object:    runtime.RawExtension{Raw: raw},
		DryRun:    &dryRun,
	}
	reply := r.callAt(port, http.MethodPost, path, admission.AdmissionReview{Request: request})
	response := decode[admission.AdmissionReview](r, reply).Response
	require.True(r.t, response.Allowed)
	if response.Patch != nil {
		patch, err := jsonpatch.DecodePatch(response.Patch)
		require.NoError(r.t, err)
		raw, err = patch.Apply(raw)
		require.NoError(r.t, err)
	}
	require.NoError(r.t, json.Unmarshal(raw, &admitted))
	return admitted
}

// steer returns the node that the admitted pod prefers, or "".
func (r *rig) steer(pod *core.Pod) string {
	r.t.Helper()
	if affinity := r.admit(pod, false).Spec.Affinity; affinity != nil {
		first := affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution[0].Preference.MatchExpressions[0]
		if first.Operator == core.NodeSelectorOpIn {
			return first.Values[0]
		}
	}
	return ""
}

func (r *rig) steerings() []record.Steering {
	return get[struct{ Steerings []record.Steering }](r, "/api/v1/steerings").Steerings
}
