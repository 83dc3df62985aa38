// Package rescue keeps the webhook's changes from holding up a pod. Where one does, it pauses that change in the pod's
// namespace, and deletes the pod, which has not started. Its owner then creates it anew, as it would be without Slotwise.
package rescue

import (
	"context"
	"log/slog"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"slotwise/internal/source/kube"
)

const (
	interval = time.Second
	// noticeTime lets each replica see a held pod and pause, before one of them has it replaced.
	noticeTime = 3 * time.Second
	// longestPull allows for a node that first pulls a large image for another pod. A pull that hangs shows no error.
	longestPull = 3 * time.Minute
)

// Rescuer needs no database, and each replica runs one. Its zero value pauses nothing.
type Rescuer struct {
	Pods   func() []kube.FlinkPod
	Delete func(context.Context, kube.FlinkPod) error
	Log    *slog.Logger

	pauses
}

// Run ends with its context.
func (r *Rescuer) Run(ctx context.Context) error {
	var heldSince map[types.UID]time.Time
	wait.UntilWithContext(ctx, func(ctx context.Context) { heldSince = r.rescue(ctx, heldSince, time.Now()) }, interval)
	return nil
}

// whatHolds has an empty cause for a pod that no change of ours may be holding up.
func whatHolds(pod kube.FlinkPod, now time.Time) (_ Change, cause string) {
	switch {
	case pod.Stuck != "":
		return Injection, "its init container could not run (" + pod.Stuck + ")"
	case !pod.WaitingSince.IsZero() && now.Sub(pod.WaitingSince) > longestPull:
		return Injection, "its init container had not started after " + longestPull.String() + ", as when a pull hangs"
	case pod.IsSteeredAndUnschedulable:
		// Karpenter before 1.5 ignores a pod with any preference for a host name.
		return Steering, "it found no node, and preferences could keep an autoscaler from adding one"
	}
	return "", ""
}

func (r *Rescuer) rescue(ctx context.Context, before map[types.UID]time.Time, now time.Time) (heldSince map[types.UID]time.Time) {
	heldSince = map[types.UID]time.Time{}
	for _, pod := range r.Pods() {
		change, cause := whatHolds(pod, now)
		if cause == "" {
			continue
		}
		r.begin(Pause{Change: change, Pod: pod, Cause: cause, Until: now.Add(pauseLengths[change])})
		since, isKnown := before[pod.UID]
		if !isKnown {
			since = now
			r.Log.Warn("a pod is held up, so "+string(change)+" is paused", "namespace", pod.Cluster.Namespace, "pod", pod.Name, "reason", cause)
		}
		heldSince[pod.UID] = since
		if pod.IsReplaceable && now.Sub(since) >= noticeTime {
			r.replace(ctx, pod)
		}
	}
	return heldSince
}

func (r *Rescuer) replace(ctx context.Context, pod kube.FlinkPod) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	if err := r.Delete(ctx, pod); err != nil {
		r.Log.Error("a held pod could not be deleted", "namespace", pod.Cluster.Namespace, "pod", pod.Name, "error", err)
	}
}

// DeleteThrough leaves a later pod of the same name alone.
func DeleteThrough(client rest.Interface) func(context.Context, kube.FlinkPod) error {
	return func(ctx context.Context, pod kube.FlinkPod) error {
		options := meta.NewPreconditionDeleteOptions(string(pod.UID))
		err := client.Delete().Namespace(pod.Cluster.Namespace).Resource("pods").Name(pod.Name).Body(options).Do(ctx).Error()
		if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
			return nil
		}
		return err
	}
}
