package kube

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

// mirror is an informer that keeps only what Slotwise reads of each object.
type mirror struct {
	informer cache.SharedIndexInformer
	// failure is the error of the last list or watch, which an informer keeps to itself.
	failure atomic.Pointer[error]
}

// slim is a value with enough metadata for the informer to key it.
type slim[T any] struct {
	meta.ObjectMeta
	value T
}

func newMirror[Object interface {
	runtime.Object
	meta.Object
}, T any](source *cache.ListWatch, example Object, keep func(Object) T) (*mirror, error) {
	m := &mirror{}
	observed := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options meta.ListOptions) (runtime.Object, error) {
			list, err := source.ListWithContext(ctx, options)
			m.failure.Store(&err)
			return list, err
		},
		WatchFuncWithContext: func(ctx context.Context, options meta.ListOptions) (watch.Interface, error) {
			events, err := source.WatchWithContext(ctx, options)
			m.failure.Store(&err)
			return events, err
		},
	}
	m.informer = cache.NewSharedIndexInformer(observed, example, 0, nil)
	return m, m.informer.SetTransform(func(item any) (any, error) {
		object, whole := item.(Object)
		if !whole {
			return item, nil
		}
		key := meta.ObjectMeta{Namespace: object.GetNamespace(), Name: object.GetName(), ResourceVersion: object.GetResourceVersion()}
		return &slim[T]{ObjectMeta: key, value: keep(object)}, nil
	})
}

// values waits for the first full list, as a part of it would read as nodes that have left.
func values[T any](ctx context.Context, m *mirror) ([]T, error) {
	unsynced := wait.PollUntilContextCancel(ctx, 50*time.Millisecond, true, func(context.Context) (bool, error) {
		// Waiting cures no missing right, and would only delay readiness.
		failure := m.failure.Load()
		return m.informer.HasSynced() || (failure != nil && apierrors.IsForbidden(*failure)), nil
	})
	if failure := m.failure.Load(); failure != nil && *failure != nil {
		return nil, *failure
	}
	if unsynced != nil || !m.informer.HasSynced() {
		return nil, errors.New("the apiserver has not sent the first list yet")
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
