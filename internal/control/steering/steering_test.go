package steering_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"

	"slotwise/internal/fleet"
	"slotwise/internal/fleet/podfit"
	"slotwise/internal/server/servertest"
	"slotwise/internal/source/kube"
)

func TestABurstOfPodsSpreadsByCapacity(t *testing.T) {
	r := servertest.PodRig(t)
	counts := map[string]int{}
	for i := range 6 {
		counts[r.Steer(servertest.TaskManagerPod(fmt.Sprint("tm-", i), "100m"))]++
	}
	require.Equal(t, map[string]int{"s1": 3, "s2": 1, "s3": 2}, counts)
}

func TestABurstStopsAskingForANodeThatItHasFilled(t *testing.T) {
	r := servertest.PodRig(t)
	var asked []string
	for i := range 4 {
		asked = append(asked, r.Steer(servertest.TaskManagerPod(fmt.Sprint("tm-", i), "3")))
	}
	// The third pod fits only on s2, so the scheduler needs no advice.
	require.Equal(t, []string{"s1", "s3", "", ""}, asked)
}

func TestAPodIsOnlySentWhereItCouldRun(t *testing.T) {
	for name, spoil := range map[string]func(*core.Node){
		"a taint": func(node *core.Node) {
			node.Spec.Taints = []core.Taint{{Key: "gpu", Effect: core.TaintEffectNoSchedule}}
		},
		"the autoscaler's mark": func(node *core.Node) {
			node.Spec.Taints = []core.Taint{{Key: "DeletionCandidateOfClusterAutoscaler"}}
		},
		"a label that is not selected": func(node *core.Node) { node.Labels = nil },
	} {
		t.Run(name, func(t *testing.T) {
			r := servertest.PaperRig(t)
			r.DescribeNodes(func(node *core.Node) {
				node.Labels = map[string]string{"pool": "flink"}
				if node.Name == "s1" {
					spoil(node)
				}
			})
			pod := servertest.TaskManagerPod("tm", "1")
			pod.Spec.NodeSelector = map[string]string{"pool": "flink"}
			require.Equal(t, "s3", r.Steer(pod))
		})
	}
}

func TestFieldCase13ANodeThatIsRequestedButIdleTakesASlotAndNoPod(t *testing.T) {
	r := servertest.PodRig(t)
	r.Wait(servertest.ReadingWindow)
	r.Read(2.52, 3.5, 3)
	r.ListPods(&fleet.Pod{Node: "s1", Requests: podfit.RequestsOf(servertest.TaskManagerPod("other", "3840m"))})
	require.Equal(t, "s1", r.Order("session", 1))
	require.Equal(t, "s3", r.Steer(servertest.TaskManagerPod("tm", "1")))
}

func TestTheUsersAffinityIsKept(t *testing.T) {
	r := servertest.PodRig(t)
	pod := servertest.TaskManagerPod("tm", "1")
	pod.Annotations = map[string]string{"own": "kept"}
	pod.Spec.Affinity = &core.Affinity{PodAntiAffinity: &core.PodAntiAffinity{}}
	admitted := r.Admit(pod, false)
	require.NotNil(t, admitted.Spec.Affinity.PodAntiAffinity)
	require.Nil(t, admitted.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution)
	require.Equal(t, map[string]string{"own": "kept", kube.SteeringAnnotation: r.Steerings()[0].ID}, admitted.Annotations)
	require.Equal(t, admitted, r.Admit(&admitted, false), "a second call for one pod")

	r.ListPods(&fleet.Pod{PodName: fleet.PodName{Namespace: "flink", Name: "tm"}, Node: "s2", Steering: r.Steerings()[0].ID})
	require.NoError(t, r.Stages.Steerer.FollowPods(t.Context()))
	require.Equal(t, []string{"s1", "s2"}, []string{r.Steerings()[0].AskedNode, r.Steerings()[0].GotNode})
}

func preferring(weights ...int32) *core.Affinity {
	var terms []core.PreferredSchedulingTerm
	for _, weight := range weights {
		inZone := core.NodeSelectorRequirement{Key: "zone", Operator: core.NodeSelectorOpIn, Values: []string{"east"}}
		terms = append(terms, core.PreferredSchedulingTerm{
			Weight: weight, Preference: core.NodeSelectorTerm{MatchExpressions: []core.NodeSelectorRequirement{inZone}},
		})
	}
	return &core.Affinity{NodeAffinity: &core.NodeAffinity{PreferredDuringSchedulingIgnoredDuringExecution: terms}}
}

func TestPreferencesNeverOutweighTheUsers(t *testing.T) {
	for name, test := range map[string]struct {
		own   []int32
		added int32
	}{
		"a heavy one":          {[]int32{100}, 19},
		"a light one":          {[]int32{5}, 1},
		"the lightest":         {[]int32{1}, 0},
		"two that are close":   {[]int32{50, 49}, 0},
		"two that are further": {[]int32{100, 60}, 3},
	} {
		t.Run(name, func(t *testing.T) {
			r := servertest.PaperRig(t)
			r.DescribeNodes(func(node *core.Node) {
				node.Labels = map[string]string{core.LabelHostname: "host-" + node.Name, "zone": "east"}
				if node.Name == "s1" {
					node.Labels["zone"] = "west"
				}
			})
			r.Wait(servertest.ReadingWindow)
			r.Read(0.5, 3.9, 2)
			pod := servertest.TaskManagerPod("tm", "100m")
			pod.Spec.Affinity = preferring(test.own...)
			var added int32
			for _, term := range r.Admit(pod, false).Spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution[len(test.own):] {
				added += term.Weight
				requirement := term.Preference.MatchExpressions[0]
				wanted := map[core.NodeSelectorOperator]string{core.NodeSelectorOpIn: "host-s3", core.NodeSelectorOpNotIn: "host-s2"}
				require.Equal(t, []string{wanted[requirement.Operator]}, requirement.Values, "the idlest node is in another zone")
			}
			require.Equal(t, test.added, added)
		})
	}
}

