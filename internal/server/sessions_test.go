package server_test

import (
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"slotwise/internal/server"
	"slotwise/internal/server/access"
	"slotwise/internal/server/servertest"
)

func TestASessionEndsWithItsTimeOrItsToken(t *testing.T) {
	r := servertest.PaperRig(t)
	log := slog.New(slog.DiscardHandler)
	path := filepath.Join(t.TempDir(), "auth.csv")
	const hook = "sixteen-letters-hook,the hook,,hook\n"
	require.NoError(t, os.WriteFile(path, []byte(hook+"sixteen-letters-admin,on-call,,admin\n"), 0o600))
	tokens, err := access.Load(path, log)
	require.NoError(t, err)
	sessions := access.NewSessions(r.Stages.Store, tokens, time.Hour, r.Stages.Status.Now)
	r.Handler = server.New(r.Stages, server.Access{Tokens: tokens, Sessions: sessions}, "test", log)
	signIn := func() string {
		reply := r.Call(http.MethodPost, "/sign-in", "token=sixteen-letters-admin&next=./nodes?q=hot")
		require.Equal(t, "./nodes?q=hot", reply.Header().Get("Location"))
		cookie, err := http.ParseSetCookie(reply.Header().Get("Set-Cookie"))
		require.NoError(t, err)
		return "Cookie: " + cookie.Name + "=" + cookie.Value
	}
	statusWith := func(cookie string) int { return r.Call(http.MethodGet, "/api/v1/nodes", nil, cookie).Code }
	require.Equal(t, http.StatusForbidden, r.Call(http.MethodPost, "/sign-in", "token=sixteen-letters-hook").Code)

	first := signIn()
	require.Equal(t, http.StatusOK, statusWith(first))
	require.Equal(t, http.StatusForbidden, r.Call(http.MethodPost, "/sign-out", nil, first, "Sec-Fetch-Site: cross-site").Code)
	r.Wait(time.Hour)
	require.Equal(t, http.StatusUnauthorized, statusWith(first))

	second := signIn()
	require.NoError(t, os.WriteFile(path, []byte(hook), 0o600))
	go func() { assert.NoError(t, tokens.Run(t.Context())) }()
	require.Eventually(t, func() bool { return statusWith(second) == http.StatusUnauthorized }, time.Minute, 100*time.Millisecond)
	require.NotContains(t, r.Call(http.MethodGet, "/api/v1/audit", nil).Body.String(), "sixteen-letters")
}
