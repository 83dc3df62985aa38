package cli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"
)

// drainWith runs drain --wait on a service that gives these states in turn, and then repeats the last. "" is an outage.
func drainWith(t *testing.T, timeout string, states ...string) result {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			return
		}
		if states[0] == "" {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprint(w, states[0])
		states = states[min(1, len(states)-1):]
	}))
	defer service.Close()
	return slotwise(t, nil, "drain", "n1", "--wait", "--timeout", timeout, "--server", service.URL)
}

func TestADrainExitsWithZeroOnlyForAnEmptyNode(t *testing.T) {
	const (
		blocked = `{"state":"occupied","draining":true,"jobs":[{"cluster":"c","id":"1","name":"\u001b[2J","state":"blocked","reason":"no room"}]}`
		line    = `c/"\x1b[2J" (1): blocked: no room` + "\n"
	)
	done := drainWith(t, "1m", blocked, blocked, "", `{"state":"empty","draining":true}`)
	require.Zero(t, done.status, done.stderr)
	require.Equal(t, line+"unknown: the service answered 503 Service Unavailable: \nNo task runs on node \"n1\".\n", done.stdout)

	for state, why := range map[string]string{
		blocked: line,
		"":      "unknown: the service answered 503",
		`{"state":"unknown","draining":true,"unknown":["no leader"]}`: "unknown: no leader",
		`{"state":"empty"}`: "has ended",
	} {
		failed := drainWith(t, "1200ms", state)
		require.Equal(t, 1, failed.status)
		require.Contains(t, failed.stderr, why)
	}
	require.Equal(t, 2, slotwise(t, nil, "drain", "n1", "--timeout", "1m").status)
}
