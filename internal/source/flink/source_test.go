package flink_test

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"slotwise/flinkapi"
	"slotwise/internal/identity"
	"slotwise/internal/protocol"
	"slotwise/internal/source"
	"slotwise/internal/source/flink"
	"slotwise/scoring"
)

func sourceAt(t *testing.T, name, url string) source.Source {
	client, err := flinkapi.New(url, flinkapi.Options{})
	require.NoError(t, err)
	return flink.New(name, client)
}

func listOf(key string, count int, item string) string {
	items := make([]string, count)
	for i := range items {
		items[i] = fmt.Sprintf(item, i)
	}
	return fmt.Sprintf(`{%q:[%s]}`, key, strings.Join(items, ","))
}

func TestOf140LargeClustersOnlyThoseThatFitAreKeptAndTheSmallOneIs(t *testing.T) {
	const item = `{"id":"tm-%d"}`
	large, small := listOf("taskmanagers", 10_000, item), listOf("taskmanagers", 3, item)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/small/taskmanagers":
			fmt.Fprint(w, small)
		case path.Base(r.URL.Path) == "taskmanagers":
			fmt.Fprint(w, large)
		default:
			fmt.Fprint(w, `{"jobs":[]}`)
		}
	}))
	defer server.Close()
	var sources []source.Source
	for i := range 140 {
		sources = append(sources, sourceAt(t, fmt.Sprint("large-", i), server.URL))
	}
	sources = append(sources, sourceAt(t, "small", server.URL+"/small"))
	poller := source.New(sources, identity.Names{}, time.Hour, time.Hour, slog.New(slog.DiscardHandler))
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(func() { assert.NoError(t, poller.Run(ctx)) })

	require.Eventually(t, func() bool { return poller.Snapshot().Settled() }, 2*time.Minute, 10*time.Millisecond)
	snapshot := poller.Snapshot()
	require.Len(t, snapshot.Clusters, 1+9)
	require.Contains(t, snapshot.Clusters, "small")
	for _, status := range snapshot.Sources {
		if snapshot.Clusters[status.Name] == nil {
			require.Contains(t, status.Error, "this one or its namespace is among the largest, at 10000")
		}
	}
}

func TestARefusedClusterIsNotListedAtEachPoll(t *testing.T) {
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		calls.Add(1)
		fmt.Fprint(w, `{"taskmanagers":[],"jobs":[{"jid":"j","state":"RUNNING","tasks":{"total":1000000}}]}`)
	}))
	defer server.Close()
	cluster, share := sourceAt(t, "etl", server.URL), new(source.Quota).NewShare("")
	for range 3 {
		_, err := cluster.PollCluster(t.Context(), share)
		require.ErrorContains(t, err, "at 100001")
	}
	require.EqualValues(t, 2, calls.Load())
}

func TestWhatIsKeptOfAJobsVerticesIsBounded(t *testing.T) {
	long := strings.Repeat("n", 100_000)
	for name, test := range map[string]struct {
		vertex, subtasks string
		wantNames        []string
	}{
		"a long name is cut":                  {`{"id":"v","name":"` + long + `"}`, `{"subtasks":[]}`, []string{protocol.CutName(long)}},
		"a long id is not kept":               {`{"id":"` + long + `"}`, `{"subtasks":[]}`, nil},
		"nor is a TaskManager's":              {`{"id":"v"}`, `{"subtasks":[{"taskmanager-id":"` + long + `"}]}`, nil},
		"as many subtasks as stated are kept": {`{"id":"v","name":"Map"}`, listOf("subtasks", 2000, `{"subtask":%d}`), []string{"Map"}},
		"far more than that are not":          {`{"id":"v","name":"Map"}`, listOf("subtasks", 3001, `{"subtask":%d}`), nil},
	} {
		t.Run(name, func(t *testing.T) {
			replies := map[string]string{
				"/taskmanagers":  `{"taskmanagers":[]}`,
				"/jobs/overview": `{"jobs":[{"jid":"j","state":"RUNNING","tasks":{"total":2000}}]}`,
				"/jobs/j":        `{"vertices":[` + test.vertex + `]}`,
			}
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				fmt.Fprint(w, cmp.Or(replies[r.URL.Path], test.subtasks))
			}))
			defer server.Close()
			report, err := sourceAt(t, "etl", server.URL).PollCluster(t.Context(), new(source.Quota).NewShare(""))
			require.NoError(t, err)
			var names []string
			for _, vertex := range report.Flink.Figures["j"].Vertices {
				names = append(names, vertex.Name)
			}
			require.Equal(t, test.wantNames, names)
		})
	}
}

func TestATaskManagerIsReadOnceHoweverManyJobsItHas(t *testing.T) {
	var reads, polls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch path := r.URL.Path; {
		case path == "/taskmanagers":
			fmt.Fprint(w, `{"taskmanagers":[{"id":"tm","slotsNumber":200,"freeSlots":200,"hardware":{"cpuCores":2}}]}`)
		case path == "/taskmanagers/tm/metrics":
			reads.Add(1)
			fmt.Fprint(w, `[{"id":"Status.JVM.CPU.Load","value":"0.5"}]`)
		case path == "/jobs/overview":
			fmt.Fprint(w, listOf("jobs", 20, `{"jid":"%d","state":"RUNNING","tasks":{"total":1}}`))
		case strings.HasSuffix(path, "/vertices/v"):
			counters := fmt.Sprintf(`"accumulated-busy-time":%d,"accumulated-idle-time":0,"accumulated-backpressured-time":0`, 20_000*polls.Load())
			fmt.Fprint(w, `{"subtasks":[{"status":"RUNNING","taskmanager-id":"tm","duration":60000,"metrics":{`+counters+`}}]}`)
		default:
			fmt.Fprint(w, `{"vertices":[{"id":"v"}],"plan":{"nodes":[{"id":"v","inputs":[{"id":"source"}]}]}}`)
		}
	}))
	defer server.Close()
	session, share := sourceAt(t, "session", server.URL), new(source.Quota).NewShare("")
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		polls.Add(1)
		reads.Store(0)
		report, err := session.PollCluster(t.Context(), share)
		require.NoError(c, err)
		assert.LessOrEqual(t, reads.Load(), int32(1))
		require.Len(c, report.Flink.Figures, 20)
		for _, figures := range report.Flink.Figures {
			require.Equal(c, map[string]scoring.Cores{"tm": 1}, figures.JVMCPU)
		}
	}, 20*time.Second, time.Second)
}
