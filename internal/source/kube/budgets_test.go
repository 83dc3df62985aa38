package kube

import (
	"testing"

	"github.com/stretchr/testify/require"
	policy "k8s.io/api/policy/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slotwise/internal/fleet"
)

func TestABudgetRefusesOnlyThePodsThatItSelects(t *testing.T) {
	pod := &fleet.Pod{PodName: fleet.PodName{Namespace: "flink"}, Flink: &fleet.FlinkPod{Labels: "app=orders,component=taskmanager,team="}}
	budgets := &Budgets{&table[budget]{mirror: &mirror{}, rows: map[string]budget{}}}
	require.ErrorContains(t, budgets.Check(pod), "can't be read")
	budgets.table.hasSynced.Store(true)
	put := func(namespace, name string, selector *meta.LabelSelector, allowed int32) {
		whole := &policy.PodDisruptionBudget{ObjectMeta: meta.ObjectMeta{Namespace: namespace, Name: name}}
		whole.Spec.Selector, whole.Status.DisruptionsAllowed = selector, allowed
		budgets.table.Put(row[budget]{namespace + "/" + name, budgetOf(whole)})
	}
	ofOrders := &meta.LabelSelector{MatchLabels: map[string]string{"app": "orders"}}
	put("other", "own", ofOrders, 0)
	put("flink", "of-nothing", nil, 0)
	put("flink", "own", ofOrders, 1)
	require.NoError(t, budgets.Check(pod))
	put("flink", "own", ofOrders, 0)
	require.ErrorContains(t, budgets.Check(pod), "own refuses")
	put("flink", "own", ofOrders, 1)
	put("flink", "of-all", &meta.LabelSelector{}, 1)
	require.ErrorContains(t, budgets.Check(pod), "several")
}
