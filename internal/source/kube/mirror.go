package kube

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"
	"unique"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

// mirror is an informer that keeps only what Slotwise reads of each object.
type mirror struct {
	informer  cache.SharedIndexInformer
	hasSynced func() bool
	// failure is the error of the last list or watch, which an informer keeps to itself.
	failure atomic.Pointer[error]
}

// slim is a value with enough metadata for the informer to key it. A whole ObjectMeta would take
// more memory than the value.
type slim[T any] struct {
	namespace, name, version string
	value                    T
}

func (s *slim[T]) GetObjectMeta() meta.Object {
	return &meta.ObjectMeta{Namespace: s.namespace, Name: s.name, ResourceVersion: s.version}
}
func (*slim[T]) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }
func (s *slim[T]) DeepCopyObject() runtime.Object { return s }

func newMirror[Object interface {
	runtime.Object
	meta.Object
}, T any](api *cache.ListWatch, example Object, keep func(Object) T) (*mirror, error) {
	m := &mirror{}
	shrink := func(item runtime.Object) runtime.Object {
		if object, isWhole := item.(Object); isWhole {
			return &slim[T]{unique.Make(object.GetNamespace()).Value(), object.GetName(), object.GetResourceVersion(), keep(object)}
		}
		return item
	}
	observed := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options meta.ListOptions) (runtime.Object, error) {
			page, err := listPage(ctx, api, options, shrink)
			m.failure.Store(&err)
			return page, err
		},
		WatchFuncWithContext: func(ctx context.Context, options meta.ListOptions) (watch.Interface, error) {
			events, err := api.WatchWithContext(ctx, options)
			m.failure.Store(&err)
			return events, err
		},
	}
	m.informer = cache.NewSharedIndexInformer(observed, example, 0, nil)
	m.hasSynced = m.informer.HasSynced
	return m, m.informer.SetTransform(func(item any) (any, error) {
		if object, isObject := item.(runtime.Object); isObject {
			return shrink(object), nil
		}
		return item, nil
	})
}

// listPage is for an apiserver that does not stream its lists. An informer would ask it for all
// pods in one reply, and hold them whole.
func listPage(
	ctx context.Context, api *cache.ListWatch, options meta.ListOptions, shrink func(runtime.Object) runtime.Object,
) (runtime.Object, error) {
	options.Limit = 500
	options.ResourceVersion = ""
	options.ResourceVersionMatch = ""
	list, err := api.ListWithContext(ctx, options)
	if err != nil {
		return nil, err
	}
	position, err := apimeta.ListAccessor(list)
	if err != nil {
		return nil, err
	}
	page := &internalversion.List{ListMeta: meta.ListMeta{ResourceVersion: position.GetResourceVersion(), Continue: position.GetContinue()}}
	return page, apimeta.EachListItem(list, func(item runtime.Object) error {
		page.Items = append(page.Items, shrink(item))
		return nil
	})
}

// follow calls put for each value that is added or changed, and remove for each that is deleted.
func follow[T any](m *mirror, put, remove func(T)) error {
	notify := func(listener func(T), item any) {
		if missed, isMissed := item.(cache.DeletedFinalStateUnknown); isMissed {
			item = missed.Obj
		}
		if kept, isKept := item.(*slim[T]); isKept {
			listener(kept.value)
		}
	}
	follower, err := m.informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(item any) { notify(put, item) },
		UpdateFunc: func(_, item any) { notify(put, item) },
		DeleteFunc: func(item any) { notify(remove, item) },
	})
	if err == nil {
		m.hasSynced = follower.HasSynced
	}
	return err
}

// await waits for the first full list. With a partial one, the missing nodes would seem to have left.
func (m *mirror) await(ctx context.Context) error {
	timedOut := wait.PollUntilContextCancel(ctx, 50*time.Millisecond, true, func(context.Context) (bool, error) {
		// A missing permission does not pass with time, so waiting would only delay readiness.
		failure := m.failure.Load()
		return m.hasSynced() || (failure != nil && apierrors.IsForbidden(*failure)), nil
	})
	if failure := m.failure.Load(); failure != nil && *failure != nil {
		return *failure
	}
	if timedOut != nil || !m.hasSynced() {
		return errors.New("the apiserver has not sent the first list yet")
	}
	return nil
}

func values[T any](ctx context.Context, m *mirror) ([]T, error) {
	if err := m.await(ctx); err != nil {
		return nil, err
	}
	items := m.informer.GetStore().List()
	all := make([]T, len(items))
	for i, item := range items {
		kept, ok := item.(*slim[T])
		if !ok {
			return nil, fmt.Errorf("the informer holds a %T", item)
		}
		all[i] = kept.value
	}
	return all, nil
}
