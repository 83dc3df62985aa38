package injection

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"slotwise/internal/source/kube"
)

const (
	rescueInterval = time.Second
	// pauseLength bounds the harm of an image that stays out of reach: once in this time, new pods start some seconds late.
	pauseLength = time.Hour
	// noticeTime lets each replica see a stuck pod and pause, before one of them has it replaced.
	noticeTime = 3 * time.Second
)

// Run keeps injection from stalling a pod, until the context ends. Each replica runs it, and it needs no database.
func (i *Injector) Run(ctx context.Context) error {
	var stuckSince map[types.UID]time.Time
	wait.UntilWithContext(ctx, func(ctx context.Context) { stuckSince = i.rescue(ctx, stuckSince, time.Now()) }, rescueInterval)
	return nil
}

// rescue pauses injection wherever its init container can't run, and deletes those pods, which have not started.
// Their owners then create them anew, as they were before injection.
func (i *Injector) rescue(ctx context.Context, before map[types.UID]time.Time, now time.Time) (stuckSince map[types.UID]time.Time) {
	stuckSince = map[types.UID]time.Time{}
	for _, pod := range i.Kubernetes.Pods() {
		if pod.Stuck == "" {
			continue
		}
		i.pauses.begin(pod, now)
		since, isKnown := before[pod.UID]
		if !isKnown {
			since = now
			i.Log.Warn("the injected init container can't run, so injection is paused",
				"namespace", pod.Cluster.Namespace, "pod", pod.Name, "reason", pod.Stuck)
		}
		stuckSince[pod.UID] = since
		if pod.HasOwner && now.Sub(since) >= noticeTime {
			i.replace(ctx, pod)
		}
	}
	return stuckSince
}

func (i *Injector) replace(ctx context.Context, pod kube.FlinkPod) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	if err := i.Kubernetes.Delete(ctx, pod); err != nil {
		i.Log.Error("a stuck pod could not be deleted", "namespace", pod.Cluster.Namespace, "pod", pod.Name, "error", err)
	}
}

// Pauses describes each pause that is in force.
func (i *Injector) Pauses() (described []string) {
	i.pauses.mutex.Lock()
	defer i.pauses.mutex.Unlock()
	for _, namespace := range slices.Sorted(maps.Keys(i.pauses.byNamespace)) {
		if p := i.pauses.byNamespace[namespace]; p.isInForce() {
			described = append(described, fmt.Sprintf("it is paused in namespace %s: %s", namespace, p))
		}
	}
	return described
}

// pauses are by namespace, as each has its own pull secrets.
type pauses struct {
	mutex       sync.Mutex
	byNamespace map[string]pause
}

type pause struct {
	pod   kube.FlinkPod
	until time.Time
}

func (p pause) isInForce() bool { return time.Now().Before(p.until) }

func (p pause) String() string {
	return fmt.Sprintf("the init container of pod %s could not run (%s), and the next try is at %s",
		p.pod.Name, p.pod.Stuck, p.until.UTC().Format("15:04 MST"))
}

func (p *pauses) begin(pod kube.FlinkPod, now time.Time) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.byNamespace == nil {
		p.byNamespace = map[string]pause{}
	}
	p.byNamespace[pod.Cluster.Namespace] = pause{pod, now.Add(pauseLength)}
}

func (p *pauses) of(namespace string) (_ pause, isInForce bool) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.byNamespace[namespace], p.byNamespace[namespace].isInForce()
}

// Connected is a real [Kubernetes].
type Connected struct {
	*kube.Injectable
	Client rest.Interface
}

// Delete leaves a later pod of the same name alone.
func (c Connected) Delete(ctx context.Context, pod kube.FlinkPod) error {
	options := meta.NewPreconditionDeleteOptions(string(pod.UID))
	err := c.Client.Delete().Namespace(pod.Cluster.Namespace).Resource("pods").Name(pod.Name).Body(options).Do(ctx).Error()
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	}
	return err
}
