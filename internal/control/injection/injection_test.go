package injection

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"slotwise/internal/control/podpatch"
	"slotwise/internal/protocol"
	"slotwise/internal/source/kube"
)

const agent = "-javaagent:/slotwise/agent/slotwise-hook.jar"

var orders = protocol.ClusterRef{Namespace: "shop", ClusterID: "orders"}

func newInjector(pods ...kube.FlinkPod) *Injector {
	return &Injector{Image: "slotwise:1", URL: "http://slotwise:8470", Pods: func() []kube.FlinkPod { return pods }}
}

func podOf(component kube.Component, variables ...core.EnvVar) *core.Pod {
	pod := &core.Pod{Spec: core.PodSpec{Containers: []core.Container{{Name: "sidecar"}, {Name: "flink-main-container", Env: variables}}}}
	pod.Namespace = orders.Namespace
	pod.Labels = map[string]string{"app": orders.ClusterID, "component": string(component)}
	return pod
}

func inject(t *testing.T, injector *Injector, pod *core.Pod) (injected *core.Pod, whyNot error) {
	patch := &podpatch.Patch{Pod: pod}
	whyNot = injector.Inject(patch)
	if len(patch.Operations) == 0 {
		return pod, whyNot
	}
	encode := func(value any) []byte {
		encoded, err := json.Marshal(value)
		require.NoError(t, err)
		return encoded
	}
	operations, err := jsonpatch.DecodePatch(encode(patch.Operations))
	require.NoError(t, err)
	patched, err := operations.Apply(encode(pod))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(patched, &injected))
	return injected, whyNot
}

func TestWhichPodsAreInjected(t *testing.T) {
	byHand := kube.FlinkPod{Cluster: orders, Component: kube.JobManager, IsHandMade: true}
	for name, test := range map[string]struct {
		change     func(*core.Pod)
		existing   kube.FlinkPod
		isInjected bool
	}{
		"a plain one":                       {change: func(*core.Pod) {}, isInjected: true},
		"one whose container can't be told": {change: func(pod *core.Pod) { pod.Spec.Containers[1].Name = "app" }},
		"one that isn't Flink":              {change: func(pod *core.Pod) { pod.Labels["component"] = "web" }},
		"one that copies the jar itself": {change: func(pod *core.Pod) {
			pod.Spec.InitContainers = []core.Container{{Command: []string{"cp", "/opt/slotwise/slotwise-hook.jar", "/hook/"}}}
		}},
		"one whose JobManager was set up by hand": {change: func(*core.Pod) {}, existing: byHand},
	} {
		t.Run(name, func(t *testing.T) {
			pod := podOf(kube.TaskManager)
			test.change(pod)
			injected, _ := inject(t, newInjector(test.existing), pod)
			require.Equal(t, test.isInjected, kube.FlinkPodOf(injected).IsInjected)
			again, _ := inject(t, newInjector(test.existing), injected)
			require.Same(t, injected, again, "nothing is done twice")
		})
	}
}

func TestTheUsersJavaOptionsAreKept(t *testing.T) {
	tool, launcher := core.EnvVar{Name: toolOptions, Value: "-Da=1"}, core.EnvVar{Name: launcherOptions, Value: "-Db=2"}
	hiddenTool := core.EnvVar{Name: toolOptions, ValueFrom: &core.EnvVarSource{}}
	hiddenLauncher := core.EnvVar{Name: launcherOptions, ValueFrom: &core.EnvVarSource{}}
	saved := core.EnvVar{Name: launcherOptions, Value: "@/slotwise/agent/own-options " + agent}
	for name, test := range map[string]struct{ before, after []core.EnvVar }{
		"none":                    {nil, []core.EnvVar{saved}},
		"both":                    {[]core.EnvVar{launcher, tool}, []core.EnvVar{launcher, {Name: toolOptions, Value: "-Da=1 " + agent}}},
		"one from a Secret":       {[]core.EnvVar{hiddenTool}, []core.EnvVar{hiddenTool, saved}},
		"the other from a Secret": {[]core.EnvVar{hiddenLauncher}, []core.EnvVar{saved}},
	} {
		injected, _ := inject(t, newInjector(), podOf(kube.TaskManager, test.before...))
		require.Equal(t, test.after, injected.Spec.Containers[1].Env, name)
		require.Empty(t, injected.Spec.Containers[0].Env)
	}
}

