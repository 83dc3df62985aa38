package rescue

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slotwise/internal/source/kube"
)

func waitingPod(reason string, waited time.Duration) *core.Pod {
	pod := &core.Pod{ObjectMeta: meta.ObjectMeta{
		Namespace: "shop", Name: "tm", UID: "1", Labels: map[string]string{"app": "orders", "component": "taskmanager"},
		OwnerReferences: []meta.OwnerReference{{Kind: "ReplicaSet"}},
	}}
	pod.Status = core.PodStatus{Phase: core.PodPending, StartTime: new(meta.NewTime(time.Now().Add(-waited)))}
	waiting := core.ContainerState{Waiting: &core.ContainerStateWaiting{Reason: reason}}
	pod.Status.InitContainerStatuses = []core.ContainerStatus{{Name: kube.InitContainer, State: waiting}}
	return pod
}

func TestAHeldPodIsReplacedOnceAllReplicasHavePaused(t *testing.T) {
	ofAJob := func(policy core.RestartPolicy) func(*core.Pod) {
		return func(pod *core.Pod) { pod.OwnerReferences[0].Kind, pod.Spec.RestartPolicy = "Job", policy }
	}
	afterItsOwn := func(state core.ContainerState) func(*core.Pod) {
		return func(pod *core.Pod) {
			pod.Status.InitContainerStatuses = append([]core.ContainerStatus{{Name: "own", State: state}}, pod.Status.InitContainerStatuses...)
		}
	}
	unschedulable := func(steering string) func(*core.Pod) {
		return func(pod *core.Pod) {
			pod.Annotations = map[string]string{kube.SteeringAnnotation: steering}
			pod.Status = core.PodStatus{Conditions: []core.PodCondition{{Type: core.PodScheduled, Reason: core.PodReasonUnschedulable}}}
		}
	}
	const failed, silent = "ImagePullBackOff", "PodInitializing"
	for name, test := range map[string]struct {
		pod       *core.Pod
		change    func(*core.Pod)
		paused    Change
		isDeleted bool
	}{
		"a pull that fails":                  {pod: waitingPod(failed, 0), paused: Injection, isDeleted: true},
		"a pull that hangs":                  {pod: waitingPod(silent, time.Hour), paused: Injection, isDeleted: true},
		"a pull that takes its time":         {pod: waitingPod(silent, time.Minute)},
		"its own init container runs long":   {pod: waitingPod(silent, time.Hour), change: afterItsOwn(core.ContainerState{Running: &core.ContainerStateRunning{}})},
		"its own init container just ended":  {pod: waitingPod(silent, time.Hour), change: afterItsOwn(core.ContainerState{Terminated: &core.ContainerStateTerminated{FinishedAt: meta.Now()}})},
		"with no owner":                      {pod: waitingPod(failed, 0), change: func(pod *core.Pod) { pod.OwnerReferences = nil }, paused: Injection},
		"of a Job that may allow no failure": {pod: waitingPod(failed, 0), change: ofAJob(core.RestartPolicyNever), paused: Injection},
		"of a Job that expects failures":     {pod: waitingPod(failed, 0), change: ofAJob(core.RestartPolicyOnFailure), paused: Injection, isDeleted: true},
		"steered, and it finds no node":      {pod: waitingPod("", 0), change: unschedulable("id"), paused: Steering, isDeleted: true},
		"not steered, and it finds no node":  {pod: waitingPod("", 0), change: unschedulable("")},
	} {
		t.Run(name, func(t *testing.T) {
			if test.change != nil {
				test.change(test.pod)
			}
			isDeleted := false
			r := &Rescuer{Log: slog.New(slog.DiscardHandler), Pods: func() []kube.FlinkPod { return []kube.FlinkPod{kube.FlinkPodOf(test.pod)} }}
			r.Delete = func(context.Context, kube.FlinkPod) error {
				isDeleted = true
				return nil
			}
			now := time.Now()
			seen := r.rescue(t.Context(), nil, now)
			require.False(t, isDeleted)
			for _, change := range []Change{Injection, Steering} {
				require.Equal(t, change == test.paused, r.Check(change, "shop") != nil, change)
				require.NoError(t, r.Check(change, "another"))
			}
			r.rescue(t.Context(), seen, now.Add(noticeTime))
			require.Equal(t, test.isDeleted, isDeleted)
		})
	}
}

func TestAPauseEnds(t *testing.T) {
	var r Rescuer
	r.begin(Pause{Change: Injection, Until: time.Now().Add(-time.Second)})
	require.NoError(t, r.Check(Injection, ""))
	require.Empty(t, r.Pauses())
}
