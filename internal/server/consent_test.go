package server_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"

	"slotwise/internal/protocol"
	"slotwise/internal/settings"
	"slotwise/internal/source/kube"
)

func injectingRig(t *testing.T) *rig {
	r := podRig(t)
	r.stages.Injector.Image = "slotwise:1"
	return r
}

func TestOnlyPodsUnderTheLabelAreTouched(t *testing.T) {
	for _, test := range []struct {
		namespace, ownLabel string
		isTouched           bool
	}{{"flink", "", true}, {"flink", "false", false}, {"unlabelled", "", false}, {"unlabelled", "true", true}} {
		r := injectingRig(t)
		pod := taskManagerPod("tm", "1")
		pod.Namespace, pod.Labels[kube.InjectLabel] = test.namespace, test.ownLabel
		admitted := r.admit(pod, false)
		touched := []bool{admitted.Spec.Affinity != nil, len(admitted.Spec.InitContainers) > 0, len(r.steerings()) > 0}
		require.Equal(t, slices.Repeat([]bool{test.isTouched}, 3), touched, "%+v", test)
	}
}

func TestTheFleetsOffStopsEveryLeverWhateverAClustersMode(t *testing.T) {
	for mode, acts := range map[string]bool{"off": false, "shadow": true} {
		t.Run(mode, func(t *testing.T) {
			r := newStreamRig(t)
			r.builder.Names.Fix("prod", protocol.ClusterRef{Namespace: "flink", ClusterID: "prod"})
			r.stages.Injector.Image = "slotwise:1"
			r.describeNodes(func(*core.Node) {})
			r.set("/clusters/prod", `{"mode":"apply","moves":"auto","backups":true}`)
			r.hold()
			r.set("", `{"mode":"`+mode+`"}`)

			admitted := r.admit(taskManagerPod("tm", "1"), false)
			checkIn := protocol.CheckIn{Instance: "jm", MayScaleDown: true}
			reply := decode[protocol.CheckInReply](r.rig, r.call(http.MethodPost, "/api/v1/clusters/prod/check-ins", checkIn))
			assignment := decode[protocol.Assignment](r.rig, r.call(http.MethodPost, "/api/v1/clusters/prod/assignments", layoutWith(0, 1)))
			for lever, hasActed := range map[string]bool{
				"orderings":   r.ask("prod", r.request(1)).Apply,
				"assignments": assignment.Reason != "the mode is off",
				"moves":       reply.Move != nil,
				"scale-downs": reply.ScaleDown != nil,
				"backups":     reply.Backups != nil,
				"steering":    admitted.Spec.Affinity != nil,
				"injection":   len(admitted.Spec.InitContainers) > 0,
				"its status":  r.cluster("prod").Apply,
			} {
				require.Equal(t, acts, hasActed, lever)
			}
			r.cutOff()
			require.Equal(t, acts, r.ask("prod", r.request(1)).Apply, "without Postgres")
			require.Equal(t, acts, len(r.admit(taskManagerPod("tm", "1"), false).Spec.InitContainers) > 0, "without Postgres")
		})
	}
}

func TestAnInstallCanBeginInShadowAndWhatIsStoredWins(t *testing.T) {
	r := podRig(t)
	r.defaults.Mode = settings.Shadow
	r.startReplica(time.Minute)
	require.False(t, r.ask("prod", r.request(1)).Apply)
	require.Empty(t, r.steer(taskManagerPod("tm", "1")))
	r.set("", `{"delta":0.5}`)
	require.Equal(t, settings.Shadow, get[settings.Settings](r, "/api/v1/settings").Mode)
	r.set("", `{"mode":"apply"}`)
	require.True(t, r.ask("prod", r.request(1)).Apply)
}
