package server

import (
	"context"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/gin-gonic/gin"

	"slotwise/internal/control/steering"
	"slotwise/internal/protocol"
	"slotwise/internal/server/access"
	"slotwise/internal/store"
)

type callerKey struct{}

func callerOf(ctx context.Context) access.Caller {
	caller, _ := ctx.Value(callerKey{}).(access.Caller)
	return caller
}

// isConfined reports whether the caller speaks only for the clusters that its token names.
func isConfined(ctx context.Context) bool { return !callerOf(ctx).Has(access.Hook) }

// roleFor is the role that a route needs, or "" if it is open to all. A new route gets its role from its method.
func roleFor(c *gin.Context) string {
	switch route := c.FullPath(); {
	case route == "/healthz" || route == "/readyz":
		return ""
	case route == checkInsPath || route == orderingsPath || route == assignmentsPath || route == outcomesPath:
		return access.Hook
	case c.Request.Method == http.MethodGet || c.Request.Method == http.MethodHead:
		return access.Viewer
	}
	return access.Admin
}

func (s *server) authorize(c *gin.Context) {
	role := roleFor(c)
	caller, isKnown := access.Anonymous(), true
	if role != "" && s.tokens != nil {
		caller, isKnown = s.tokens.Identify(c.Request)
	}
	isAllowed := caller.Has(role)
	if role == access.Hook {
		// A check-in's cluster may be named in its body, so its handler makes the final check.
		isAllowed = caller.SpeaksFor(c.Param("cluster")) || (c.FullPath() == checkInsPath && caller.IsAHook())
		// Java would close an idle connection after 5 s, and a new one costs much of the hook's deadline.
		c.Header("Keep-Alive", "timeout=60")
	}
	switch {
	case !isKnown:
		c.Header("WWW-Authenticate", `Basic realm="Slotwise", charset="UTF-8"`)
		refuse(c, http.StatusUnauthorized, "a valid token is needed: as a bearer token, or in a browser as the password")
	case !isAllowed:
		refuse(c, http.StatusForbidden, "this needs the role "+role+", and the token has "+strings.Join(caller.Roles, ", "))
	}
	c.Request = c.Request.WithContext(context.WithValue(c.Request.Context(), callerKey{}, caller))
}

// nameOfConfined keeps the hook of one cluster from taking another's name or moves by claiming its namespace and id.
// A hook whose claim is refused still checks in, under the name in its path.
func (s *server) nameOfConfined(ctx context.Context, cluster string, checkIn protocol.CheckIn) (string, error) {
	caller := callerOf(ctx)
	if checkIn.Ref != nil {
		claim := store.Claim{Ref: *checkIn.Ref, SpeaksFor: caller.SpeaksFor}
		if checkIn.NamedByUser {
			claim.Chosen = cluster
		}
		name, err := s.Store.ClaimCluster(ctx, claim, s.Status.Now())
		isNamedByService := name != "" && name != cluster
		if err != nil || isNamedByService {
			return name, err
		}
	}
	if !caller.SpeaksFor(cluster) {
		return "", huma.Error403Forbidden("this token is for the hook of another cluster")
	}
	return cluster, nil
}

func isChange(c *gin.Context) bool {
	return roleFor(c) == access.Admin && c.FullPath() != "" && c.FullPath() != steering.Path
}
