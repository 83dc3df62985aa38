package api_test

import (
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"slotwise/internal/decision"
	"slotwise/internal/testprogram"
)

func TestThePageShowsScoresInABrowserAndNamesAsText(t *testing.T) {
	chromium := testprogram.Find(t, "chromium")
	r := paperRig(t)
	r.order("prod", 1)
	hostile := r.request(0)
	hostile.TaskManagers = []decision.TaskManager{{ID: "<img src=x onerror=alert(1)>"}}
	r.set("", `{"policy":"pso"}`)
	r.ask("other", hostile)
	server := httptest.NewServer(r.handler)
	defer server.Close()

	arguments := []string{
		"--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--user-data-dir=" + t.TempDir(), "--dump-dom", server.URL,
	}
	if os.Geteuid() == 0 {
		arguments = append(arguments, "--no-sandbox")
	}
	dom, err := exec.CommandContext(t.Context(), chromium, arguments...).Output()
	require.NoError(t, err)
	require.NotContains(t, string(dom), "<img")

	text := strings.Join(strings.Fields(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(string(dom), " ")), " ")
	require.Contains(t, text, "C M P Y")
	require.Contains(t, text, "which only breaks ties for pso")
	require.Contains(t, text, "s1 open 1.00 of 4.00 2.0 of 8.0 0.500 0.500 0.500 prod 0.000")
	require.Contains(t, text, "s3 open 2.00 of 4.00 4.0 of 8.0 0.333 0.333 0.333 prod 0.667")
	require.Contains(t, text, "&lt;img src=x onerror=alert(1)&gt; Unmapped")
}
