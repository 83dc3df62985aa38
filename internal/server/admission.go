package server

import (
	"cmp"
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/bytedance/sonic"
	"github.com/gin-gonic/gin"
	admission "k8s.io/api/admission/v1"
	core "k8s.io/api/core/v1"

	"slotwise/internal/control/loans"
	"slotwise/internal/control/podpatch"
	"slotwise/internal/control/rescue"
	"slotwise/internal/identity"
	"slotwise/internal/protocol"
	"slotwise/internal/record"
	"slotwise/internal/settings"
	"slotwise/internal/source/kube"
)

// AdmissionPath is the route of the webhook for new pods.
const AdmissionPath = "/admission/pods"

const (
	// steeringDeadline is within the shortest timeout that a webhook's configuration can have.
	steeringDeadline = 800 * time.Millisecond
	// steeringBytes is about what the record of a steering takes, apart from what it quotes of the pod.
	steeringBytes = 8 << 10
)

// Proof is how the apiserver shows that a review is its own. Managed clusters send no client certificate.
type Proof struct {
	// Secret, unless empty, follows the route in each webhook's configuration.
	Secret           string
	NeedsCertificate bool
}

// standing is how far a review is believed.
type standing int

const (
	provedReview standing = iota
	// unprovedReview came to a service that has no way to tell.
	unprovedReview
	// strangersReview lacks the proof that the apiserver would give.
	strangersReview
)

const standingKey = "standing"

// WebhookPort serves the webhook. As every pod can reach that port over TLS, it also serves the hooks that have a token.
func (s *server) WebhookPort(proof Proof) http.Handler {
	router := gin.New()
	router.Use(s.recovery())
	takeIn := func(c *gin.Context) {
		switch {
		case proof.NeedsCertificate && len(c.Request.TLS.VerifiedChains) == 0:
			refuse(c, http.StatusForbidden, "this needs the apiserver's client certificate")
		case proof.NeedsCertificate:
			s.takeInReview(c, provedReview)
		case proof.Secret == "":
			s.takeInReview(c, unprovedReview)
		case subtle.ConstantTimeCompare([]byte(c.Param("secret")), []byte(proof.Secret)) == 1:
			s.takeInReview(c, provedReview)
		default:
			s.takeInReview(c, strangersReview)
		}
	}
	for path, review := range s.reviews() {
		router.POST(path, takeIn, review)
		router.POST(path+"/:secret", takeIn, review)
	}
	if s.Tokens != nil {
		router.GET("/healthz", gin.WrapH(s))
		for _, path := range hookPaths {
			router.POST(path, gin.WrapH(s))
		}
	}
	return router
}

// takeInReview gives the turns of the apiserver's reviews to the pods' namespaces, so that one team's burst holds up no other.
func (s *server) takeInReview(c *gin.Context, believed standing) {
	c.Set(standingKey, believed)
	if believed != provedReview {
		s.intake.takeIn(c, s.sourceOf(c), reviewBodies, nil)
		return
	}
	s.intake.takeIn(c, "the apiserver", reviewBodies, func(body []byte) string {
		found, _ := sonic.Get(body, "request", "namespace") // The handler refuses a bad body.
		namespace, _ := found.String()
		return identity.NamespaceOwner(namespace)
	})
}

// admitter puts its changes or its refusal into the response.
type admitter func(context.Context, *admission.AdmissionRequest, standing, *admission.AdmissionResponse) error

// reviews are the webhooks, by path.
func (s *server) reviews() map[string]gin.HandlerFunc {
	return map[string]gin.HandlerFunc{
		AdmissionPath: func(c *gin.Context) { s.review(c, s.admitPod) },
		EvictionsPath: func(c *gin.Context) { s.review(c, s.admitEviction) },
	}
}

func isReview(c *gin.Context) bool {
	return c.FullPath() == AdmissionPath || c.FullPath() == EvictionsPath
}

