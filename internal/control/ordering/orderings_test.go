package ordering_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"slotwise/internal/protocol"
	"slotwise/internal/record"
	"slotwise/internal/server/servertest"
	"slotwise/internal/status"
	"slotwise/internal/status/snapshotfile"
	"slotwise/slots"
)

func TestRepeatsReadsAndShadowDecisionsLeaveTheSequenceAlone(t *testing.T) {
	r := servertest.PaperRig(t)
	request := r.Request(3)
	request.RequestID = "first"
	first := r.Ask("prod", request)
	require.Equal(t, []string{"s1", "s3", "s1"}, first.Jobs[0].Order)
	require.Equal(t, first, r.Ask("prod", request))

	for range 2 {
		require.Equal(t, []string{"s2", "s1", "s3"}, servertest.Get[status.Preview](r, "/api/v1/clusters/prod/preview?slots=3").Order)
	}
	require.Zero(t, servertest.Get[status.Preview](r, "/api/v1/clusters/prod/preview?slots=3&delta=0").Delta)
	require.Len(t, r.Decisions(""), 1)

	r.Set("", `{"mode":"shadow"}`)
	require.Equal(t, "s1 s3", r.Order("prod", 2), "shadow mode has a credit of its own")
	require.Equal(t, "s1 s2", r.Order("prod", 2))
	require.Equal(t, "the mode is shadow", r.Decisions("")[0].Reason)
	r.Set("", `{"mode":"off"}`)
	require.Empty(t, r.Order("prod", 2))
	require.False(t, r.Decisions("")[0].Apply)

	r.Set("", `{"mode":"apply"}`)
	require.Equal(t, "s2 s1 s3", r.Order("prod", 3))
}

func TestFieldCase10MinResourcesKeepsFlinksPlacementUnlessOverridden(t *testing.T) {
	r := servertest.PaperRig(t)
	request := r.Request(2)
	request.LoadBalanceMode = "MIN_RESOURCES"
	require.False(t, r.Ask("prod", request).Apply)
	require.Contains(t, servertest.Get[status.ClusterStatus](r, "/api/v1/clusters/prod").Reason, "MIN_RESOURCES")

	r.Set("/clusters/prod", `{"overrideMinResources":true}`)
	answer := r.Ask("prod", request)
	require.True(t, answer.Apply)
	require.Equal(t, []string{"s1", "s3"}, answer.Jobs[0].Order)
}

func TestAnUnmappedTaskManagerIsShownAndNotTakenForIdle(t *testing.T) {
	r := servertest.NewRig(t, "known")
	r.Read(2)
	request := r.Request(3)
	request.TaskManagers = append(request.TaskManagers, protocol.TaskManager{ID: "stray", Host: "10.9.9.9", Slots: 4, FreeSlots: 4})
	require.Equal(t, []string{"known", "known", "stray"}, r.Ask("prod", request).Jobs[0].Order)
	require.Equal(t, []string{"stray"}, servertest.Get[status.ClusterStatus](r, "/api/v1/clusters/prod").Unmapped)
}

func TestADecisionKeepsItsInputsReasonsAndOutcome(t *testing.T) {
	r := servertest.PaperRig(t)
	const name = "'; DROP TABLE decisions; -- \x00"
	answer := servertest.Decode[protocol.Answer](r, r.Call(http.MethodPost, "/api/v1/clusters/prod/orderings", map[string]any{
		"requestId": "r1", "fromANewerHook": true, "taskManagers": r.Request(0).TaskManagers,
		"jobs": []map[string]any{{"id": "job", "slots": 1, "name": name, "fromANewerHook": true}},
	}))
	outcome := protocol.Outcome{RequestID: "r1", Applied: true}
	require.Equal(t, http.StatusNoContent, r.Call(http.MethodPost, "/api/v1/clusters/prod/outcomes", outcome).Code)

	stored := servertest.Get[record.Decision](r, "/api/v1/decisions/"+answer.DecisionID)
	require.Equal(t, name, stored.Request.Jobs[0].Name)
	require.True(t, stored.Outcome.Applied)
	require.Contains(t, stored.Nodes[1].Reason, "passed over")
	replayed, err := slots.Plan(stored.Inputs)
	require.NoError(t, err)
	require.Equal(t, answer.Jobs, replayed.Jobs)
}

func TestDecisionsArePagedNewestFirst(t *testing.T) {
	r := servertest.PaperRig(t)
	for i := range 5 {
		request := r.Request(1)
		request.RequestID = fmt.Sprint(i)
		r.Ask([]string{"even", "odd"}[i%2], request)
	}
	seen := ""
	for cursor, more := 0, true; more; more = cursor != 0 {
		page := servertest.Get[struct {
			Decisions  []record.Summary
			NextCursor int
		}](r, fmt.Sprint("/api/v1/decisions?limit=2&cursor=", cursor))
		for _, d := range page.Decisions {
			seen += d.RequestID
		}
		cursor = page.NextCursor
	}
	require.Equal(t, "43210", seen)
	require.Len(t, r.Decisions("?cluster=odd"), 2)
}

func TestTheSnapshotKeepsClustersApart(t *testing.T) {
	r := servertest.PaperRig(t)
	r.PollFlink("a", nil, 0, 0)
	r.Wait(servertest.ReadingWindow)
	r.Read(0, 3, 2)
	r.Wait(time.Second)
	r.PollFlink("a", nil, 0, 0)
	r.Wait(time.Second)
	r.PollFlink("a", nil, 1, 0)
	r.Read(1, 3, 2)
	r.PollFlink("b", nil, 0)
	one := servertest.Get[snapshotfile.File](r, "/api/v1/snapshot?cluster=a")
	require.Equal(t, snapshotfile.Resources{"cpu": "3", "memory": "6Gi"}, one.Nodes[1].Usage)
	require.Equal(t, snapshotfile.TaskManager{ID: "s1", Node: "s1", Slots: "4", FreeSlots: "3", CPUUsage: "1"}, one.TaskManagers[0])
	require.Len(t, one.Nodes, 2)

	var ids []string
	for _, tm := range servertest.Get[snapshotfile.File](r, "/api/v1/snapshot").TaskManagers {
		ids = append(ids, tm.ID)
	}
	require.Equal(t, []string{"a/s1", "s2", "b/s1"}, ids)
}
