package flinkapi_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"slotwise/flinkapi"
)

func clientOf(t *testing.T, handler http.HandlerFunc) *flinkapi.Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	client, err := flinkapi.New(server.URL, flinkapi.Options{})
	require.NoError(t, err)
	return client
}

func answering(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

// replaying serves a file in which each reply is its path and status on one line, and its body.
func replaying(t *testing.T, version string) http.HandlerFunc {
	recording, err := os.ReadFile("testdata/" + version + ".txt")
	require.NoError(t, err)
	replies := map[string]http.HandlerFunc{}
	for entry := range strings.SplitSeq(strings.TrimSpace(string(recording)), "\n\n") {
		head, body, _ := strings.Cut(entry, "\n")
		path, status, _ := strings.Cut(head, " ")
		code, err := strconv.Atoi(status)
		require.NoError(t, err)
		replies[path] = answering(code, body)
	}
	return func(w http.ResponseWriter, r *http.Request) { replies[r.URL.Path](w, r) }
}

func TestRealRepliesAreRead(t *testing.T) {
	for version, vertex := range map[string]string{"1.20.1": "cbc357ccb763df2852fee8c4fc7d55f2", "2.2.0": "90bea66de1c231edf33913ecd54406c1"} {
		t.Run(version, func(t *testing.T) {
			client := clientOf(t, replaying(t, version))
			taskManagers, err := client.TaskManagers(t.Context())
			require.NoError(t, err)
			require.Len(t, taskManagers, 3)
			require.Equal(t, "127.0.0.1", taskManagers[0].Host())
			require.Equal(t, 2, taskManagers[0].Slots)

			jobs, err := client.Jobs(t.Context())
			require.NoError(t, err)
			require.Equal(t, flinkapi.TaskCounts{Total: 8, Running: 8}, jobs[0].Tasks)
			require.False(t, jobs[0].Ended())

			held, err := client.SlotsByJob(t.Context(), "tm-a")
			require.NoError(t, err)
			require.Equal(t, map[string]int{jobs[0].ID: 2}, held)

			subtasks, err := client.Attempts(t.Context(), jobs[0].ID, vertex)
			require.NoError(t, err)
			require.Len(t, subtasks, 4)
			require.NotEmpty(t, subtasks[3].TaskManagerID)
		})
	}
}

func TestHostComesFromThePath(t *testing.T) {
	for path, host := range map[string]string{
		"pekko.tcp://flink@10.0.0.7:6122/user/rpc/taskmanager_0":      "10.0.0.7",
		"pekko.ssl.tcp://flink@[fd00::7]:6122/user/rpc/taskmanager_0": "fd00::7",
		"pekko://flink/user/rpc/taskmanager_0":                        "",
	} {
		require.Equal(t, host, flinkapi.TaskManager{ID: "other:1-abc", Path: path}.Host())
	}
}

func TestABadReplyIsNeverAnEmptyCluster(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		"503 Service Unavailable. no leader": answering(503, `{"errors":["no leader\n\tat org.apache"]}`),
		"not Flink's":                        answering(200, `<html>`),
		`no valid "taskmanagers"`:            answering(200, `{}`),
	} {
		_, err := clientOf(t, handler).TaskManagers(t.Context())
		require.ErrorContains(t, err, want)
	}
}

func TestAHungCallEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, err := clientOf(t, func(_ http.ResponseWriter, r *http.Request) { cancel(); <-r.Context().Done() }).Jobs(ctx)
	require.ErrorIs(t, err, context.Canceled)
}

func TestTLSAndAuthentication(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"jobs":[{"name":%q}]}`, r.URL.Path+" "+r.Header.Get("Authorization"))
	}))
	defer server.Close()
	trusting := &tls.Config{RootCAs: x509.NewCertPool()}
	trusting.RootCAs.AddCert(server.Certificate())
	seen := func(url string, options flinkapi.Options) string {
		client, err := flinkapi.New(url, options)
		require.NoError(t, err)
		jobs, err := client.Jobs(t.Context())
		if err != nil {
			return err.Error()
		}
		return jobs[0].Name
	}
	withPassword := strings.Replace(server.URL, "://", "://ops:secret@", 1)

	require.Equal(t, "/flink/jobs/overview Bearer t0", seen(server.URL+"/flink/", flinkapi.Options{TLS: trusting, BearerToken: "t0"}))
	require.Equal(t, "/jobs/overview Basic b3BzOnNlY3JldA==", seen(withPassword, flinkapi.Options{TLS: trusting}))
	untrusted := seen(withPassword, flinkapi.Options{})
	require.Contains(t, untrusted, "certificate")
	require.NotContains(t, untrusted, "secret")
}

func TestFieldCase8MetricsOf512SubtasksFitFlinksRequestLine(t *testing.T) {
	client := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
		if len(r.Method+" "+r.RequestURI+" "+r.Proto) >= 4096 {
			w.WriteHeader(http.StatusNotFound)
			return
		}
		var metrics []map[string]string
		for id := range strings.SplitSeq(r.URL.Query().Get("get"), ",") {
			index, _, _ := strings.Cut(id, ".")
			metrics = append(metrics, map[string]string{"id": id, "value": index})
		}
		_ = json.NewEncoder(w).Encode(metrics)
	})
	id := strings.Repeat("f", 32)
	indexes := make([]int, 512)
	for i := range indexes {
		indexes[i] = i
	}
	values, err := client.SubtaskMetrics(t.Context(), id, id, indexes, "busyTimeMsPerSecond")
	require.NoError(t, err)
	for index := range 512 {
		require.Contains(t, values, index)
		require.InDelta(t, index, values[index]["busyTimeMsPerSecond"], 0)
	}
}

func TestFieldCase9AMetricThatIsMissingOrNaNIsUnknown(t *testing.T) {
	for body, want := range map[string]string{
		`[]`:                                   `{}`,
		`[{"id":"0.busy","value":"NaN"}]`:      `{}`,
		`[{"id":"0.busy","value":"Infinity"}]`: `{}`,
		`[{"id":"0.busy","value":"0.9"}]`:      `{"0":{"busy":0.9}}`,
	} {
		values, err := clientOf(t, answering(200, body)).SubtaskMetrics(t.Context(), "job", "v", []int{0}, "busy")
		require.NoError(t, err)
		encoded, err := json.Marshal(values)
		require.NoError(t, err)
		require.JSONEq(t, want, string(encoded))
	}
}

func TestAFlinkThatOffersOnlyRSAKeyExchangeIsReachedAtAnotherAddress(t *testing.T) {
	server := httptest.NewUnstartedServer(answering(http.StatusOK, `{"jobs":[]}`))
	server.TLS = &tls.Config{MaxVersion: tls.VersionTLS12, CipherSuites: []uint16{tls.TLS_RSA_WITH_AES_128_CBC_SHA}}
	server.StartTLS()
	defer server.Close()
	trusted := x509.NewCertPool()
	trusted.AddCert(server.Certificate())
	options := flinkapi.Options{TLS: &tls.Config{RootCAs: trusted}, Address: server.Listener.Addr().String()}
	for host, isInCertificate := range map[string]bool{"127.0.0.1:1": true, "127.0.0.2:1": false} {
		client, err := flinkapi.New("https://"+host, options)
		require.NoError(t, err)
		_, err = client.Jobs(t.Context())
		require.Equal(t, isInCertificate, err == nil, err)
	}
}
