package server_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"slotwise/internal/fleet"
	"slotwise/internal/protocol"
	"slotwise/internal/record"
	"slotwise/internal/server/servertest"
	"slotwise/internal/status/doctor"
	"slotwise/internal/store"
)

func TestAnExplanationHasThePapersStepsAndAVerdictOnFlinksPlacement(t *testing.T) {
	r := servertest.PaperRig(t)
	explained := func(cluster string, flinkOrder ...string) record.Explanation {
		request := r.Request(3)
		request.Jobs[0].FlinkOrder = flinkOrder
		return servertest.Get[record.Explanation](r, "/api/v1/decisions/"+r.Ask(cluster, request).DecisionID+"/explanation")
	}
	r.Set("", `{"mode":"shadow"}`)
	var steps []string
	for _, pick := range explained("a").Picks {
		steps = append(steps, fmt.Sprintf("%s %s %.0f %.0f %.0f", pick.Job, pick.Node, 6*pick.YBefore, 6*pick.YRaised, 6*pick.YAfter))
	}
	require.Equal(t, []string{"job s1 3 6 0", "job s3 4 6 0", "job s1 3 6 0"}, steps)
	require.Equal(t, "better", explained("b", "s2", "s2", "s2").Verdict)
	require.Equal(t, "same", explained("c", "s3", "s1", "s1").Verdict)
	require.Equal(t, "equal", explained("d", "s1", "s1", "s1").Verdict)
	r.Set("", `{"slotCpu":2,"guard":false}`)
	require.Equal(t, "worse", explained("a", "s1", "s1", "s3").Verdict)
	require.Equal(t, "unknown", explained("e", "gone", "s1", "s1").Verdict)
}

func TestAnOrderingThatTheHookDroppedIsNotCountedAsBetter(t *testing.T) {
	r := servertest.PaperRig(t)
	request := r.Request(3)
	request.RequestID, request.Jobs[0].FlinkOrder = "dropped", []string{"s2", "s2", "s2"}
	id := r.Ask("prod", request).DecisionID
	reply := r.Call(http.MethodPost, "/api/v1/clusters/prod/outcomes", protocol.Outcome{RequestID: request.RequestID, Reason: "late"})
	require.Less(t, reply.Code, http.StatusMultipleChoices, reply.Body)
	require.True(t, servertest.Get[record.Explanation](r, "/api/v1/decisions/"+id+"/explanation").WasDropped)
	require.Regexp(t, `Against Flink</dt><dd>.*not-applied`, r.Call(http.MethodGet, "/decision?id="+id, nil).Body.String())
	tally, err := r.Stages.Store.Tally(t.Context(), store.Filter{})
	require.NoError(t, err)
	require.Equal(t, record.Tally{All: 1, Equal: 1}, tally)
}

func TestChecksNameTheBrokenLinkAndItsFix(t *testing.T) {
	r := servertest.PaperRig(t)
	r.Builder.Record(fleet.Poll{Source: servertest.Source(fleet.MetricsServer, "nodes"), Ended: r.Now, Err: http.ErrHandlerTimeout})
	r.PollFlink("unhooked", nil, 0)
	stray := r.Request(1)
	stray.TaskManagers[0].Host = "10.9.9.9"
	r.Ask("prod", stray)
	var broken []string
	for _, check := range servertest.Get[doctor.Report](r, "/api/v1/checks").Checks {
		if check.Status != doctor.OK {
			require.NotEmpty(t, check.Fix)
			broken = append(broken, check.Link+" "+check.Cluster)
		}
	}
	require.Equal(t, []string{"Metrics-Server ", "Node mapping prod", "Hook unhooked"}, broken)
}

func TestPagesSayWhatToDoWithNoDataOrABadLink(t *testing.T) {
	r := servertest.NewRig(t)
	for path, wanted := range map[string]string{
		"/":                     "200 .*No job is known just now",
		"/overview":             "200 .*--kubeconfig",
		"/nodes":                "200 .*No node is known",
		"/tuning?sweep=1":       "200 .*Add the hook",
		"/decisions?job=%00%ff": "200 .*No decision matches",
		"/moves":                "200 .*a node is drained",
		"/node":                 "503 .*No node is known",
		"/cluster?name=%00":     "404 .*spelling",
		"/decision?id=7":        "404 ",
		"/tuning?delta=NaN":     "400 .*delta",
		"/tuning?policy=best":   "400 .*policy",
		"/moves?cluster=%ff":    "400 .*cluster",
	} {
		reply := r.Call(http.MethodGet, path, nil)
		require.Regexp(t, "(?s)^"+wanted, fmt.Sprint(reply.Code, " ", reply.Body), path)
	}
	r.Stages.Store.Close()
	require.Contains(t, r.Call(http.MethodGet, "/overview", nil).Body.String(), "--database-url")
	require.Equal(t, http.StatusServiceUnavailable, r.Call(http.MethodGet, "/decisions", nil).Code)
}
