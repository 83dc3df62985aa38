package system

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"slotwise/test/lab"
	"slotwise/test/synthetic"
)

// serveControls lets the browser's tests do to the lab what no page can.
func (c *console) serveControls(t *testing.T) string {
	controls := map[string]func(r *http.Request) error{
		"freeze-service": func(*http.Request) error { c.service.Signal(syscall.SIGSTOP); return nil },
		"thaw-service":   func(*http.Request) error { c.service.Signal(syscall.SIGCONT); return nil },
		"stop-service":   func(*http.Request) error { c.service.Stop(); return nil },
		"start-service":  func(*http.Request) error { return c.service.Start(t.Context()) },
		"launch-service": func(*http.Request) error {
			return errors.Join(c.service.Launch(), c.service.AwaitSuccess(t.Context(), "/healthz"))
		},
		"await-service":  func(*http.Request) error { return c.service.AwaitSuccess(t.Context(), "/readyz") },
		"stop-database":  func(*http.Request) error { c.postgres.Stop(); return nil },
		"start-database": func(*http.Request) error { return c.postgres.Start(t.Context()) },
		"flink":          func(r *http.Request) error { c.fleet.IsFlinkDown.Store(r.FormValue("is") == "down"); return nil },
		"kubernetes": func(r *http.Request) error {
			c.fleet.IsKubernetesFrozen.Store(r.FormValue("is") == "frozen")
			return nil
		},
		"expect": func(r *http.Request) error { c.provider.Expect(r.FormValue("email"), r.FormValue("group")); return nil },
	}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		assert.NoError(t, controls[r.URL.Path[1:]](r), r.URL.Path)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func (c *console) reportFile() string { return filepath.Join(c.lab.Dir, "report.html") }

func (c *console) testBrowser(t *testing.T) {
	environment := []string{
		"CHROMIUM=" + findProgram(t, "chromium"), "UI_URL=" + c.service.URL, "UI_CONTROLS=" + c.serveControls(t),
		"UI_ADMIN=" + c.credentials.Admin, "UI_VIEWER=" + c.credentials.Viewer, "UI_REPORT=" + c.reportFile(),
	}
	c.awaitProposal(t, 0)
	// They share one service, and the last breaks it in several ways.
	for _, name := range []string{"ui", "signin", "actions", "edits", "troubles"} {
		t.Run(name, func(t *testing.T) {
			output, err := c.lab.Output(t.Context(), environment, "node", "--test", "--test-reporter=spec", c.lab.Path("web/test/"+name+".test.js"))
			require.NoError(t, err, output)
			t.Log(output)
		})
	}
}

// testReportWithNoService reaches Flink only through the apiserver.
func (c *console) testReportWithNoService(t *testing.T) {
	fleet, err := lab.ForTest(t).StartSynthetic(synthetic.Size{Nodes: 30, Clusters: 3, TaskManagers: 12})
	require.NoError(t, err)
	output, err := c.lab.Output(t.Context(), nil, c.lab.Binary(), "report", "--kubeconfig", fleet.Kubeconfig(), "--watch", "10s")
	require.NoError(t, err, output)
	require.Regexp(t, `(?s)It is not known whether.*Could not read any Flink cluster.*--flink URL`, output)

	fleet.HasServices.Store(true)
	output, err = c.lab.Output(t.Context(), nil, c.lab.Binary(), "report", "--kubeconfig", fleet.Kubeconfig(), "--watch", "25s", "--html", c.reportFile())
	require.NoError(t, err, output)
	require.Regexp(t, `(?s)100%.*hot-node +flink-000.team-0 +<img.*hot-node +flink-001.*none +keeping-up +flink-002.*Hot nodes: +node-0000`, output)
	page, err := os.ReadFile(c.reportFile())
	require.NoError(t, err)
	require.NotRegexp(t, `<img|<script|<link|href=`, string(page))
}
