package server_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"slotwise/internal/fleet"
	"slotwise/internal/record"
	"slotwise/internal/server"
	"slotwise/internal/server/servertest"
	"slotwise/internal/store"
)

func TestTheServiceIsReadyOnceSourcesAreTriedAndWhilePostgresAnswers(t *testing.T) {
	r := servertest.PaperRig(t)
	codeOf := func(path string) int { return r.Call(http.MethodGet, path, nil).Code }
	require.Equal(t, http.StatusServiceUnavailable, codeOf("/readyz"))
	r.Builder.Record(fleet.Poll{Source: servertest.Source(fleet.Kubernetes, "nodes"), Ended: r.Now, Err: context.DeadlineExceeded})
	require.Equal(t, http.StatusOK, codeOf("/readyz"))
	require.Contains(t, r.Call(http.MethodGet, "/metrics", nil).Body.String(), `slotwise_failing_sources{kind="kubernetes"} 1`)

	r.Stages.Store.Close()
	require.Equal(t, http.StatusServiceUnavailable, codeOf("/readyz"))
	require.True(t, r.Ask("prod", r.Request(1)).Degraded)
	require.Equal(t, http.StatusOK, codeOf("/healthz"))
	require.Contains(t, r.Call(http.MethodGet, "/metrics", nil).Body.String(), "slotwise_database_up 0")
}

func TestTheOpenAPIDescriptionHasTheRoutesAndTheSettings(t *testing.T) {
	r := servertest.NewRig(t)
	paths := servertest.Get[struct{ Paths map[string]map[string]any }](r, "/openapi.json").Paths
	for path, method := range map[string]string{
		"clusters/{cluster}/orderings": "post",
		"clusters/{cluster}/preview":   "get",
		"nodes":                        "get",
		"settings":                     "patch",
		"decisions":                    "get",
		"snapshot":                     "get",
	} {
		require.Contains(t, paths["/api/v1/"+path], method)
	}
	require.Contains(t, fmt.Sprint(paths["/api/v1/settings"]["patch"]), "fsace")
}

func TestScoresAreRecorded(t *testing.T) {
	r := servertest.PaperRig(t)
	loops := server.Loops{
		Stages:          r.Stages,
		PollInterval:    time.Hour,
		HistoryInterval: 10 * time.Millisecond,
		Retention:       store.Retention{Age: time.Hour, MaxBytes: 1 << 30},
		Log:             slog.New(slog.DiscardHandler),
	}
	go func() { assert.NoError(t, loops.Run(t.Context())) }()
	require.Eventually(t, func() bool {
		scores, err := r.Stages.Store.ScoreHistory(t.Context(), "s1", time.Time{}, r.Now, 1)
		return err == nil && len(scores) > 0
	}, time.Minute, 10*time.Millisecond)
	scores := servertest.Get[struct{ Scores []record.NodeScore }](r, "/api/v1/nodes/s1/history").Scores
	require.Len(t, scores, 1, "the clock stands still")
	require.InDelta(t, 0.5, scores[0].P, 1e-9)
}
