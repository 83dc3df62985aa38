package server_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"slotwise/internal/fleet"
	"slotwise/internal/server"
	"slotwise/internal/server/servertest"
)

func shopRig(t *testing.T) *teams {
	r := withTeams(servertest.PaperRig(t))
	r.run(servertest.JobManagerOf("shop/etl", "s1"), servertest.JobManagerOf("bank/etl", "s1"))
	return r
}

func (r *teams) orderAs(pod, cluster string) int {
	return r.post(cluster+"/orderings", r.Request(1), in(pod)).Code
}

func TestAServiceAccountSpeaksOnlyForTheClusterOfItsPod(t *testing.T) {
	r := shopRig(t)
	r.run(servertest.JobManagerOf("shop/other", "s1"), servertest.PodOf("shop/web", "s1", nil), servertest.PodOf("shop/worker", "s1", &fleet.FlinkPod{App: "etl"}))

	require.Equal(t, http.StatusOK, r.orderAs("shop/etl", "etl.shop"))
	require.Equal(t, http.StatusOK, r.orderAs("bank/etl", "etl"), "a hook goes by its id at first")
	require.Equal(t, "etl.bank", r.Decisions("")[0].Cluster)
	for _, pod := range []string{"bank/etl", "shop/other", "shop/web", "shop/worker", "shop/gone", "shop/"} {
		require.Equal(t, http.StatusForbidden, r.orderAs(pod, "etl.shop"), pod)
	}
	require.Equal(t, http.StatusUnauthorized, r.CallAt(r.api, http.MethodGet, "/api/v1/nodes", nil, in("shop/etl")).Code)
	require.Equal(t, http.StatusUnauthorized, r.CallAt(r.api, http.MethodGet, "/api/v1/caller", nil, "Authorization: Bearer a-person").Code)
}

func TestAReviewedTokenOutlastsTheApiserverButNotItsRevocation(t *testing.T) {
	r := shopRig(t)
	require.Equal(t, http.StatusOK, r.orderAs("shop/etl", "etl"))
	require.Equal(t, http.StatusOK, r.orderAs("shop/etl", "etl"))
	require.EqualValues(t, 1, r.reviewer.reviews.Load())

	r.reviewer.failure.Store(new(errors.New("the apiserver is down")))
	r.age.Store(int64(10 * time.Minute))
	require.Equal(t, http.StatusOK, r.orderAs("shop/etl", "etl"))
	require.Equal(t, http.StatusServiceUnavailable, r.orderAs("bank/etl", "etl"))

	r.reviewer.failure.Store(new(error))
	require.Eventually(t, func() bool { return r.orderAs("shop/etl", "etl") == http.StatusUnauthorized }, time.Minute, 10*time.Millisecond)
}

func TestAFloodOfUnknownTokensHoldsUpOnlyItsSender(t *testing.T) {
	r := shopRig(t)
	go func() { assert.NoError(t, r.accounts.Run(t.Context())) }()
	ownKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	forged := func() string { return r.nameAt("etl", "", "Authorization: Bearer "+signedFor(t, "shop", ownKey)) }
	for range 1000 {
		require.Equal(t, "401", forged())
	}
	require.Equal(t, "503", forged())

	require.Equal(t, "etl.bank", r.nameAt("etl", "", in("bank/etl"), "From: 127.0.0.2"))
	// Behind a mesh all callers have one address, and only the signature tells.
	isServed := func() bool { return r.nameAt("etl", "", "Authorization: Bearer "+r.reviewer.signed) == "etl.shop" }
	require.Eventually(t, isServed, time.Minute, 10*time.Millisecond)
}

func TestTheWebhooksPortServesHooksThatHaveATokenAndNothingElse(t *testing.T) {
	r := shopRig(t)
	const orderings = "/api/v1/clusters/etl/orderings"
	require.Equal(t, http.StatusOK, r.CallAt(r.webhook, http.MethodPost, orderings, r.Request(1), in("shop/etl")).Code)
	require.Equal(t, http.StatusUnauthorized, r.CallAt(r.webhook, http.MethodPost, orderings, r.Request(1)).Code)
	require.Equal(t, http.StatusNotFound, r.CallAt(r.webhook, http.MethodGet, "/api/v1/nodes", nil, as("admin")).Code)
	withoutTokens := r.Serve(server.Access{}).WebhookPort(server.Proof{})
	require.Equal(t, http.StatusNotFound, r.CallAt(withoutTokens, http.MethodPost, orderings, r.Request(1)).Code)
}