func TestAPodThatWouldGainNothingIsLeftToTheScheduler(t *testing.T) {
	r := servertest.PodRig(t)
	guaranteed := servertest.TaskManagerPod("tm", "1")
	guaranteed.Spec.Containers[0].Resources.Limits = guaranteed.Spec.Containers[0].Resources.Requests
	marked := *guaranteed
	marked.Annotations = map[string]string{"slotwise/own-cpu": `{"request":1,"limit":1}`}
	require.Equal(t, marked, r.Admit(guaranteed, false))
	require.Equal(t, "the pod would get the same CPU on each node", r.Steerings()[0].Reason)

	r.Wait(servertest.ReadingWindow)
	r.Read(1, 1, 1)
	require.Nil(t, r.Admit(servertest.TaskManagerPod("burstable", "1"), false).Spec.Affinity)
	r.Wait(servertest.ReadingWindow)
	r.Read(1, 3.9, 2)
	require.Equal(t, "s1", r.Steer(guaranteed), "one node is hot")
}

func TestDryRunsShadowAndOffLeaveNoTraceInWhatIsApplied(t *testing.T) {
	r := servertest.PodRig(t)
	pod := servertest.TaskManagerPod("tm", "1")
	require.NotNil(t, r.Admit(pod, true).Spec.Affinity)
	r.Set("", `{"mode":"off"}`)
	require.Empty(t, r.Steer(pod))
	require.Empty(t, r.Steerings())
	r.Set("", `{"mode":"shadow"}`)
	require.Empty(t, r.Steer(pod))
	require.Equal(t, "s1", r.Steerings()[0].AskedNode)
	r.Set("", `{"mode":"apply"}`)
	require.Equal(t, "s1", r.Steer(pod))
}

func TestAPodIsAllowedWhateverGoesWrong(t *testing.T) {
	r := servertest.PodRig(t)
	jobManager := servertest.TaskManagerPod("jm", "1")
	jobManager.Labels["component"] = "jobmanager"
	require.Empty(t, r.Steer(jobManager))
	require.Equal(t, http.StatusBadRequest, r.Call(http.MethodPost, "/admission/pods", `{}`).Code)
	malformed := r.Call(http.MethodPost, "/admission/pods", `{"request":{"operation":"CREATE","object":{"spec":7}}}`)
	require.Contains(t, malformed.Body.String(), `"allowed":true`)
	r.Stages.Store.Close()
	require.Empty(t, r.Steer(servertest.TaskManagerPod("tm", "1")))
}

func TestAPodThatNeedsANewNodeGetsNoPreference(t *testing.T) {
	r := servertest.PodRig(t)
	require.Equal(t, http.StatusOK, r.Call(http.MethodPut, "/api/v1/nodes/s2/quarantine", `{"reason":"disk","seconds":600}`).Code)
	require.Nil(t, r.Admit(servertest.TaskManagerPod("tm", "16"), false).Spec.Affinity)
	require.Contains(t, r.Steerings()[0].Reason, "autoscaler")
}

func TestNoPodIsSteeredOnAutopilot(t *testing.T) {
	r := servertest.NewRig(t, "gk3-a", "gk3-b")
	r.DescribeNodes(func(*core.Node) {})
	r.Read(0.1, 3.9)
	require.Nil(t, r.Admit(servertest.TaskManagerPod("tm", "1"), false).Spec.Affinity)
	require.Contains(t, r.Steerings()[0].Reason, "Autopilot")
}

func TestAPodThatAQuotaRefusedTakesNoRoom(t *testing.T) {
	for isCreated, wanted := range map[bool]int{false: 3, true: 2} {
		r := servertest.PodRig(t)
		require.Equal(t, "s1", r.Steer(servertest.TaskManagerPod("first", "3")))
		if isCreated {
			r.ListPods(&fleet.Pod{PodName: fleet.PodName{Namespace: "flink", Name: "first"}, Steering: r.Steerings()[0].ID})
		}
		r.Wait(3 * time.Second)
		r.Steer(servertest.TaskManagerPod("second", "3"))
		require.Len(t, r.Steerings()[0].Nodes, wanted, "the nodes that have room")
	}
}

func TestDoctorAsksToCordonANodeThatIsDrained(t *testing.T) {
	r := servertest.PodRig(t)
	r.Call(http.MethodPut, "/api/v1/nodes/s2/quarantine", `{"reason":"upgrade","seconds":600,"drain":true}`)
	require.Contains(t, r.Call(http.MethodGet, "/api/v1/checks", nil).Body.String(), "kubectl cordon s2")
}
