package lab

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"slotwise/internal/record"
)

// Cordon also uncordons.
func (k *Kubernetes) Cordon(ctx context.Context, node string, isCordoned bool) error {
	return k.Call(ctx, http.MethodPatch, "/api/v1/nodes/"+node, object{"spec": object{"unschedulable": isCordoned}}, nil)
}

// Evict asks once for the eviction of a node's TaskManager. As the lab has no kubelet, the process runs on.
func (k *Kubernetes) Evict(ctx context.Context, node *Node, dryRun ...string) error {
	return k.Call(ctx, http.MethodPost, PodsPath+"/"+node.TaskManagerID()+"/eviction", object{
		"apiVersion": "policy/v1", "kind": "Eviction", "metadata": object{"name": node.TaskManagerID()},
		"deleteOptions": object{"gracePeriodSeconds": 0, "dryRun": dryRun},
	}, nil)
}

// RestorePod creates the pod of an evicted TaskManager again, and uncordons its node.
func (k *Kubernetes) RestorePod(ctx context.Context, node *Node) error {
	return errors.Join(k.createPod(ctx, podObject{node: node, name: node.TaskManagerID()}), k.Cordon(ctx, node.Name, false))
}

// Holds are newest first.
func (s *Service) Holds(ctx context.Context) ([]record.Hold, error) {
	var list struct{ Holds []record.Hold }
	err := s.Call(ctx, http.MethodGet, "/api/v1/holds", nil, &list)
	return list.Holds, err
}

// CheckHoldsAreClosed fails while anything more may be recorded of a hold.
func (s *Service) CheckHoldsAreClosed(ctx context.Context) error {
	holds, err := s.Holds(ctx)
	if i := slices.IndexFunc(holds, func(hold record.Hold) bool { return !hold.IsClosed }); i >= 0 {
		return fmt.Errorf("a hold is open: %+v", holds[i])
	}
	return err
}
