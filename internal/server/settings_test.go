package server_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"slotwise/internal/server/servertest"
	"slotwise/internal/settings"
	"slotwise/internal/store"
)

func TestAClustersSettingsOverrideTheFleetsUntilRemoved(t *testing.T) {
	r := servertest.PaperRig(t)
	r.Set("", `{"delta":0.5}`)
	r.Set("/clusters/trial", `{"mode":"shadow"}`)
	require.True(t, r.Ask("prod", r.Request(1)).Apply)
	require.False(t, r.Ask("trial", r.Request(1)).Apply)
	want := settings.Defaults()
	want.Delta, want.Mode = 0.5, settings.Shadow
	require.Equal(t, want, servertest.Get[settings.Settings](r, "/api/v1/clusters/trial/settings"))

	r.Set("/clusters/trial", `{"mode":null}`)
	require.True(t, r.Ask("trial", r.Request(1)).Apply)
	history := servertest.Get[struct{ Versions []store.SettingsVersion }](r, "/api/v1/settings/history").Versions
	require.Len(t, history, 3)
	require.JSONEq(t, `"shadow"`, string(history[1].Overrides["mode"]))
}

func TestIfMatchKeepsOneEditFromOverwritingAnother(t *testing.T) {
	r := servertest.NewRig(t)
	ifMatch := "If-Match: " + r.Call(http.MethodGet, "/api/v1/settings", nil).Header().Get("ETag")
	require.Equal(t, http.StatusOK, r.Call(http.MethodPatch, "/api/v1/settings", `{"delta":0.1}`, ifMatch).Code)
	require.Equal(t, http.StatusPreconditionFailed, r.Call(http.MethodPatch, "/api/v1/settings", `{"delta":0.2}`, ifMatch).Code)
	require.InDelta(t, 0.1, servertest.Get[settings.Settings](r, "/api/v1/settings").Delta, 0)
}
