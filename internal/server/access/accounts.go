package access

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"golang.org/x/sync/singleflight"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/wait"

	"slotwise/internal/identity"
	"slotwise/internal/quota"
)

const (
	// A token is reviewed again at this age, so that of a deleted pod soon stops working.
	reviewInterval = time.Minute
	reviewTimeout  = 5 * time.Second
	// longestTrust bounds how long a token works while the apiserver is down.
	longestTrust = time.Hour
	refusedFor   = 10 * time.Second
	maxTokens    = 10_000
	// Anyone can send tokens, so the reviews of unknown ones are rationed, for each namespace or address.
	reviewsPerSecond, reviewsAtOnce = 50, 1000
)

// ErrNotReviewed means that it is not known yet whose a token is.
var ErrNotReviewed = errors.New("the apiserver has not reviewed the token")

// Reviewer is the apiserver.
type Reviewer interface {
	// Review returns the user of a token, or "" if the token is not valid, and the pod that it is bound to.
	Review(ctx context.Context, token string) (user, pod string, err error)
	SigningKeys(context.Context) ([]byte, error)
}

var algorithms = []jose.SignatureAlgorithm{jose.RS256, jose.ES256, jose.ES384, jose.ES512}

// Accounts identifies hooks by their service account tokens. Reviews run in the background, and their results are kept.
type Accounts struct {
	reviewer Reviewer
	keys     atomic.Pointer[jose.JSONWebKeySet]
	now      func() time.Time
	running  singleflight.Group
	rations  *quota.Rations
	// These are by a token's hash. They are apart, so that a flood of bad tokens pushes out no good one.
	accepted, refused *cache.LRUExpireCache
}

type account struct {
	caller     Caller
	reviewedAt time.Time
}

type clock func() time.Time

func (c clock) Now() time.Time { return c() }

// NewAccounts calls nothing yet.
func NewAccounts(reviewer Reviewer, now func() time.Time) *Accounts {
	return &Accounts{
		reviewer: reviewer, now: now, rations: quota.NewRations(reviewsPerSecond, reviewsAtOnce),
		accepted: cache.NewLRUExpireCacheWithClock(maxTokens, clock(now)),
		refused:  cache.NewLRUExpireCacheWithClock(maxTokens, clock(now)),
	}
}

// Run follows the keys that sign the tokens, until the context ends. Without them all tokens are rationed by their source.
func (a *Accounts) Run(ctx context.Context) error {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, reviewTimeout)
		defer cancel()
		var keys jose.JSONWebKeySet
		if text, err := a.reviewer.SigningKeys(ctx); err == nil && json.Unmarshal(text, &keys) == nil {
			a.keys.Store(&keys)
		}
	}, reviewInterval)
	return nil
}

// rationOf is the namespace of a token that Kubernetes has signed, or else its source. So a flood of made-up tokens
// holds up no real one, even where a mesh gives all callers one address.
func (a *Accounts) rationOf(token, source string) string {
	var claims struct {
		Kubernetes struct {
			Namespace string `json:"namespace"`
		} `json:"kubernetes.io"`
	}
	parsed, err := jwt.ParseSigned(token, algorithms)
	if keys := a.keys.Load(); err != nil || keys == nil || parsed.Claims(keys, &claims) != nil {
		return source
	}
	return identity.NamespaceOwner(claims.Kubernetes.Namespace)
}

// Identify waits only for a token that it has not seen, and only until the context ends. That review goes on regardless.
func (a *Accounts) Identify(ctx context.Context, token, source string) (caller Caller, isKnown bool, err error) {
	key := hashOf(token)
	review := func() <-chan singleflight.Result {
		return a.running.DoChan(key, func() (any, error) { return a.reviewAndKeep(key, token) })
	}
	if kept, isKept := a.accepted.Get(key); isKept {
		if a.now().Sub(kept.(account).reviewedAt) > reviewInterval {
			review()
		}
		return kept.(account).caller, true, nil
	}
	if _, isRefused := a.refused.Get(key); isRefused {
		return caller, false, nil
	}
	if owner := a.rationOf(token, source); !a.rations.Take(owner, 1, a.now()) {
		return caller, false, fmt.Errorf("%w: %s is over the limit of %d new tokens a second", ErrNotReviewed, owner, reviewsPerSecond)
	}
	select {
	case result := <-review():
		caller = result.Val.(Caller)
		return caller, caller.Namespace != "", result.Err
	case <-ctx.Done():
		return caller, false, ErrNotReviewed
	}
}

// reviewAndKeep changes nothing if the apiserver fails, so that an accepted token works on until it expires.
func (a *Accounts) reviewAndKeep(key, token string) (Caller, error) {
	ctx, cancel := context.WithTimeout(context.Background(), reviewTimeout)
	defer cancel()
	user, pod, err := a.reviewer.Review(ctx, token)
	if err != nil {
		return Caller{}, fmt.Errorf("%w: %w", ErrNotReviewed, err)
	}
	name, isAccount := strings.CutPrefix(user, "system:serviceaccount:")
	trustedFor := a.lifeLeft(token)
	if !isAccount || trustedFor <= 0 {
		a.accepted.Remove(key)
		a.refused.Add(key, nil, refusedFor)
		return Caller{}, nil
	}
	namespace, _, _ := strings.Cut(name, ":")
	caller := Caller{Name: user, Namespace: namespace, Pod: pod}
	a.accepted.Add(key, account{caller, a.now()}, trustedFor)
	return caller, nil
}

// lifeLeft reads a token whose signature the apiserver has checked.
func (a *Accounts) lifeLeft(token string) time.Duration {
	var claims jwt.Claims
	parsed, err := jwt.ParseSigned(token, algorithms)
	if err != nil || parsed.UnsafeClaimsWithoutVerification(&claims) != nil || claims.Expiry == nil {
		return longestTrust
	}
	return min(longestTrust, claims.Expiry.Time().Sub(a.now()))
}
