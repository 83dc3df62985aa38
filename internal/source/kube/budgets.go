package kube

import (
	"errors"
	"fmt"

	core "k8s.io/api/core/v1"
	policy "k8s.io/api/policy/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/cache"

	"slotwise/internal/fleet"
)

// Budgets follows the PodDisruptionBudgets.
type Budgets struct{ table *table[budget] }

type budget struct {
	namespace, name string
	selector        labels.Selector
	allowsEviction  bool
}

// WatchBudgets is to be called before Run. It needs a right that only holding evictions uses, so a service may lack it.
func (c *Cluster) WatchBudgets() (*Budgets, error) {
	client, err := newClient(*c.config, "/apis", policy.SchemeGroupVersion, policy.AddToScheme)
	if err != nil {
		return nil, fmt.Errorf("configuring the client for PodDisruptionBudgets: %w", err)
	}
	all := cache.NewListWatchFromClient(client, "poddisruptionbudgets", core.NamespaceAll, fields.Everything())
	budgets := newTable(all, &policy.PodDisruptionBudget{}, budgetOf)
	budgets.isOptional = true
	c.others = append(c.others, budgets.mirror)
	return &Budgets{budgets}, nil
}

func budgetOf(whole *policy.PodDisruptionBudget) budget {
	selector, err := meta.LabelSelectorAsSelector(whole.Spec.Selector)
	if err != nil {
		selector = labels.Nothing() // The apiserver does the same.
	}
	return budget{whole.Namespace, whole.Name, selector, whole.Status.DisruptionsAllowed > 0}
}

// Check says why the apiserver would refuse to evict a Flink pod now, or why that is not known.
func (b *Budgets) Check(pod *fleet.Pod) error {
	if !b.table.hasSynced.Load() {
		return errors.New("the PodDisruptionBudgets can't be read")
	}
	own, err := labels.ConvertSelectorToLabelsMap(pod.Flink.Labels)
	covering := b.table.matching(func(one budget) bool { return one.namespace == pod.Namespace && one.selector.Matches(own) })
	switch {
	case len(covering) > 1:
		return errors.New("it is under several PodDisruptionBudgets, so the apiserver refuses its eviction")
	case len(covering) == 1 && !covering[0].allowsEviction:
		return fmt.Errorf("the PodDisruptionBudget %s refuses its eviction", covering[0].name)
	}
	return err
}
