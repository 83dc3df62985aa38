package system

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"slotwise/internal/protocol"
	"slotwise/test/lab"
)

func TestJobsStartWhateverTheServiceDoes(t *testing.T) {
	flink, service := startUnequalNodes(t, lab.NewestFlink)
	// The deadline is the default. The breaker lets each of the faults below be tried.
	require.NoError(t, flink.StartJobManager(t.Context(), lab.Config{"slotwise.url": service.URL, "slotwise.breaker-pause": "1 ms"}))

	requireFlinksPlacement := func(t *testing.T, cause string) {
		t.Helper()
		before := len(flink.JobManager.Log())
		placement, err := flink.Place(t.Context(), 6)
		require.NoError(t, err)
		requirePacked(t, placement)
		keptPlacement := regexp.MustCompile(`kept Flink's placement after (\d+) ms: (.*)`)
		lines := keptPlacement.FindAllStringSubmatch(flink.JobManager.Log()[before:], -1)
		require.Len(t, lines, 1)
		t.Log(lines[0][0])
		// On a busy machine even a quick fault can miss the deadline.
		require.Regexp(t, cause+"|no answer within 100 ms", lines[0][2])
		waited, err := strconv.Atoi(lines[0][1])
		require.NoError(t, err)
		const deadline, schedulingDelay = 100, 300
		require.Less(t, waited, deadline+schedulingDelay)
	}

	t.Run("hung", func(t *testing.T) {
		service.Signal(syscall.SIGSTOP)
		requireFlinksPlacement(t, "no answer within 100 ms")
	})
	t.Run("stopped", func(t *testing.T) {
		service.Stop()
		requireFlinksPlacement(t, "Connection refused")
	})

	orderOf := func(order ...string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			var request protocol.Request
			if json.NewDecoder(r.Body).Decode(&request) == nil && len(request.Jobs) > 0 {
				fmt.Fprintf(w, `{"apply":true,"jobs":[{"id":%q,"order":["%s"]}]}`, request.Jobs[0].ID, strings.Join(order, `","`))
			}
		}
	}
	for name, test := range map[string]struct {
		answer http.HandlerFunc
		cause  string
	}{
		"a web page":             {func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") }, "not an ordering"},
		"an error":               {func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }, "502"},
		"an unknown TaskManager": {orderOf("tm-a", "tm-a", "tm-b", "tm-b", "tm-c", "tm-x"), "tm-x"},
		"more than is free":      {orderOf("tm-a", "tm-a", "tm-a", "tm-a", "tm-a", "tm-b"), "tm-a"},
		"too few slots":          {orderOf("tm-a", "tm-b", "tm-c"), "6"},
	} {
		t.Run("answering with "+name, func(t *testing.T) {
			listener, err := net.Listen("tcp", strings.TrimPrefix(service.URL, "http://"))
			require.NoError(t, err)
			impostor := &httptest.Server{Listener: listener, Config: &http.Server{Handler: test.answer}}
			impostor.Config.SetKeepAlivesEnabled(false)
			impostor.Start()
			defer impostor.Close()
			requireFlinksPlacement(t, test.cause)
		})
	}
}

func TestAJVMThatIsTooOldForTheHookStillStarts(t *testing.T) {
	l := lab.ForTest(t)
	output, err := l.Output(t.Context(), nil, "java8", l.AgentOption(), "-version")
	require.NoError(t, err, output)
	require.Contains(t, output, "Slotwise is off, and Flink places all slots: the hook needs Java 11 or later")
	require.Contains(t, output, `version "1.8`)
}
