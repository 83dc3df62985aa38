package kube

import (
	"testing"

	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"slotwise/scoring"
)

func TestAPodsCPUIsItsTaskManagersAndNotItsSidecars(t *testing.T) {
	cpu := func(amount string) core.ResourceList {
		return core.ResourceList{core.ResourceCPU: resource.MustParse(amount)}
	}
	pod := &core.Pod{Spec: core.PodSpec{Containers: []core.Container{
		{Name: "proxy", Resources: core.ResourceRequirements{Requests: cpu("100m"), Limits: cpu("200m")}},
		{Name: "flink-main-container", Resources: core.ResourceRequirements{Requests: cpu("1500m")}},
	}}}
	require.Equal(t, []scoring.Cores{1.5, 0}, []scoring.Cores{podOf(pod).CPURequest, podOf(pod).CPULimit})
	pod.Spec.Resources = &core.ResourceRequirements{Limits: cpu("3")}
	require.Equal(t, []scoring.Cores{1.5, 3}, []scoring.Cores{podOf(pod).CPURequest, podOf(pod).CPULimit})
}

func TestANodeHasMemoryPressureOnlyWhileItsConditionIsTrue(t *testing.T) {
	for status, want := range map[core.ConditionStatus]bool{core.ConditionTrue: true, core.ConditionFalse: false} {
		node := core.Node{Status: core.NodeStatus{Conditions: []core.NodeCondition{{Type: core.NodeMemoryPressure, Status: status}}}}
		require.Equal(t, want, machineOf(&node).MemoryPressure)
	}
}
