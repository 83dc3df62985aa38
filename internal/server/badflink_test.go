package server_test

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"slotwise/flinkapi"
	"slotwise/internal/fleet"
	polling "slotwise/internal/source"
	"slotwise/internal/source/flink"
)

// flinkReplies are the items of a JobManager's two lists, or an error that it gives in their place.
type flinkReplies struct{ taskManagers, jobs, failure string }

// pollOverHTTP has the real source poll a cluster that gives these replies.
func (r *rig) pollOverHTTP(cluster string, replies flinkReplies) {
	jobManager := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if replies.failure != "" {
			w.WriteHeader(http.StatusInternalServerError)
		}
		fmt.Fprint(w, cmp.Or(replies.failure, `{"taskmanagers":[`+replies.taskManagers+`],"jobs":[`+replies.jobs+`]}`))
	}))
	defer jobManager.Close()
	client, err := flinkapi.New(jobManager.URL, flinkapi.Options{})
	require.NoError(r.t, err)
	polled := flink.New(cluster, client)
	report, err := polled.PollCluster(r.t.Context(), new(polling.Quota).NewShare(""))
	r.builder.Remove(polled.ID)
	r.builder.Add(polled.ID, fleet.Report{})
	r.builder.Record(fleet.Poll{Source: polled.ID, Began: r.now, Ended: r.now, Report: report, Err: err})
}

// requireSmallViews asks for the views that cover all clusters, and for the cluster "bad".
func (r *rig) requireSmallViews(t *testing.T) {
	for _, path := range []string{"clusters", "clusters/bad", "snapshot", "nodes", "sources", "checks"} {
		reply := r.call(http.MethodGet, "/api/v1/"+path, nil)
		require.Less(t, reply.Body.Len(), 20_000, path)
		require.Equal(t, http.StatusOK, reply.Code, "%s: %s", path, reply.Body)
	}
}

func TestABadReplyFromFlinkCostsOnlyItsCluster(t *testing.T) {
	r := paperRig(t)
	r.pollFlink("good", nil, 0, 0, 0)
	tm := func(id string, slots, free int) string {
		return fmt.Sprintf(`{"id":"%s","path":"pekko.tcp://flink@s1:6122/user","slotsNumber":%d,"freeSlots":%d}`, id, slots, free)
	}
	huge := strings.Repeat("x", 5<<20)
	for cause, replies := range map[string]flinkReplies{
		`the TaskManager "a" twice`:                    {taskManagers: tm("a", 4, 4) + "," + tm("a", 4, 4)},
		"a TaskManager with no id":                     {taskManagers: `{"slotsNumber":4}`},
		"an id of over 512 bytes":                      {taskManagers: tm(huge, 4, 4)},
		"a NUL character in its id":                    {taskManagers: tm(`\u0000`, 4, 4)},
		`"a" with -4 slots`:                            {taskManagers: tm("a", -4, 0)},
		`"a" with 2147483647 slots`:                    {taskManagers: tm("a", 1<<31-1, 0)},
		`"a" with -1 free slots`:                       {taskManagers: tm("a", 4, -1)},
		"a path that is not an address":                {taskManagers: `{"id":"a","path":"` + huge + `"}`},
		"10001 TaskManagers, which is over the limit":  {taskManagers: strings.Repeat("{},", 10_000) + "{}"},
		"not Flink's":                                  {taskManagers: `{"id":"a","slotsNumber":"` + huge + `"}`},
		`the job "j" twice`:                            {jobs: `{"jid":"j"},{"jid":"j"}`},
		"a job with no id":                             {jobs: "null"},
		`"j" with -1 subtasks`:                         {jobs: `{"jid":"j","tasks":{"total":-1}}`},
		`"j" with a state of 5242880 bytes`:            {jobs: `{"jid":"j","state":"` + huge + `"}`},
		"500 Internal Server Error. Out of memory xxx": {failure: `{"errors":["Out of memory ` + huge + `"]}`},
	} {
		t.Run(cause, func(t *testing.T) {
			r.pollOverHTTP("bad", replies)
			r.requireSmallViews(t)
			sources := get[struct{ Sources []fleet.SourceStatus }](r, "/api/v1/sources").Sources
			require.Contains(t, sources[len(sources)-1].Error, cause)
			require.False(t, r.cluster("bad").Polled)
			require.Len(t, r.cluster("good").TaskManagers, 3)
		})
	}
}

func TestAPolledJobNameOf15MBIsCutShort(t *testing.T) {
	r := paperRig(t)
	r.pollOverHTTP("bad", flinkReplies{jobs: `{"jid":"j","state":"RUNNING","name":"` + strings.Repeat("€", 5<<20) + `"}`})
	r.requireSmallViews(t)
	name := r.cluster("bad").Jobs[0].Name
	require.LessOrEqual(t, len(name), 4096)
	require.Regexp(t, "^€+…[0-9a-f]+$", name)
}
