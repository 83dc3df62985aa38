package server_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"

	"slotwise/internal/protocol"
	"slotwise/internal/server/servertest"
	"slotwise/internal/settings"
	"slotwise/internal/source/kube"
)

func injectingRig(t *testing.T) *servertest.Rig {
	r := servertest.PodRig(t)
	r.Stages.Injector.Image = "slotwise:1"
	return r
}

func TestOnlyPodsUnderTheLabelAreTouched(t *testing.T) {
	for _, test := range []struct {
		namespace, ownLabel string
		isTouched           bool
	}{{"flink", "", true}, {"flink", "false", false}, {"unlabelled", "", false}, {"unlabelled", "true", true}} {
		r := injectingRig(t)
		pod := servertest.TaskManagerPod("tm", "1")
		pod.Namespace, pod.Labels[kube.InjectLabel] = test.namespace, test.ownLabel
		admitted := r.Admit(pod, false)
		touched := []bool{admitted.Spec.Affinity != nil, len(admitted.Spec.InitContainers) > 0, len(r.Steerings()) > 0}
		require.Equal(t, slices.Repeat([]bool{test.isTouched}, 3), touched, "%+v", test)
	}
}

func TestTheFleetsOffStopsEveryLeverWhateverAClustersMode(t *testing.T) {
	for mode, acts := range map[string]bool{"off": false, "shadow": true} {
		t.Run(mode, func(t *testing.T) {
			r := servertest.NewStreamRig(t)
			r.Builder.Names.Fix("prod", protocol.ClusterRef{Namespace: "flink", ClusterID: "prod"})
			r.Stages.Injector.Image = "slotwise:1"
			r.DescribeNodes(func(*core.Node) {})
			r.Set("/clusters/prod", `{"mode":"apply","moves":"auto","backups":true}`)
			r.Hold()
			r.Set("", `{"mode":"`+mode+`"}`)

			admitted := r.Admit(servertest.TaskManagerPod("tm", "1"), false)
			checkIn := protocol.CheckIn{Instance: "jm", MayScaleDown: true}
			reply := servertest.Decode[protocol.CheckInReply](r.Rig, r.Call(http.MethodPost, "/api/v1/clusters/prod/check-ins", checkIn))
			assignment := servertest.Decode[protocol.Assignment](r.Rig, r.Call(http.MethodPost, "/api/v1/clusters/prod/assignments", servertest.LayoutWith(0, 1)))
			for lever, hasActed := range map[string]bool{
				"orderings":   r.Ask("prod", r.Request(1)).Apply,
				"assignments": assignment.Reason != "the mode is off",
				"moves":       reply.Move != nil,
				"scale-downs": reply.ScaleDown != nil,
				"backups":     reply.Backups != nil,
				"steering":    admitted.Spec.Affinity != nil,
				"injection":   len(admitted.Spec.InitContainers) > 0,
				"its status":  r.Cluster("prod").Apply,
			} {
				require.Equal(t, acts, hasActed, lever)
			}
			r.CutOff()
			require.Equal(t, acts, r.Ask("prod", r.Request(1)).Apply, "without Postgres")
			require.Equal(t, acts, len(r.Admit(servertest.TaskManagerPod("tm", "1"), false).Spec.InitContainers) > 0, "without Postgres")
		})
	}
}

func TestAnInstallCanBeginInShadowAndWhatIsStoredWins(t *testing.T) {
	r := servertest.PodRig(t)
	r.Defaults.Mode = settings.Shadow
	r.StartReplica(time.Minute)
	require.False(t, r.Ask("prod", r.Request(1)).Apply)
	require.Empty(t, r.Steer(servertest.TaskManagerPod("tm", "1")))
	r.Set("", `{"delta":0.5}`)
	require.Equal(t, settings.Shadow, servertest.Get[settings.Settings](r, "/api/v1/settings").Mode)
	r.Set("", `{"mode":"apply"}`)
	require.True(t, r.Ask("prod", r.Request(1)).Apply)
}
