package server

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"slotwise/internal/record"
	"slotwise/internal/server/access"
	"slotwise/internal/store"
	"slotwise/web"
)

// Access has the ways in which callers prove who they are. With no Tokens, only requests for a loopback host are served.
type Access struct {
	Tokens *access.Tokens
	// Accounts is nil unless hooks may use service account tokens.
	Accounts *access.Accounts
	// Sessions are nil without Tokens, and Provider is nil unless people may sign in by OIDC.
	Sessions *access.Sessions
	Provider *access.Provider
	// PublicURL is where browsers reach the service. If it is empty, their requests tell.
	PublicURL string
}

const (
	callerPath = "/api/v1/caller"
	// anyRole lets in each caller who is known.
	anyRole = "any"
)

type callerKey struct{}

func callerOf(ctx context.Context) access.Caller {
	caller, _ := ctx.Value(callerKey{}).(access.Caller)
	return caller
}

// roleFor is the role that a route needs, or "" if it is open to all. A new route gets its role from its method.
func roleFor(c *gin.Context) string {
	switch route := c.FullPath(); {
	case slices.Contains([]string{"/healthz", "/readyz", signInPath, providerPath, callbackPath, signOutPath}, route), web.IsFile(route):
		return ""
	case route == callerPath:
		return anyRole
	case slices.Contains(hookPaths, route):
		return access.Hook
	case c.Request.Method == http.MethodGet || c.Request.Method == http.MethodHead:
		return access.Viewer
	}
	return access.Admin
}

func (s *server) authorize(c *gin.Context) {
	role := roleFor(c)
	if role == access.Hook {
		// Java would close an idle connection after 5 s, and a new one costs much of the hook's deadline.
		c.Header("Keep-Alive", "timeout=60")
	}
	caller, isKnown, err := s.identify(c, role)
	switch {
	case err != nil:
		s.refuse(c, http.StatusServiceUnavailable, err.Error())
	case !isKnown:
		s.refuseStranger(c)
	case role == "" || role == anyRole || caller.Has(role):
	case role == access.Hook && caller.IsAHook(): // Which cluster's, is for placeHook to say.
	default:
		s.refuse(c, http.StatusForbidden, "this needs the role "+role+", and the caller has "+cmp.Or(strings.Join(caller.Roles, ", "), "none"))
	}
	ctx := record.WithActor(context.WithValue(c.Request.Context(), callerKey{}, caller), caller.Name)
	c.Request = c.Request.WithContext(ctx)
}

func (s *server) refuseStranger(c *gin.Context) {
	// With the challenge, a browser shows its own dialog in place of the sign-in page.
	if cookieOf(c, sessionCookie) == "" && c.GetHeader("Sec-Fetch-Mode") == "" && !wantsPage(c.Request) {
		c.Header("WWW-Authenticate", `Basic realm="Slotwise", charset="UTF-8"`)
	}
	if wantsPage(c.Request) && s.Sessions != nil {
		s.askToSignIn(c, http.StatusUnauthorized, nextOf(url.Values{"next": {"." + c.Request.URL.RequestURI()}}), nil)
		return
	}
	s.refuse(c, http.StatusUnauthorized, "a valid token is needed: send it as a bearer token, or sign in")
}

// personOf describes the caller to the pages.
func (s *server) personOf(ctx context.Context) web.Person {
	caller := callerOf(ctx)
	person := web.Person{MayChange: caller.Has(access.Admin)}
	if s.Sessions != nil {
		person.Name = caller.Name
	}
	return person
}

func (s *server) identify(c *gin.Context, role string) (caller access.Caller, isKnown bool, err error) {
	if s.Tokens == nil {
		return access.Anonymous(), true, nil
	}
	if role == "" {
		return caller, true, nil
	}
	token, isBearer := strings.CutPrefix(c.GetHeader("Authorization"), "Bearer ")
	if secret := cookieOf(c, sessionCookie); secret != "" && !isBearer && s.Sessions != nil {
		return s.identifySession(c.Request.Context(), secret)
	}
	caller, isKnown = s.Tokens.Identify(c.Request)
	if isKnown || !isBearer || s.Accounts == nil || (role != access.Hook && role != anyRole) {
		return caller, isKnown, nil
	}
	ctx, cancel := withLookupDeadline(c)
	defer cancel()
	return s.Accounts.Identify(ctx, token, s.sourceOf(c))
}

func (s *server) identifySession(ctx context.Context, secret string) (caller access.Caller, isKnown bool, err error) {
	if secret == signedOut {
		return caller, false, nil
	}
	caller, isKnown, err = s.Sessions.Identify(ctx, secret)
	if err != nil {
		return caller, false, errors.New("your session can't be checked, as the database " + store.TroubleOf(err).Describe())
	}
	return caller, isKnown, nil
}

// withLookupDeadline bounds the wait for what is not cached yet. Flink waits for no check-in, so that is what fills the caches.
func withLookupDeadline(c *gin.Context) (context.Context, context.CancelFunc) {
	if route := c.FullPath(); route == orderingsPath || route == assignmentsPath {
		return context.WithTimeout(c.Request.Context(), 40*time.Millisecond)
	}
	return context.WithTimeout(c.Request.Context(), 3*time.Second)
}

func (s *server) addCallerRoute() {
	get(s, callerPath, "get-caller", "Say who the caller is",
		func(ctx context.Context, _ *struct{}) (access.Caller, error) { return callerOf(ctx), nil })
}

func isChange(c *gin.Context) bool {
	return roleFor(c) == access.Admin && c.FullPath() != "" && !isReview(c)
}