func TestOptionsThatTheWebhookCannotSeeAreSavedByAContainerThatCan(t *testing.T) {
	pod := podOf(kube.TaskManager, core.EnvVar{Name: "OTHER", Value: "1"})
	main := &pod.Spec.Containers[1]
	main.Image, main.EnvFrom = "team/flink:2", []core.EnvFromSource{{Prefix: "JDK_"}}
	main.VolumeMounts = []core.VolumeMount{{Name: "options", MountPath: "/options"}}
	injected, err := inject(t, newInjector(), pod)
	require.NoError(t, err)
	saver := injected.Spec.InitContainers[1]
	require.Equal(t, []any{main.Image, main.EnvFrom, main.Env}, []any{saver.Image, saver.EnvFrom, saver.Env})
	require.Subset(t, saver.VolumeMounts, main.VolumeMounts)

	injected.Status.Phase = core.PodPending
	for stuck, state := range map[string]core.ContainerState{
		"":      {Waiting: &core.ContainerStateWaiting{Reason: "ErrImagePull"}},
		"Error": {Terminated: &core.ContainerStateTerminated{ExitCode: 1}},
	} {
		injected.Status.InitContainerStatuses = []core.ContainerStatus{{Name: saver.Name, State: state}}
		require.Equal(t, stuck, kube.FlinkPodOf(injected).Stuck, "Flink's own image is no reason to delete its pod")
	}
}

func TestTheInitContainerFitsItsPod(t *testing.T) {
	pod := podOf(kube.TaskManager)
	pod.Spec.InitContainers = []core.Container{{Name: "own"}}
	pod.Spec.SecurityContext = &core.PodSecurityContext{RunAsUser: new(int64)}
	pod.Spec.Containers[1].Resources.Limits = core.ResourceList{"cpu": resource.MustParse("2"), "nvidia.com/gpu": resource.MustParse("1")}
	injected, err := inject(t, newInjector(), pod)
	require.NoError(t, err)
	require.Equal(t, "own", injected.Spec.InitContainers[0].Name)
	added := injected.Spec.InitContainers[1]
	require.Equal(t, core.ResourceRequirements{Limits: core.ResourceList{"cpu": resource.MustParse("2")}}, added.Resources)
	require.EqualValues(t, imageUser, *added.SecurityContext.RunAsUser, "the pod's root would contradict runAsNonRoot")
	require.Len(t, injected.Spec.Volumes, 1, "a TaskManager gets no token")
}

func TestAJobManagerGetsTheAuthoritiesOrNothing(t *testing.T) {
	injector := newInjector()
	injector.CAFile = filepath.Join(t.TempDir(), "ca.crt")
	pod := podOf(kube.JobManager)
	injected, err := inject(t, injector, pod)
	require.ErrorContains(t, err, "--hook-ca-file")
	require.Same(t, pod, injected)

	require.NoError(t, os.WriteFile(injector.CAFile, []byte("PEM"), 0o600))
	injected, err = inject(t, injector, pod)
	require.NoError(t, err)
	require.Equal(t, "PEM", injected.Annotations[caAnnotation])
	require.Contains(t, injected.Spec.Containers[1].Env, core.EnvVar{Name: "SLOTWISE_HOOK_CA_FILE", Value: "/slotwise/identity/ca.crt"})
}

func TestTheInitContainerAsksOpenShiftForNothingThatFlinksDoesNot(t *testing.T) {
	profile := &core.SeccompProfile{Type: core.SeccompProfileTypeRuntimeDefault}
	for constraint, own := range map[string]core.SecurityContext{
		"anyuid":        {},
		"restricted-v2": {RunAsUser: new(int64(1_000_680_000)), SeccompProfile: profile},
	} {
		pod := podOf(kube.TaskManager)
		pod.Spec.Containers[1].SecurityContext = &own
		injected, err := inject(t, newInjector(), pod)
		require.NoError(t, err)
		added := injected.Spec.InitContainers[0].SecurityContext
		require.Equal(t, own, core.SecurityContext{RunAsUser: added.RunAsUser, SeccompProfile: added.SeccompProfile}, constraint)
	}
}

func TestAPodThatIsNotRecognisedIsToldWhatToAdd(t *testing.T) {
	for name, labels := range map[string]map[string]string{
		"it asks for injection": {kube.InjectLabel: "true"},
		"it names no cluster":   {"app.kubernetes.io/component": "jobmanager"},
	} {
		pod := podOf(kube.JobManager)
		pod.Labels = labels
		_, err := inject(t, newInjector(), pod)
		require.ErrorContains(t, err, kube.LabelsForPods, name)
	}
}
