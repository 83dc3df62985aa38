package kube

import (
	"testing"

	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"
)

func TestSlotsAreReadFromThePod(t *testing.T) {
	for slots, container := range map[int]core.Container{
		1:  {},
		4:  {Args: []string{"bash", "-c", "kubernetes-taskmanager.sh -Dtaskmanager.numberOfTaskSlots='4' -Dother=7"}},
		12: {Env: []core.EnvVar{{Name: "FLINK_PROPERTIES", Value: "taskmanager.numberOfTaskSlots: 12\n"}}},
	} {
		require.Equal(t, slots, SlotsOf(&core.Pod{Spec: core.PodSpec{Containers: []core.Container{container}}}))
	}
}
