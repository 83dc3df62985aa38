package evictions_test

import (
	"encoding/json"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	admission "k8s.io/api/admission/v1"
	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"slotwise/internal/fleet"
	"slotwise/internal/protocol"
	"slotwise/internal/record"
	"slotwise/internal/server"
	"slotwise/internal/server/servertest"
	"slotwise/scoring"
)

const jobManager = "jobmanager"

// rig has a job on the nodes hot and cool, each with a pod of its name, and plays its hook.
type rig struct {
	*servertest.StreamRig
	pods map[string]*fleet.Pod
	// checkIn is what the hook says each time, and reply the last answer. A hook with no instance is silent.
	checkIn protocol.CheckIn
	reply   protocol.CheckInReply
}

func newRig(t *testing.T) *rig {
	r := &rig{StreamRig: servertest.NewStreamRig(t), pods: map[string]*fleet.Pod{}}
	r.Cores = []scoring.Cores{0.5, 0.5, 0}
	r.Builder.Names.Fix("prod", protocol.ClusterRef{Namespace: "flink", ClusterID: "prod"})
	for _, node := range r.Nodes {
		r.pods[node] = servertest.PodOf("flink/"+node, node, &fleet.FlinkPod{App: "prod", IsTyped: true, UID: "uid-" + node})
	}
	r.pods[jobManager] = servertest.PodOf("flink/"+jobManager, "spare", &fleet.FlinkPod{IsJobManager: true, App: "prod", IsTyped: true, UID: "uid"})
	r.checkIn = protocol.CheckIn{Instance: "jm", Jobs: []protocol.Inspection{{ID: "job"}}, Checkpointing: []string{"job"}}
	r.listPods()
	r.cordon("hot")
	r.pass(4)
	return r
}

func (r *rig) listPods() {
	var pods []*fleet.Pod
	for _, pod := range r.pods {
		pods = append(pods, pod)
	}
	r.ListPods(pods...)
}

// cordon taints just these nodes, as Karpenter does.
func (r *rig) cordon(names ...string) {
	r.DescribeNodes(func(node *core.Node) {
		for _, name := range names {
			if node.Name == name {
				node.Spec.Taints = []core.Taint{{Key: "karpenter.sh/disrupted"}}
			}
		}
	})
}

// pass gives the polls, the service's passes and the hook a turn in each second.
func (r *rig) pass(seconds int) {
	ctx := r.T.Context()
	for range seconds {
		r.WithoutSurveys(time.Second)
		require.NoError(r.T, r.Stages.Gate.Sync(ctx))
		require.NoError(r.T, r.Mover.Survey(ctx))
		if r.checkIn.Instance != "" {
			r.reply = servertest.Decode[protocol.CheckInReply](r.Rig, r.Call(http.MethodPost, "/api/v1/clusters/prod/check-ins", r.checkIn))
		}
		require.NoError(r.T, r.Stages.Gate.Follow(ctx))
		require.NoError(r.T, r.Stages.Gate.Sync(ctx))
	}
}

// report has the hook say how far its move has come.
func (r *rig) report(stage string, taskManagers ...string) {
	r.checkIn.Move = &protocol.MoveReport{ID: r.reply.Move.ID, Stage: stage, TaskManagers: taskManagers, PauseMillis: 4000, Restarts: new(1)}
	r.pass(1)
}

// finishCheckpoint takes an empty failure for one that completes.
func (r *rig) finishCheckpoint(failure string) {
	require.Len(r.T, r.reply.Checkpoints, 1)
	r.checkIn.Checkpoints = []protocol.CheckpointReport{{Job: "job", Number: r.reply.Checkpoints[0].Number, Failure: failure}}
	r.pass(1)
}

func reviewOf(pod, eviction string) admission.AdmissionReview {
	return admission.AdmissionReview{Request: &admission.AdmissionRequest{
		UID: "review", Operation: admission.Create, SubResource: "eviction", Namespace: "flink", Name: pod,
		Object: runtime.RawExtension{Raw: json.RawMessage(eviction)},
	}}
}

// refusalAt is empty if the eviction is allowed.
func (r *rig) refusalAt(port http.Handler, path string, review admission.AdmissionReview) string {
	response := servertest.Decode[admission.AdmissionReview](r.Rig, r.CallAt(port, http.MethodPost, path, review)).Response
	if response.Allowed {
		return ""
	}
	require.EqualValues(r.T, http.StatusTooManyRequests, response.Result.Code)
	return response.Result.Message
}

func (r *rig) evict(pod string) string {
	return r.refusalAt(r.Handler, server.EvictionsPath, reviewOf(pod, "{}"))
}

func (r *rig) holds() []record.Hold {
	return servertest.Get[struct{ Holds []record.Hold }](r.Rig, "/api/v1/holds").Holds
}

// holdAndPrepare returns once the hook has its order for a move.
func (r *rig) holdAndPrepare() {
	require.NotEmpty(r.T, r.evict("hot"))
	r.pass(2)
	require.NotNil(r.T, r.reply.Move)
}
