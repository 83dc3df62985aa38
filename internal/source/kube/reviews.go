package kube

import (
	"context"
	"slices"
	"strings"

	authentication "k8s.io/api/authentication/v1"
	"k8s.io/client-go/rest"
)

// Audience is that of the hook's service account token. The apiserver itself accepts no such token.
const Audience = "slotwise"

// TokenReviewer asks the apiserver whose a token is.
type TokenReviewer struct{ client *rest.RESTClient }

// NewTokenReviewer calls nothing yet.
func (c *Cluster) NewTokenReviewer() (TokenReviewer, error) {
	client, err := newClient(*c.config, "/apis", authentication.SchemeGroupVersion, authentication.AddToScheme)
	return TokenReviewer{client}, err
}

// Review returns the token's user, or "" unless the token is valid for the [Audience]. The pod is the one that the token is bound to, if any.
func (r TokenReviewer) Review(ctx context.Context, token string) (user, pod string, err error) {
	review := &authentication.TokenReview{Spec: authentication.TokenReviewSpec{Token: token, Audiences: []string{Audience}}}
	err = r.client.Post().Resource("tokenreviews").Body(review).Do(ctx).Into(review)
	// An authenticator that knows no audiences accepts the token, and lists none.
	if err != nil || !review.Status.Authenticated || !slices.Contains(review.Status.Audiences, Audience) {
		return "", "", err
	}
	return review.Status.User.Username, strings.Join(review.Status.User.Extra["authentication.kubernetes.io/pod-name"], ""), nil
}

// SigningKeys is the JSON Web Key Set of service account tokens. Kubernetes lets every service account read it.
func (r TokenReviewer) SigningKeys(ctx context.Context) ([]byte, error) {
	return r.client.Get().AbsPath("/openid/v1/jwks").SetHeader("Accept", "*/*").DoRaw(ctx)
}
