package server

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"

	admission "k8s.io/api/admission/v1"
	policy "k8s.io/api/policy/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slotwise/internal/control/evictions"
	"slotwise/internal/fleet"
	"slotwise/internal/protocol"
	"slotwise/internal/record"
)

// EvictionsPath is the route of the webhook for evictions.
const EvictionsPath = "/admission/evictions"

type holdList struct {
	Holds      []record.Hold `json:"holds"`
	NextCursor int64         `json:"nextCursor,omitempty" doc:"Absent on the last page"`
}

func (s *server) addHoldRoutes() {
	get(s, "/api/v1/holds", "list-holds", "List the evictions that are held and those that were, newest first",
		func(ctx context.Context, input *listInput) (holdList, error) {
			list, cursor, err := pageOf(ctx, input, s.Store.Holds)
			return holdList{list, cursor}, err
		})
}

// admitEviction refuses with the status 429, which every tool that drains takes for "try again".
func (s *server) admitEviction(_ context.Context, request *admission.AdmissionRequest, believed standing, response *admission.AdmissionResponse) error {
	if request.Operation != admission.Create || request.SubResource != "eviction" || believed != provedReview {
		return nil
	}
	// The versions of an Eviction have the same fields.
	var eviction policy.Eviction
	if err := json.Unmarshal(request.Object.Raw, &eviction); err != nil {
		return err
	}
	options := cmp.Or(eviction.DeleteOptions, &meta.DeleteOptions{})
	if len(options.DryRun) > 0 || (request.DryRun != nil && *request.DryRun) {
		return nil
	}
	asked := evictions.Eviction{Pod: fleet.PodName{Namespace: cmp.Or(request.Namespace, eviction.Namespace), Name: cmp.Or(request.Name, eviction.Name)}}
	if options.Preconditions != nil && options.Preconditions.UID != nil {
		asked.UID = string(*options.Preconditions.UID)
	}
	answer := s.Gate.Review(asked)
	if answer.IsHeld {
		response.Allowed = false
		response.Result = &meta.Status{Code: http.StatusTooManyRequests, Reason: meta.StatusReasonTooManyRequests, Message: answer.Why}
	} else if pod := s.Status.Snapshot().Pod(asked.Pod); pod != nil && pod.Flink != nil {
		s.log.Info("an eviction was allowed", "namespace", pod.Namespace, "pod", protocol.CutName(pod.Name), "reason", answer.Why)
	}
	return nil
}
