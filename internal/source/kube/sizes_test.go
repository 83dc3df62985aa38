package kube

import (
	"testing"

	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slotwise/internal/fleet"
	"slotwise/scoring"
)

func guaranteed(cores scoring.Cores) fleet.Size { return fleet.Size{Request: cores, Limit: cores} }

// resizedPod had half a core at its admission. It has one in its spec, and 0.75 so far.
func resizedPod(manager string) *core.Pod {
	pod := &core.Pod{Spec: core.PodSpec{NodeName: "a", Containers: []core.Container{{Name: "flink", Resources: ResourcesOf(guaranteed(1))}}}}
	pod.Labels = map[string]string{"type": "flink-native-kubernetes", "app": "prod", "component": "taskmanager"}
	pod.Annotations = map[string]string{OwnSizeAnnotation: `{"request":0.5,"limit":0.5}`}
	fields := meta.NewFieldsV1(`{"f:spec":{"f:containers":{"k:{\"name\":\"flink\"}":{"f:resources":{"f:limits":{"f:cpu":{}}}}}}}`)
	pod.ManagedFields = []meta.ManagedFieldsEntry{{Manager: manager, Subresource: "resize", FieldsV1: fields}}
	running := core.ContainerState{Running: &core.ContainerStateRunning{}}
	pod.Status.ContainerStatuses = []core.ContainerStatus{{Name: "flink", State: running, Resources: new(ResourcesOf(guaranteed(0.75)))}}
	pod.Status.QOSClass = core.PodQOSGuaranteed
	return pod
}

func TestALentPodIsCountedAsItIsAndReplacedAtItsOwnSize(t *testing.T) {
	pod := podOf(resizedPod(FieldManager))
	require.Empty(t, pod.Sizing().WhyFixed)
	require.Equal(t, []fleet.Size{guaranteed(0.5), guaranteed(0.5)}, []fleet.Size{pod.OwnSize(), pod.Lent()})
	require.Equal(t, []scoring.Cores{0.75, 1, 0.5}, []scoring.Cores{pod.CPULimit, pod.Requests.CPU(), pod.Replaceable.Requests.CPU()})
}

func TestASizeThatSomeoneElseHasSetIsNoLoan(t *testing.T) {
	byALaterWebhook := resizedPod("")
	byALaterWebhook.ManagedFields = nil
	for _, pod := range []*core.Pod{resizedPod("vpa-updater"), byALaterWebhook} {
		require.False(t, SizingOf(pod).IsLent())
		require.Contains(t, SizingOf(pod).WhyFixed, "someone else")
	}
}

func TestPodsThatMustNotBeResized(t *testing.T) {
	for why, change := range map[string]func(*core.Pod){
		"whole pod": func(pod *core.Pod) { pod.Spec.Resources = &core.ResourceRequirements{} },
		"resizePolicy": func(pod *core.Pod) {
			pod.Spec.Containers[0].ResizePolicy = []core.ContainerResizePolicy{{ResourceName: "cpu", RestartPolicy: core.RestartContainer}}
		},
		"does not run": func(pod *core.Pod) { pod.Status.ContainerStatuses[0].State = core.ContainerState{} },
		"version 1.33": func(pod *core.Pod) { pod.Status.ContainerStatuses[0].Resources = nil },
	} {
		pod := resizedPod(FieldManager)
		change(pod)
		require.Contains(t, SizingOf(pod).WhyFixed, why)
	}
}

func TestAMarkThatIsNotValidIsNone(t *testing.T) {
	for _, mark := range []string{"", "half", `{"limit":0}`, `{"limit":-1}`} {
		pod := resizedPod(FieldManager)
		pod.Annotations[OwnSizeAnnotation] = mark
		require.False(t, SizingOf(pod).IsMarked || SizingOf(pod).IsLent(), mark)
	}
}

func TestQuotasAndLimitRanges(t *testing.T) {
	quota := &core.ResourceQuota{}
	quota.Spec.Hard = core.ResourceList{"cpu": resource.MustParse("8"), "limits.cpu": resource.MustParse("10")}
	quota.Status.Used = core.ResourceList{"cpu": resource.MustParse("6500m"), "limits.cpu": resource.MustParse("7")}
	require.Equal(t, fleet.Size{Request: 1.5, Limit: 3}, boundsOfQuota(quota).Left)

	cpu := func(text string) core.ResourceList { return core.ResourceList{"cpu": resource.MustParse(text)} }
	found := boundsOfRange(&core.LimitRange{Spec: core.LimitRangeSpec{Limits: []core.LimitRangeItem{
		{Type: core.LimitTypeContainer, Max: cpu("2"), MaxLimitRequestRatio: cpu("4")}, {Type: core.LimitTypePod, Max: cpu("3")},
	}}})
	require.Equal(t, fleet.Allowance{Left: unbounded().Left, MostForContainer: 2, MostForPod: 3, MostRatio: 4}, found.Allowance)
}
