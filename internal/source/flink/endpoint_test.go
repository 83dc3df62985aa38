package flink_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"slotwise/flinkapi"
	"slotwise/internal/source"
	"slotwise/internal/source/flink"
)

type hookAt string

func (h hookAt) LastRESTAddress(context.Context, string, time.Time) (string, error) {
	return string(h), nil
}

func TestAClusterIsFollowedToAnotherJobManagerUnlessThatShowsCredentials(t *testing.T) {
	leaderless := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
	defer leaderless.Close()
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"taskmanagers":[],"jobs":[]}`) }))
	defer other.Close()
	for name, test := range map[string]struct {
		url, token string
		follows    bool
	}{
		"no credentials": {leaderless.URL, "", true},
		"a token":        {leaderless.URL, "secret", false},
		"a password":     {strings.Replace(leaderless.URL, "//", "//user:secret@", 1), "", false},
	} {
		t.Run(name, func(t *testing.T) {
			endpoint, err := flink.NewEndpoint(test.url, flinkapi.Options{BearerToken: test.token})
			require.NoError(t, err)
			cluster := flink.NewFollowing("etl", endpoint, hookAt(other.Listener.Addr().String()))
			var succeeded []bool
			for range 3 {
				_, err := cluster.PollCluster(t.Context(), new(source.Quota).NewShare(""))
				succeeded = append(succeeded, err == nil)
			}
			require.Equal(t, []bool{false, test.follows, test.follows}, succeeded)
		})
	}
}

func TestTwoJobsThatSwapSlotsAreSeenTo(t *testing.T) {
	holder, changedMillis := "first", 1
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"taskmanagers":[{"id":"tm","slotsNumber":1}],"allocatedSlots":[{"jobId":%q}],
			"jobs":[{"jid":"first","last-modification":%d},{"jid":"second"}]}`, holder, changedMillis)
	}))
	defer server.Close()
	cluster := sourceAt(t, "etl", server.URL)
	for i, wanted := range []string{"first", "second"} {
		holder, changedMillis = wanted, i
		report, err := cluster.PollCluster(t.Context(), new(source.Quota).NewShare(""))
		require.NoError(t, err)
		require.Equal(t, map[string]int{wanted: 1}, report.Flink.SlotsByJob["tm"])
	}
}
