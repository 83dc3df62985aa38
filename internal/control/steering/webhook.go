package steering

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"time"

	admission "k8s.io/api/admission/v1"
	core "k8s.io/api/core/v1"

	"slotwise/internal/fleet/podfit"
	"slotwise/internal/record"
	"slotwise/internal/source/kube"
)

// Path is the webhook's route.
const Path = "/admission/pods"

const (
	// The apiserver takes objects of 3 MiB, and a review may hold two.
	largestReview = 7 << 20
	// deadline is within the shortest timeout that a webhook's configuration can have.
	deadline = 800 * time.Millisecond
)

// Handler answers AdmissionReview v1.
type Handler struct {
	Steer func(context.Context, NewPod) (record.Steering, error)
	Log   *slog.Logger
}

func (h Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var review admission.AdmissionReview
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, largestReview)).Decode(&review); err != nil || review.Request == nil {
		w.Header().Set("Content-Type", "application/problem+json")
		w.WriteHeader(http.StatusBadRequest)
		_ = json.NewEncoder(w).Encode(map[string]any{
			"status": http.StatusBadRequest,
			"title":  "Bad Request",
			"detail": "the body must be an AdmissionReview with a request",
		})
		return
	}
	response := &admission.AdmissionResponse{UID: review.Request.UID, Allowed: true}
	if patch, err := h.patchFor(r.Context(), review.Request); err != nil {
		h.Log.Warn("a pod was not steered", "namespace", review.Request.Namespace, "pod", review.Request.Name, "error", err)
	} else if patch != nil {
		response.Patch, response.PatchType = patch, new(admission.PatchTypeJSONPatch)
	}
	reply := admission.AdmissionReview{Response: response}
	reply.SetGroupVersionKind(admission.SchemeGroupVersion.WithKind("AdmissionReview"))
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(reply) // The apiserver has its own timeout.
}

// patchFor returns nil for a pod that is to stay as it is.
func (h Handler) patchFor(ctx context.Context, request *admission.AdmissionRequest) ([]byte, error) {
	if request.Operation != admission.Create || request.SubResource != "" || cmp.Or(request.Kind.Kind, "Pod") != "Pod" {
		return nil, nil
	}
	var pod core.Pod
	if err := json.Unmarshal(request.Object.Raw, &pod); err != nil {
		return nil, err
	}
	pod.Namespace = cmp.Or(request.Namespace, pod.Namespace)
	cluster, isTaskManager := kube.ClusterOfTaskManager(&pod)
	// The annotation shows a second call for one pod, after another webhook has changed it.
	if !isTaskManager || pod.Spec.NodeName != "" || pod.Annotations[kube.SteeringAnnotation] != "" {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, deadline)
	defer cancel()
	cpuRequest, cpuLimit := kube.CPUOf(&pod)
	steering, err := h.Steer(ctx, NewPod{
		Cluster: cluster, Name: pod.Name, Slots: kube.SlotsOf(&pod), CPURequest: cpuRequest, CPULimit: cpuLimit,
		Needs: podfit.NeedsOf(&pod), DryRun: request.DryRun != nil && *request.DryRun,
	})
	if err != nil || !steering.Apply {
		return nil, err
	}
	return json.Marshal(patchOf(&pod, steering))
}