// review answers AdmissionReview v1. Whatever goes wrong, the request is allowed.
func (s *server) review(c *gin.Context, admit admitter) {
	var review admission.AdmissionReview
	ctx := c.Request.Context()
	if err := json.Unmarshal(passageOf(ctx).body, &review); err != nil || review.Request == nil {
		refuse(c, http.StatusBadRequest, "the body must be an AdmissionReview with a request")
		return
	}
	response := &admission.AdmissionResponse{UID: review.Request.UID, Allowed: true}
	if err := admit(ctx, review.Request, c.MustGet(standingKey).(standing), response); err != nil {
		s.logPod(slog.LevelWarn, "a pod was left as it is", review.Request, err)
	}
	reply := admission.AdmissionReview{Response: response}
	reply.SetGroupVersionKind(admission.SchemeGroupVersion.WithKind("AdmissionReview"))
	c.JSON(http.StatusOK, reply)
}

// logPod cuts what anyone can send.
func (s *server) logPod(level slog.Level, message string, request *admission.AdmissionRequest, err error) {
	cut := protocol.CutName
	s.log.Log(context.Background(), level, message, "namespace", cut(request.Namespace), "pod", cut(request.Name), "error", cut(err.Error()))
}

// admitPod never refuses. Injection needs no database, and so stands if steering fails.
func (s *server) admitPod(ctx context.Context, request *admission.AdmissionRequest, believed standing, response *admission.AdmissionResponse) error {
	if request.Operation != admission.Create || request.SubResource != "" || cmp.Or(request.Kind.Kind, "Pod") != "Pod" {
		return nil
	}
	var pod core.Pod
	if err := json.Unmarshal(request.Object.Raw, &pod); err != nil {
		return err
	}
	pod.Namespace = cmp.Or(request.Namespace, pod.Namespace)
	if !kube.Consents(pod.Labels[kube.InjectLabel], s.IsLabelled(pod.Namespace)) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, steeringDeadline)
	defer cancel()
	patch := &podpatch.Patch{Pod: &pod}
	if err := s.inject(patch); err != nil {
		s.logPod(slog.LevelInfo, "a pod was not injected", request, err)
		response.Warnings = []string{kube.NotInjected + err.Error()}
	}
	isDryRun := request.DryRun != nil && *request.DryRun
	if err := s.Rescuer.Check(rescue.Steering, pod.Namespace); err != nil {
		s.logPod(slog.LevelInfo, "a pod was not steered", request, err)
	} else if err := s.Steerer.Steer(ctx, patch, isDryRun || !s.mayStoreSteering(ctx, &pod, believed)); err != nil {
		s.logPod(slog.LevelWarn, "a pod was not steered", request, err)
	}
	if len(patch.Operations) == 0 {
		return nil
	}
	encoded, err := json.Marshal(patch.Operations)
	if err == nil {
		response.Patch, response.PatchType = encoded, new(admission.PatchTypeJSONPatch)
	}
	return err
}

// inject also marks a TaskManager's own size, whatever becomes of the injection.
func (s *server) inject(patch *podpatch.Patch) error {
	view, err := s.Views.Of(s.Views.Snapshot(), record.Fleet)
	switch {
	case err != nil:
		return errors.New("the fleet's mode is not known")
	case view.Settings().Mode == settings.Off:
		return errors.New("the fleet's mode is off: run slotwise settings set mode=shadow, or mode=apply")
	}
	loans.Mark(patch)
	if err := s.Rescuer.Check(rescue.Injection, patch.Pod.Namespace); err != nil {
		return err
	}
	return s.Injector.Inject(patch)
}

// mayStoreSteering is false if the review is to leave no trace. Without proof, it counts only for a cluster that the watch shows.
func (s *server) mayStoreSteering(ctx context.Context, pod *core.Pod, believed standing) bool {
	snapshot, flink := s.Status.Snapshot(), kube.Describe(pod)
	if flink == nil || believed == strangersReview {
		return false
	}
	if believed == unprovedReview && snapshot.NamespaceOf(snapshot.ClusterOf(pod.Namespace, flink)) == "" {
		return false
	}
	passage := passageOf(ctx)
	return passage.allowStoring("the pods of "+pod.Namespace, steeringBytes+len(passage.body)) == nil
}
