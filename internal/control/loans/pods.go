package loans

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"slotwise/internal/control/podpatch"
	"slotwise/internal/fleet"
	"slotwise/internal/source/kube"
)

// Mark writes a new TaskManager's size on its pod. It replaces a mark that was copied from another pod.
func Mark(patch *podpatch.Patch) {
	flink, sizing := kube.Describe(patch.Pod), kube.SizingOf(patch.Pod)
	if flink == nil || flink.IsJobManager || sizing == nil || sizing.Asked.Limit == 0 {
		return
	}
	mark, _ := json.Marshal(sizing.Asked) // Two numbers always encode.
	if patch.Pod.Annotations[kube.OwnSizeAnnotation] != string(mark) {
		patch.Annotate(kube.OwnSizeAnnotation, string(mark))
	}
}

// Resizer sets the CPU of a pod's Flink container.
type Resizer func(context.Context, fleet.PodName, *fleet.Sizing, fleet.Size) error

// ResizeThrough leaves a later pod of the same name alone.
func ResizeThrough(client rest.Interface) Resizer {
	type object = map[string]any
	return func(ctx context.Context, pod fleet.PodName, sizing *fleet.Sizing, size fleet.Size) error {
		patch, err := json.Marshal(object{
			"metadata": object{"uid": sizing.UID},
			"spec":     object{"containers": []object{{"name": sizing.Container, "resources": kube.ResourcesOf(size)}}},
		})
		if err != nil {
			return err
		}
		return client.Patch(types.StrategicMergePatchType).Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("resize").
			Param("fieldManager", kube.FieldManager).Body(patch).Do(ctx).Error()
	}
}

// GiveBack returns each pod of a Kubernetes to its own size, and tells of each. It goes on after a pod that fails.
func GiveBack(ctx context.Context, client rest.Interface, tell func(fleet.PodName, *fleet.Sizing)) (failures error) {
	resize := ResizeThrough(client)
	for page, isFirst := (core.PodList{}), true; isFirst || page.Continue != ""; isFirst = false {
		request := client.Get().Resource("pods").Param("limit", "500").Param("continue", page.Continue)
		page = core.PodList{}
		if err := request.Do(ctx).Into(&page); err != nil {
			return errors.Join(failures, fmt.Errorf("listing the pods: %w", err))
		}
		for i := range page.Items {
			name, sizing := fleet.PodName{Namespace: page.Items[i].Namespace, Name: page.Items[i].Name}, kube.SizingOf(&page.Items[i])
			if phase := page.Items[i].Status.Phase; sizing == nil || !sizing.IsLent() || phase != core.PodRunning {
				continue
			}
			if err := resize(ctx, name, sizing, sizing.With(sizing.Own.Limit)); err == nil {
				tell(name, sizing)
			} else if !apierrors.IsNotFound(err) {
				failures = errors.Join(failures, fmt.Errorf("resizing %s/%s: %w", name.Namespace, name.Name, err))
			}
		}
	}
	return failures
}
