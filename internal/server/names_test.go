package server_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"slotwise/internal/fleet"
	"slotwise/internal/protocol"
	"slotwise/internal/server/servertest"
	"slotwise/internal/settings"
)

// namedRig has clusters that --flink names, and three that an earlier release stored.
func namedRig(t *testing.T) *teams {
	r := withTeams(servertest.PaperRig(t))
	r.Builder.Names.Fix("etl", protocol.ClusterRef{Namespace: "live", ClusterID: "etl"})
	r.Builder.Names.Fix("etl.test", protocol.ClusterRef{Namespace: "test", ClusterID: "etl"})
	r.Builder.Names.Fix("a", protocol.ClusterRef{Namespace: "live", ClusterID: "renamed"})
	r.Builder.Names.Fix("prod", protocol.ClusterRef{})
	r.Builder.Names.Fix("orders.tenant", protocol.ClusterRef{})
	return r
}

func TestNoCallerChoosesTheNameOfItsCluster(t *testing.T) {
	r := namedRig(t)
	byHand := servertest.JobManagerOf("shop/session", "s1")
	byHand.IPs[0] = fleet.ParseIP("127.0.0.9")
	r.run(byHand)
	for _, cluster := range strings.Fields("live/etl live/renamed shop/new tenant/prod tenant/etl tenant/orders") {
		r.run(servertest.JobManagerOf(cluster, "s1"))
	}
	for name, test := range map[string]struct{ token, named, home, wanted string }{
		"a pod with the id of a configured cluster": {in("tenant/prod"), "prod", "tenant/prod", "prod.tenant"},
		"one whose whole name is configured":        {in("tenant/orders"), "orders", "tenant/orders", "orders.tenant_"},
		"one with the id of a stored cluster":       {in("tenant/etl"), "etl", "tenant/etl", "etl.tenant"},
		"one that says it is elsewhere":             {in("tenant/etl"), "etl", "live/etl", "etl.tenant"},
		"one whose user has named it":               {in("tenant/etl"), "a", "tenant/etl", "etl.tenant"},
		"a pod that does not exist":                 {in("tenant/other"), "prod", "tenant/prod", "403"},
		"the pod of a stored cluster":               {in("live/etl"), "etl", "live/etl", "etl"},
		"the pod of a renamed one":                  {in("live/renamed"), "a", "live/renamed", "a"},

		"the fleet's token, outside Kubernetes": {as("hook"), "outside", "", "outside"},
		"for a configured cluster":              {as("hook"), "prod", "shop/prod", "prod"},
		"for a new one":                         {as("hook"), "new", "shop/new", "new.shop"},
		"for a new one that its user has named": {as("hook"), "chosen", "shop/new", "new.shop"},
		"for one on a Kubernetes unknown to us": {as("hook"), "chosen", "far/away", "chosen"},
		"for the namesake of a stored one":      {as("hook"), "etl", "shop/etl", "etl.shop"},

		"the token of a qualified cluster":   {as("hook:etl.test"), "etl", "test/etl", "etl.test"},
		"one that points to another cluster": {as("hook:a"), "a", "live/etl", "a"},
		"one that calls as another":          {as("hook:a"), "etl", "live/etl", "403"},
	} {
		require.Equal(t, test.wanted, r.nameAt(test.named, test.home, test.token), name)
	}
	require.Equal(t, "session.shop", r.nameAt("session", "", as("hook"), "From: 127.0.0.9"), "a hook that was set up by hand")
}

func TestAServiceWithTheIdOfAnotherClusterIsOneOfItsOwn(t *testing.T) {
	r := withTeams(servertest.PaperRig(t))
	r.run(servertest.JobManagerOf("tenant/prod", "s1"))
	require.Equal(t, "prod", r.nameAt("prod", "", as("hook:prod")))
	r.Discover("prod.tenant", &fleet.FlinkReport{})
	require.Equal(t, "prod.tenant", r.nameAt("prod", "tenant/prod", in("tenant/prod")))
	require.Equal(t, "prod", r.nameAt("prod", "", as("hook:prod")))
	require.Equal(t, []string{"prod", "prod.tenant"}, r.ClusterNames())

	r.Builder.Remove(servertest.Source(fleet.Flink, "prod.tenant"))
	r.ListPods()
	require.Equal(t, []string{"prod"}, r.ClusterNames())
	require.True(t, r.Cluster("prod").Hook.Alive)
}

func TestTwoClustersThatShareTheLabelAppHaveTwoNames(t *testing.T) {
	for _, isTyped := range []bool{false, true} {
		r := withTeams(servertest.PaperRig(t))
		for pod, workload := range map[string]string{"orders-1": "orders", "orders-2": "orders", "billing-1": "billing"} {
			r.run(servertest.PodOf("shop/"+pod, "s1", &fleet.FlinkPod{IsJobManager: true, App: "flink", Workload: workload, IsTyped: isTyped}))
		}
		for pod, wanted := range map[string]string{"orders-1": "orders.shop", "orders-2": "orders.shop", "billing-1": "billing.shop"} {
			require.Equal(t, wanted, r.nameAt("flink", "shop/flink", in("shop/"+pod)))
		}
		require.Equal(t, []string{"billing.shop", "orders.shop"}, r.ClusterNames())
	}
}

func TestPeopleMayGiveAClustersIdWithOrWithoutItsNamespace(t *testing.T) {
	r := namedRig(t)
	for _, cluster := range strings.Fields("etl a new.shop twice.shop twice.bank prod.tenant") {
		r.Discover(cluster, &fleet.FlinkReport{})
	}
	r.PollFlink("prod", nil)
	for given, wanted := range map[string]string{
		"new": "new.shop", "new.shop": "new.shop", "etl": "etl", "etl.live": "etl", "renamed": "a", "renamed.live": "a", "prod": "prod",
	} {
		require.Equal(t, wanted, r.Cluster(given).Name, given)
	}
	reply := r.Call(http.MethodPatch, "/api/v1/clusters/twice/settings", `{"mode":"off"}`)
	require.Equal(t, http.StatusConflict, reply.Code)
	require.Contains(t, reply.Body.String(), "twice.bank, twice.shop")

	r.Order("new.shop", 1)
	require.Len(t, r.Decisions("?cluster=new"), 1)
	require.Contains(t, r.Call(http.MethodGet, "/cluster?name=new", nil).Body.String(), "new.shop")

	r.Set("/clusters/new", `{"delta":0.5}`)
	r.Builder.Remove(servertest.Source(fleet.Flink, "new.shop"))
	r.Set("/clusters/new", `{"mode":"shadow"}`)
	require.Equal(t, settings.Shadow, servertest.Get[settings.Settings](r.Rig, "/api/v1/clusters/new.shop/settings").Mode, "it was being deployed anew")
}
