package server_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"slotwise/internal/protocol"
	"slotwise/internal/server"
	"slotwise/internal/server/access"
	"slotwise/internal/server/servertest"
	"slotwise/internal/store"
)

func as(role string) string { return "Authorization: Bearer sixteen-letters-" + role }

func secureRig(t *testing.T) *servertest.Rig { return withTokens(servertest.PaperRig(t)) }

func withTokens(r *servertest.Rig) *servertest.Rig {
	r.Handler = server.New(r.Stages, server.Access{Tokens: tokensOfAllRoles(r.T)}, "test", slog.New(slog.DiscardHandler))
	return r
}

func tokensOfAllRoles(t *testing.T) *access.Tokens {
	path := filepath.Join(t.TempDir(), "auth.csv")
	log := slog.New(slog.DiscardHandler)
	var file strings.Builder
	for _, role := range strings.Fields("admin viewer hook hook:prod hook:a hook:etl hook:etl.test") {
		fmt.Fprintf(&file, "%q,%q,,%q\n", "sixteen-letters-"+role, "the "+role, role)
	}
	require.NoError(t, os.WriteFile(path, []byte(file.String()), 0o600))
	tokens, err := access.Load(path, log)
	require.NoError(t, err)
	return tokens
}

func TestEveryRouteButTheProbesNeedsItsRole(t *testing.T) {
	r := secureRig(t)
	paths := servertest.Decode[struct{ Paths map[string]map[string]any }](r, r.Call(http.MethodGet, "/openapi.json", nil, as("viewer"))).Paths
	paths["/"] = map[string]any{"get": nil}
	paths["/metrics"] = map[string]any{"get": nil}
	paths["/admission/pods"] = map[string]any{"post": nil}
	paths["/admission/evictions"] = map[string]any{"post": nil}
	for path, methods := range paths {
		for method := range methods {
			wanted := "admin"
			switch {
			case path == "/healthz" || path == "/readyz":
				wanted = "nobody viewer hook hook:prod admin"
			case path == "/api/v1/caller":
				wanted = "viewer hook hook:prod admin"
			case regexp.MustCompile(`orderings|assignments|outcomes|check-ins`).MatchString(path):
				wanted = "hook admin"
			case method == "get":
				wanted = "viewer admin"
			}
			var allowed []string
			for _, role := range []string{"nobody", "viewer", "hook", "hook:prod", "admin"} {
				filled := regexp.MustCompile(`{\w+}`).ReplaceAllString(path, "other")
				code := r.Call(strings.ToUpper(method), filled, `{"instance":"jm"}`, as(role)).Code
				if code != http.StatusUnauthorized && code != http.StatusForbidden {
					allowed = append(allowed, role)
				}
			}
			require.Equal(t, wanted, strings.Join(allowed, " "), "%s %s", method, path)
		}
	}
	require.Equal(t, http.StatusUnauthorized, r.Call(http.MethodGet, "/api/v1/nodes", nil).Code)
	crossSite := r.Call(http.MethodPatch, "/api/v1/settings", `{}`, as("admin"), "Origin: https://example.org")
	require.Equal(t, http.StatusForbidden, crossSite.Code)
}

func TestTasksReportedWithAConfinedTokenSteerOnlyItsOwnBackups(t *testing.T) {
	for name, test := range map[string]struct{ role, cluster, backupOfProd string }{
		"another cluster's own token": {"hook:a", "a", "idle"},
		"the fleet's token":           {"hook", "a", "busy"},
		"the cluster's own token":     {"hook:prod", "prod", "busy"},
	} {
		t.Run(name, func(t *testing.T) {
			r := servertest.BatchRig(t)
			r.PollFlink("a", nil, 0, 0, 0)
			withoutTokens := r.Handler
			report := protocol.BatchReport{FinishedTasks: map[string]uint32{"busy": 20}, FailedTasks: map[string]uint32{"idle": 20}}
			checkIn := protocol.CheckIn{Instance: "jm", BatchReport: report}
			servertest.Decode[any](r, withTokens(r).Call(http.MethodPost, "/api/v1/clusters/"+test.cluster+"/check-ins", checkIn, as(test.role)))
			r.Handler = withoutTokens
			require.Equal(t, test.backupOfProd, r.ReportBatch(protocol.BatchReport{}).Start[0].TaskManager)
		})
	}
}

func TestEachChangeIsAuditedAndHooksAreNot(t *testing.T) {
	r := secureRig(t)
	r.Call(http.MethodPatch, "/api/v1/settings", `{"delta":0.5}`, as("admin"))
	r.Call(http.MethodPut, "/api/v1/nodes/%00/quarantine", "\xff", as("admin"))
	r.Call(http.MethodPost, "/api/v1/clusters/prod/orderings", r.Request(1), as("hook:prod"))
	entries := servertest.Decode[struct{ Entries []store.AuditEntry }](r, r.Call(http.MethodGet, "/api/v1/audit", nil, as("viewer"))).Entries
	require.Len(t, entries, 2)
	require.Equal(t, 4, entries[0].Status/100)
	patch := entries[1]
	got := []any{patch.Actor, patch.Action, patch.Body, patch.Status}
	require.Equal(t, []any{"the admin", "PATCH /api/v1/settings", `{"delta":0.5}`, 200}, got)
}

func TestOnlySoManyClustersRegisterThemselves(t *testing.T) {
	r := servertest.PaperRig(t)
	r.LimitClusters(2)
	r.Order("first", 1)
	servertest.Decode[any](r, r.Call(http.MethodPost, "/api/v1/clusters/second/check-ins", `{"instance":"jm"}`))
	for path, body := range map[string]any{
		"third/orderings": r.Request(1),
		"third/check-ins": `{"instance":"jm"}`,
		"first/check-ins": `{"instance":"jm","home":{"namespace":"a","clusterId":"third"}}`,
	} {
		require.Equal(t, http.StatusTooManyRequests, r.Call(http.MethodPost, "/api/v1/clusters/"+path, body).Code, path)
	}
	require.NotEmpty(t, r.Order("second", 1))
}

func TestDoctorNamesABadLineOfTheTokenFile(t *testing.T) {
	r := servertest.PaperRig(t)
	path := filepath.Join(t.TempDir(), "auth.csv")
	const good = "sixteen-letters-admin,the admin,,admin\n"
	require.NoError(t, os.WriteFile(path, []byte(good), 0o600))
	tokens, err := access.Load(path, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	r.Handler = server.New(r.Stages, server.Access{Tokens: tokens}, "test", slog.New(slog.DiscardHandler))
	require.NoError(t, os.WriteFile(path, []byte(good+"short,someone,,admin\n"), 0o600))
	go func() { assert.NoError(t, tokens.Run(t.Context())) }()
	require.Eventually(t, func() bool { return tokens.Problem() != nil }, time.Minute, 10*time.Millisecond)
	require.Regexp(t, `"link":"Tokens","status":"failed","detail":"[^}]*line 2`, r.Call(http.MethodGet, "/api/v1/checks", nil, as("admin")).Body)
}
