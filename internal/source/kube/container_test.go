package kube

import (
	"testing"

	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"slotwise/scoring"
)

func TestSlotsAreReadFromThePod(t *testing.T) {
	for slots, container := range map[int]core.Container{
		0:  {},
		4:  {Args: []string{"bash", "-c", "kubernetes-taskmanager.sh -Dtaskmanager.numberOfTaskSlots='4' -Dother=7"}},
		12: {Env: []core.EnvVar{{Name: "FLINK_PROPERTIES", Value: "taskmanager.numberOfTaskSlots: 12\n"}}},
	} {
		require.Equal(t, slots, SlotsOf(&core.Pod{Spec: core.PodSpec{Containers: []core.Container{container}}}))
	}
}

func TestTheLimitIsThatOfFlinksContainerAmongSidecars(t *testing.T) {
	proxy, shipper := core.Container{Name: "linkerd-proxy"}, core.Container{Name: "logs", Image: "flink-team/fluent-bit"}
	for name, test := range map[string]struct {
		sidecars         []core.Container
		flink            core.Container
		defaultContainer string
		limit            scoring.Cores
	}{
		"by the operator's name":   {[]core.Container{proxy, shipper}, core.Container{Name: "flink-main-container"}, "logs", 2},
		"by its arguments":         {[]core.Container{proxy, shipper}, core.Container{Name: "app", Args: []string{"taskmanager"}}, "", 2},
		"by its script":            {[]core.Container{proxy, shipper}, core.Container{Name: "app", Command: []string{"bin/taskmanager.sh"}}, "", 2},
		"as the default container": {[]core.Container{proxy, shipper}, core.Container{Name: "app"}, "app", 2},
		"by its image":             {[]core.Container{proxy, shipper}, core.Container{Name: "app", Image: "team/flink:2.1"}, "", 2},
		"as the one beside a mesh": {[]core.Container{proxy}, core.Container{Name: "app"}, "", 2},
		"unknown with no sign":     {[]core.Container{proxy, shipper}, core.Container{Name: "app"}, "", 0},
	} {
		pod := &core.Pod{Spec: core.PodSpec{Containers: append(test.sidecars, test.flink)}}
		pod.Annotations = map[string]string{"kubectl.kubernetes.io/default-container": test.defaultContainer}
		for i := range pod.Spec.Containers {
			pod.Spec.Containers[i].Resources.Limits = core.ResourceList{"cpu": resource.MustParse("100m")}
		}
		pod.Spec.Containers[len(test.sidecars)].Resources.Limits["cpu"] = resource.MustParse("2")
		_, limit := CPUOf(pod)
		require.Equal(t, test.limit, limit, name)
	}
}
