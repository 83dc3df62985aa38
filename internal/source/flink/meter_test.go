package flink

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"slotwise/flinkapi"
	"slotwise/internal/fleet"
)

// largeJob serves two vertices of 5,000 subtasks, on 2,500 TaskManagers with the probe. Subtask 4321 is the busiest.
type largeJob struct {
	millis, calls int
}

func (j *largeJob) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	j.calls++
	var items []string
	switch {
	case r.URL.Path == "/jobs/j":
		fmt.Fprint(w, `{"vertices":[{"id":"a"},{"id":"b"}]}`)
	case strings.HasSuffix(r.URL.Path, "/metrics"):
		for id := range strings.SplitSeq(r.URL.Query().Get("get"), ",") {
			items = append(items, fmt.Sprintf(`{"id":%q,"value":"500"}`, id))
		}
		fmt.Fprintf(w, "[%s]", strings.Join(items, ","))
	default:
		const subtask = `{"subtask":%d,"status":"RUNNING","taskmanager-id":"tm-%d",` +
			`"metrics":{"accumulated-busy-time":%d,"accumulated-idle-time":%d}}`
		for i := range 5000 {
			busy := j.millis / 2
			if i == 4321 {
				busy = j.millis
			}
			items = append(items, fmt.Sprintf(subtask, i, i/2, busy, j.millis-busy))
		}
		fmt.Fprintf(w, `{"subtasks":[%s]}`, strings.Join(items, ","))
	}
}

func TestAJobOf10000SubtasksTakesFewCallsAndMaySpanPolls(t *testing.T) {
	flink := &largeJob{}
	server := httptest.NewServer(flink)
	defer server.Close()
	client, err := flinkapi.New(server.URL, flinkapi.Options{})
	require.NoError(t, err)
	report := &fleet.FlinkReport{Jobs: []flinkapi.Job{{ID: "j", State: "RUNNING", Tasks: flinkapi.TaskCounts{Total: 10_000}}}}
	for i := range 2500 {
		report.TaskManagers = append(report.TaskManagers, flinkapi.TaskManager{ID: fmt.Sprint("tm-", i)})
	}
	var meter jobMeter
	var figures fleet.JobFigures
	for _, millis := range []int{10_000, 20_000} {
		*flink = largeJob{millis: millis}
		// The first poll has no time left, and the next ones have time for one step each.
		last := figures.At
		for isFirst := true; figures.At.Equal(last); isFirst = false {
			figures = meter.refresh(t.Context(), client, report, timeFor(!isFirst))["j"]
		}
		meter.jobs["j"].triedAt = time.Time{}
	}
	require.Less(t, flink.calls, 80)
	require.Len(t, figures.Vertices[1].Subtasks, 5000)
	require.Equal(t, &fleet.ThreadTime{OnCPU: 0.5, Waiting: 0.5}, figures.Vertices[1].Subtasks[4321].Thread)
}

func timeFor(oneStep bool) (hasTime func() bool) {
	return func() bool {
		had := oneStep
		oneStep = false
		return had
	}
}

func TestAJobIsNotMeasuredAgainUntilFlinkHasFetchedAgain(t *testing.T) {
	var calls, millis int
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		calls++
		fmt.Fprintf(w, `{"vertices":[{"id":"a","metrics":{"accumulated-idle-time":%d}}],"subtasks":[]}`, millis)
	}))
	defer server.Close()
	client, err := flinkapi.New(server.URL, flinkapi.Options{})
	require.NoError(t, err)
	var meter jobMeter
	var callsByPoll []int
	for _, millis = range []int{10_000, 10_000, 20_000} {
		calls = 0
		meter.refresh(t.Context(), client, &fleet.FlinkReport{Jobs: []flinkapi.Job{{ID: "j", State: "RUNNING"}}}, func() bool { return true })
		meter.jobs["j"].triedAt = time.Time{}
		callsByPoll = append(callsByPoll, calls)
	}
	require.Equal(t, []int{2, 1, 2}, callsByPoll)
}
