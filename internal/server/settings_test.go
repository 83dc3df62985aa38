package server_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"slotwise/internal/settings"
	"slotwise/internal/store"
)

func TestAClustersSettingsOverrideTheFleetsUntilRemoved(t *testing.T) {
	r := paperRig(t)
	r.set("", `{"delta":0.5}`)
	r.set("/clusters/trial", `{"mode":"shadow"}`)
	require.True(t, r.ask("prod", r.request(1)).Apply)
	require.False(t, r.ask("trial", r.request(1)).Apply)
	want := settings.Defaults()
	want.Delta, want.Mode = 0.5, settings.Shadow
	require.Equal(t, want, get[settings.Settings](r, "/api/v1/clusters/trial/settings"))

	r.set("/clusters/trial", `{"mode":null}`)
	require.True(t, r.ask("trial", r.request(1)).Apply)
	history := get[struct{ Versions []store.SettingsVersion }](r, "/api/v1/settings/history").Versions
	require.Len(t, history, 3)
	require.JSONEq(t, `"shadow"`, string(history[1].Overrides["mode"]))
}

func TestIfMatchKeepsOneEditFromOverwritingAnother(t *testing.T) {
	r := newRig(t)
	ifMatch := "If-Match: " + r.call(http.MethodGet, "/api/v1/settings", nil).Header().Get("ETag")
	require.Equal(t, http.StatusOK, r.call(http.MethodPatch, "/api/v1/settings", `{"delta":0.1}`, ifMatch).Code)
	require.Equal(t, http.StatusPreconditionFailed, r.call(http.MethodPatch, "/api/v1/settings", `{"delta":0.2}`, ifMatch).Code)
	require.InDelta(t, 0.1, get[settings.Settings](r, "/api/v1/settings").Delta, 0)
}
