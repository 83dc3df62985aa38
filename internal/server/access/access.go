// Package access says who a caller is, and what their role allows. Tokens are in the format of
// Kubernetes' static token file, and are checked by the apiserver's own authenticators.
package access

import (
	"context"
	"log/slog"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/authentication/request/bearertoken"
	"k8s.io/apiserver/pkg/authentication/token/tokenfile"
)

// The roles, which are a token's groups. "hook:NAME" is the hook of one cluster.
const (
	Viewer = "viewer"
	Admin  = "admin"
	Hook   = "hook"
)

// Caller is who sent a request.
type Caller struct {
	Name  string
	Roles []string
}

// Anonymous is each caller of a service that has no tokens.
func Anonymous() Caller { return Caller{Name: "anonymous", Roles: []string{Admin}} }

// Has reports whether the caller has a role. An admin has all.
func (c Caller) Has(role string) bool {
	return slices.Contains(c.Roles, role) || slices.Contains(c.Roles, Admin)
}

// SpeaksFor reports whether the caller may act as a cluster's hook.
func (c Caller) SpeaksFor(cluster string) bool { return c.Has(Hook) || c.Has(Hook+":"+cluster) }

// IsAHook reports whether the caller speaks for any cluster.
func (c Caller) IsAHook() bool {
	return c.Has(Hook) || slices.ContainsFunc(c.Roles, func(role string) bool { return strings.HasPrefix(role, Hook+":") })
}

// Tokens follows a token file.
type Tokens struct {
	path    string
	log     *slog.Logger
	current atomic.Pointer[tokenfile.TokenAuthenticator]
}

// Load reads the file. No error repeats any of its content.
func Load(path string, log *slog.Logger) (*Tokens, error) {
	t := &Tokens{path: path, log: log}
	return t, t.Reload()
}

// Reload keeps the last good tokens if the file is bad.
func (t *Tokens) Reload() error {
	content, err := os.ReadFile(t.path)
	if err != nil {
		return err
	}
	users, err := parse(content)
	if err == nil {
		t.current.Store(tokenfile.New(users))
	}
	return err
}

// Run reloads the file until the context ends, so that tokens change with no restart.
func (t *Tokens) Run(ctx context.Context) error {
	wait.UntilWithContext(ctx, func(context.Context) {
		if err := t.Reload(); err != nil {
			t.log.Warn("the token file is bad, so its last good tokens hold", "error", err)
		}
	}, 5*time.Second)
	return nil
}

// Identify takes a bearer token, or from a browser a token as the password of basic authentication.
func (t *Tokens) Identify(request *http.Request) (caller Caller, isKnown bool) {
	if _, password, isBasic := request.BasicAuth(); isBasic {
		request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(password))
	}
	found, isKnown, _ := bearertoken.New(t.current.Load()).AuthenticateRequest(request) // Its only error is an unknown token.
	if !isKnown {
		return caller, false
	}
	return Caller{Name: found.User.GetName(), Roles: found.User.GetGroups()}, true
}
