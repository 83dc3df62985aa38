package release_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"slotwise/test/lab"
	"slotwise/test/synthetic"
)

// rig is the service on a made-up fleet of three nodes, of which node-0000 is hot.
// The cluster flink-000 runs a streaming job on all three, and the cluster batch runs a batch job.
type rig struct {
	t        *testing.T
	service  *lab.Service
	postgres *lab.Postgres
	// hookReplies has the shapes of all replies to the hook.
	hookReplies []string
}

func startRig(t *testing.T) *rig {
	l := lab.ForTest(t)
	fleet, err := l.StartSynthetic(synthetic.Size{Nodes: 3, Clusters: 1, TaskManagers: 3})
	require.NoError(t, err)
	postgres, err := l.StartPostgres(t.Context())
	require.NoError(t, err)
	flags := []string{"--flink", "batch=" + startBatchFlink(t), "--history-interval", "15s"}
	service, err := l.StartService(t.Context(), flags, fleet.Flags(), postgres.Flags())
	require.NoError(t, err)
	r := &rig{t: t, service: service, postgres: postgres}
	r.await("/api/v1/clusters/flink-000", `"node":"node-0002"`)
	r.await("/api/v1/clusters/batch", `"node":"node-0002"`)
	r.await("/api/v1/nodes", `"hot":true`)
	return r
}

// startBatchFlink answers as a JobManager whose task on the hot node is ten times as slow as the others.
func startBatchFlink(t *testing.T) (url string) {
	var taskManagers, subtasks []string
	for i, records := range []int{100, 1000, 1000} {
		taskManagers = append(taskManagers, fmt.Sprintf(
			`{"id":"batch-%d","path":"pekko.tcp://flink@node-000%[1]d:6122/user","slotsNumber":4,"freeSlots":3}`, i))
		subtasks = append(subtasks, fmt.Sprintf(`{"subtask":%d,"status":"RUNNING","taskmanager-id":"batch-%[1]d","duration":60000,
			"metrics":{"read-records":%d,"accumulated-busy-time":60000}}`, i, records))
	}
	replies := map[string]string{
		"/taskmanagers":                `{"taskmanagers":[` + strings.Join(taskManagers, ",") + `]}`,
		"/taskmanagers/{id}":           `{"allocatedSlots":[{"jobId":"grep"}]}`,
		"/jobs/overview":               `{"jobs":[{"jid":"grep","name":"Grep","state":"RUNNING","tasks":{"total":3,"running":3}}]}`,
		"/jobs/grep":                   `{"vertices":[{"id":"search","name":"Search","status":"RUNNING"}],"plan":{"type":"BATCH"}}`,
		"/jobs/grep/vertices/{vertex}": `{"subtasks":[` + strings.Join(subtasks, ",") + `]}`,
	}
	routes := http.NewServeMux()
	for path, reply := range replies {
		routes.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, reply) })
	}
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	return server.URL
}

// send fails the test unless the service accepts the request.
func (r *rig) send(method, path, body string) (reply map[string]any) {
	r.t.Helper()
	require.NoError(r.t, r.service.Call(r.t.Context(), method, path, json.RawMessage(body), &reply))
	return reply
}

// await waits until a page holds a text.
func (r *rig) await(path, wanted string) {
	r.t.Helper()
	require.NoError(r.t, lab.Await(r.t.Context(), time.Minute, func() error {
		page, err := r.service.Text(r.t.Context(), path)
		if err == nil && !strings.Contains(page, wanted) {
			return fmt.Errorf("%s has no %s: %s", path, wanted, page)
		}
		return err
	}))
}

func connect(t *testing.T, postgres *lab.Postgres) *pgx.Conn {
	connection, err := pgx.Connect(t.Context(), postgres.URL())
	require.NoError(t, err)
	t.Cleanup(func() { _ = connection.Close(t.Context()) })
	return connection
}

func queryValue[T any](t *testing.T, postgres *lab.Postgres, query string) (value T) {
	t.Helper()
	require.NoError(t, connect(t, postgres).QueryRow(t.Context(), query).Scan(&value))
	return value
}
