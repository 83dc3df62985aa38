// Package access says who a caller is, and what their role allows.
package access

import (
	"slices"
	"strings"
)

// The roles, which are a token's groups. "hook:NAME" is the hook of one cluster.
const (
	Viewer = "viewer"
	Admin  = "admin"
	Hook   = "hook"
)

// Caller is who sent a request.
type Caller struct {
	Name  string   `json:"name"`
	Roles []string `json:"roles,omitempty"`
	// Namespace and Pod give no role. Such a caller is the hook of the cluster whose JobManager that pod is.
	Namespace string `json:"namespace,omitempty" doc:"Of a service account"`
	Pod       string `json:"pod,omitempty" doc:"The pod that the service account's token is bound to"`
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
	isScoped := func(role string) bool { return strings.HasPrefix(role, Hook+":") }
	return c.Has(Hook) || c.Namespace != "" || slices.ContainsFunc(c.Roles, isScoped)
}
