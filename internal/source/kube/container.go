package kube

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	core "k8s.io/api/core/v1"

	"slotwise/internal/fleet/quantity"
	"slotwise/scoring"
)

var (
	slotsOption = regexp.MustCompile(`taskmanager\.numberOfTaskSlots\W{1,4}([1-9]\d{0,3})\b`)
	// startsFlink matches the arguments of Flink's image, and its own scripts.
	startsFlink = regexp.MustCompile(`(^|[\s/])(kubernetes-)?(jobmanager|taskmanager|standalone-job)(\.sh)?(\s|$)`)
	// meshProxies put themselves first.
	meshProxies = []string{"istio-proxy", "linkerd-proxy", "consul-dataplane", "kuma-sidecar", "envoy"}
)

// MainContainerIndex is that of Flink's container, by the first sign that only one container has. It is -1 if there is no such sign.
func MainContainerIndex(pod *core.Pod) int {
	if len(pod.Spec.Containers) == 1 {
		return 0
	}
	for _, hasSign := range []func(core.Container) bool{
		func(c core.Container) bool { return c.Name == "flink-main-container" },
		func(c core.Container) bool { return c.Name == string(JobManager) || c.Name == string(TaskManager) },
		func(c core.Container) bool {
			return startsFlink.MatchString(strings.Join(slices.Concat(c.Command, c.Args), " "))
		},
		func(c core.Container) bool {
			return c.Name == pod.Annotations["kubectl.kubernetes.io/default-container"]
		},
		func(c core.Container) bool { return strings.Contains(path.Base(c.Image), "flink") },
		func(c core.Container) bool { return !slices.Contains(meshProxies, c.Name) },
	} {
		first := slices.IndexFunc(pod.Spec.Containers, hasSign)
		if first >= 0 && !slices.ContainsFunc(pod.Spec.Containers[first+1:], hasSign) {
			return first
		}
	}
	return -1
}

// mainContainer is empty if it is not known, so that no sidecar's limit is taken for Flink's.
func mainContainer(pod *core.Pod) core.Container {
	if index := MainContainerIndex(pod); index >= 0 {
		return pod.Spec.Containers[index]
	}
	return core.Container{}
}

// CPUOf is that of the pod's Flink container, as a sidecar's CPU is of no use to a slot. During a resize, the spec is only a wish.
func CPUOf(pod *core.Pod) (request, limit scoring.Cores) {
	main := mainContainer(pod)
	size := sizeOf(*cmp.Or(statusOf(pod, main.Name).Resources, &main.Resources))
	request, limit = size.Request, size.Limit
	if whole := pod.Spec.Resources; whole != nil {
		request, limit = cmp.Or(request, quantity.Cores(*whole.Requests.Cpu())), cmp.Or(limit, quantity.Cores(*whole.Limits.Cpu()))
	}
	return request, limit
}

// SlotsOf reads a TaskManager's slots from its command and its environment. It returns 0 if neither has them.
func SlotsOf(pod *core.Pod) (slots int) {
	if match := slotsOption.FindStringSubmatch(settingsOf(mainContainer(pod))); match != nil {
		slots, _ = strconv.Atoi(match[1]) // The pattern admits only a number.
	}
	return slots
}

// settingsOf is the text of a container's command and environment.
func settingsOf(container core.Container) string {
	words := slices.Concat(container.Command, container.Args)
	for _, variable := range container.Env {
		words = append(words, variable.Value)
	}
	return strings.Join(words, " ")
}

// sidecarsOf has the CPU limits of the containers that run beside Flink's. It is nil if there are none, or if Flink's is not known.
func sidecarsOf(pod *core.Pod) (limits map[string]scoring.Cores) {
	main := MainContainerIndex(pod)
	for i, container := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		runsOn := i < len(pod.Spec.Containers) || container.RestartPolicy != nil
		if main < 0 || i == main || !runsOn {
			continue
		}
		if limits == nil {
			limits = map[string]scoring.Cores{}
		}
		limits[container.Name] = quantity.Cores(*container.Resources.Limits.Cpu())
	}
	return limits
}
