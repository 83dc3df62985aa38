package server_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/stretchr/testify/require"

	"slotwise/internal/fleet"
	"slotwise/internal/protocol"
	"slotwise/internal/server"
	"slotwise/internal/server/access"
	"slotwise/internal/server/servertest"
)

// reviewer takes the token "in-NAMESPACE/POD" for one of a service account, and one that it has signed for that of shop/etl.
type reviewer struct {
	key     *ecdsa.PrivateKey
	signed  string
	reviews atomic.Int32
	failure atomic.Pointer[error]
}

func newReviewer(t *testing.T) *reviewer {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	return &reviewer{key: key, signed: signedFor(t, "shop", key)}
}

func signedFor(t *testing.T, namespace string, key *ecdsa.PrivateKey) string {
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: jose.JSONWebKey{Key: key, KeyID: "only"}}, nil)
	require.NoError(t, err)
	token, err := jwt.Signed(signer).Claims(map[string]any{"kubernetes.io": map[string]any{"namespace": namespace}}).Serialize()
	require.NoError(t, err)
	return token
}

func (r *reviewer) Review(_ context.Context, token string) (user, pod string, _ error) {
	defer r.reviews.Add(1)
	if failure := r.failure.Load(); failure != nil {
		return "", "", *failure
	}
	if token == r.signed {
		token = "in-shop/etl"
	}
	account, pod, _ := strings.Cut(token, "/")
	return strings.Replace(account, "in-", "system:serviceaccount:", 1) + ":flink", pod, nil
}

func (r *reviewer) SigningKeys(context.Context) ([]byte, error) {
	return json.Marshal(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: &r.key.PublicKey, KeyID: "only"}}})
}

func in(pod string) string { return "Authorization: Bearer in-" + pod }

const pathSecret = "knownonlytotheapiserver"

// teams reach a rig as pods reach the chart's service. The rig's own calls stay those of an admin.
type teams struct {
	*servertest.Rig
	api      server.Server
	webhook  http.Handler
	reviewer *reviewer
	accounts *access.Accounts
	// age is how far the tokens' clock is ahead.
	age  atomic.Int64
	pods []*fleet.Pod
}

func withTeams(r *servertest.Rig) *teams {
	all := &teams{Rig: r, reviewer: newReviewer(r.T)}
	began := r.Now
	all.accounts = access.NewAccounts(all.reviewer, func() time.Time { return began.Add(time.Duration(all.age.Load())) })
	all.api = r.Serve(server.Access{Tokens: tokensOfAllRoles(r.T), Accounts: all.accounts})
	all.webhook = all.api.WebhookPort(server.Proof{Secret: pathSecret})
	return all
}

func (r *teams) run(pods ...*fleet.Pod) {
	r.pods = append(r.pods, pods...)
	r.ListPods(r.pods...)
}

// post calls one of the hook's routes, as in "prod/orderings".
func (r *teams) post(route string, body any, headers ...string) *httptest.ResponseRecorder {
	return r.CallAt(r.api, http.MethodPost, "/api/v1/clusters/"+route, body, headers...)
}

// checkInFrom says that the hook runs in "namespace/id", and that its user named it unless it goes by that id.
func checkInFrom(home, named string) protocol.CheckIn {
	checkIn := protocol.CheckIn{Instance: "jm"}
	if namespace, id, hasHome := strings.Cut(home, "/"); hasHome {
		checkIn.Ref, checkIn.NamedByUser = &protocol.ClusterRef{Namespace: namespace, ClusterID: id}, named != id
	}
	return checkIn
}

// nameAt is the cluster that a check-in counts for, or else the status of its refusal.
func (r *teams) nameAt(named, home string, headers ...string) string {
	reply := r.post(named+"/check-ins", checkInFrom(home, named), headers...)
	if reply.Code != http.StatusOK {
		return strconv.Itoa(reply.Code)
	}
	return servertest.Decode[protocol.CheckInReply](r.Rig, reply).Cluster
}
