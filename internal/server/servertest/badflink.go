package servertest

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"slotwise/flinkapi"
	"slotwise/internal/fleet"
	polling "slotwise/internal/source"
	"slotwise/internal/source/flink"
)

// FlinkReplies are the items of a JobManager's two lists, or an error that it gives in their place.
type FlinkReplies struct{ TaskManagers, Jobs, Failure string }

// PollOverHTTP has the real source poll a cluster that gives these replies.
func (r *Rig) PollOverHTTP(cluster string, replies FlinkReplies) {
	jobManager := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if replies.Failure != "" {
			w.WriteHeader(http.StatusInternalServerError)
		}
		fmt.Fprint(w, cmp.Or(replies.Failure, `{"taskmanagers":[`+replies.TaskManagers+`],"jobs":[`+replies.Jobs+`]}`))
	}))
	defer jobManager.Close()
	client, err := flinkapi.New(jobManager.URL, flinkapi.Options{})
	require.NoError(r.T, err)
	polled := flink.New(cluster, client)
	report, err := polled.PollCluster(r.T.Context(), new(polling.Quota).NewShare(""))
	r.Builder.Remove(polled.ID)
	r.Builder.Add(polled.ID, fleet.Report{})
	r.Builder.Record(fleet.Poll{Source: polled.ID, Began: r.Now, Ended: r.Now, Report: report, Err: err})
}

// RequireSmallViews asks for the views that cover all clusters, and for the cluster "bad".
func (r *Rig) RequireSmallViews(t *testing.T) {
	for _, path := range []string{"clusters", "clusters/bad", "snapshot", "nodes", "sources", "checks"} {
		reply := r.Call(http.MethodGet, "/api/v1/"+path, nil)
		require.Less(t, reply.Body.Len(), 20_000, path)
		require.Equal(t, http.StatusOK, reply.Code, "%s: %s", path, reply.Body)
	}
}
