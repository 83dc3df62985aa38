package server_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"

	"slotwise/internal/record"
	"slotwise/internal/server/servertest"
)

func TestAQuarantineHoldsForEveryClusterWithNoReadingsUntilItExpires(t *testing.T) {
	r := servertest.NewRig(t, "a", "b")
	r.DescribeNodes(func(*core.Node) {})
	r.Quarantine("a", false)
	require.Equal(t, "b b", r.Order("one", 2))
	require.Equal(t, "b b b b a", r.Order("other", 5), "a job still gets all of its slots")
	affinity := r.Admit(servertest.TaskManagerPod("tm", "1"), false).Spec.Affinity.NodeAffinity
	avoided := affinity.PreferredDuringSchedulingIgnoredDuringExecution[0].Preference.MatchExpressions
	wanted := []core.NodeSelectorRequirement{{Key: core.LabelHostname, Operator: core.NodeSelectorOpNotIn, Values: []string{"a"}}}
	require.Equal(t, wanted, avoided)
	require.Equal(t, "quarantined: bad disk", r.NodeStatuses()[0].Reason)

	r.Wait(time.Minute)
	require.False(t, r.Ask("one", r.Request(1)).Apply)
	require.Empty(t, servertest.Get[struct{ Quarantines []record.Quarantine }](r, "/api/v1/quarantines").Quarantines)
}

func TestAHostThatNoSourceKnowsCanBeQuarantined(t *testing.T) {
	r := servertest.NewRig(t)
	r.Nodes = []string{"10.0.0.1", "10.0.0.2"}
	r.Order("prod", 0)
	r.Quarantine("10.0.0.1", false)
	require.Equal(t, "10.0.0.2 10.0.0.2", r.Order("prod", 2))
	require.Equal(t, http.StatusNoContent, r.Call(http.MethodDelete, "/api/v1/nodes/10.0.0.1/quarantine", nil).Code)
	require.False(t, r.Ask("prod", r.Request(1)).Apply)
}

func TestAQuarantineNeedsAKnownNodeAReasonAndAnExpiry(t *testing.T) {
	r := servertest.NewRig(t, "a")
	require.Equal(t, http.StatusNotFound, r.Call(http.MethodPut, "/api/v1/nodes/typo/quarantine", `{"reason":"x","seconds":1}`).Code)
	for body, field := range map[string]string{
		`{"reason":" ","seconds":1}`:  "reason",
		`{"reason":"x"}`:              "seconds",
		`{"reason":"x","seconds":-1}`: "seconds",
	} {
		reply := r.Call(http.MethodPut, "/api/v1/nodes/a/quarantine", body)
		require.Equal(t, http.StatusUnprocessableEntity, reply.Code)
		require.Contains(t, reply.Body.String(), field)
	}
}
