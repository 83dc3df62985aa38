package lab

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	core "k8s.io/api/core/v1"
	"k8s.io/client-go/util/keyutil"
)

// CreateAccount creates a service account. The lab runs no controller that would create the default one.
func (k *Kubernetes) CreateAccount(ctx context.Context, namespace, name string) error {
	return k.Call(ctx, http.MethodPost, "/api/v1/namespaces/"+namespace+"/serviceaccounts", object{"metadata": object{"name": name}}, nil)
}

// Token is a service account's. With no audience, it is for the apiserver.
func (k *Kubernetes) Token(ctx context.Context, namespace, account string, audiences ...string) (string, error) {
	return k.requestToken(ctx, namespace, account, object{"audiences": audiences})
}

// TokenOf is the token that a kubelet would project into the pod.
func (k *Kubernetes) TokenOf(ctx context.Context, pod *core.Pod, audiences ...string) (string, error) {
	bound := object{"apiVersion": "v1", "kind": "Pod", "name": pod.Name, "uid": pod.UID}
	return k.requestToken(ctx, pod.Namespace, pod.Spec.ServiceAccountName, object{"audiences": audiences, "boundObjectRef": bound})
}

func (k *Kubernetes) requestToken(ctx context.Context, namespace, account string, spec object) (string, error) {
	var issued struct{ Status struct{ Token string } }
	err := k.Call(ctx, http.MethodPost, "/api/v1/namespaces/"+namespace+"/serviceaccounts/"+account+"/token", object{"spec": spec}, &issued)
	return issued.Status.Token, err
}

// Expiring returns a token with another expiry, signed with this apiserver's key. It issues none for less than ten minutes.
func (k *Kubernetes) Expiring(token string, at time.Time) (string, error) {
	key, keyErr := keyutil.PrivateKeyFromFile(k.serving.keyFile)
	parsed, parseErr := jwt.ParseSigned(token, []jose.SignatureAlgorithm{jose.ES256})
	if err := errors.Join(keyErr, parseErr); err != nil {
		return "", err
	}
	var claims map[string]any
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: key}, nil)
	if err := errors.Join(err, parsed.UnsafeClaimsWithoutVerification(&claims)); err != nil {
		return "", err
	}
	issued := at.Add(-time.Hour).Unix()
	claims["iat"], claims["nbf"], claims["exp"] = issued, issued, at.Unix()
	return jwt.Signed(signer).Claims(claims).Serialize()
}

// CallAs is [Kubernetes.Call] with a token, and no body.
func (k *Kubernetes) CallAs(ctx context.Context, token, method, path string) error {
	return check(k.admin.R().SetContext(ctx).SetAuthToken(token).Execute(method, path))
}

// CallAs is [Service.Call] with a token, and returns the status.
func (s *Service) CallAs(ctx context.Context, token, method, path string, body, result any) (int, error) {
	reply, err := s.rest.R().SetContext(ctx).SetAuthToken(token).SetBody(body).SetResult(result).Execute(method, path)
	return reply.StatusCode(), err
}
