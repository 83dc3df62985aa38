package access

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"
)

func TestAnAddressThatIsNotVerifiedIsMarkedAsSuch(t *testing.T) {
	p := Provider{GroupsClaim: "groups", AdminGroups: []string{"platform"}}
	const marked = "a@example.com (unverified, id subject)"
	for verified, wanted := range map[any]string{true: "a@example.com", "true": "a@example.com", false: marked, "false": marked} {
		person, err := p.personOf("subject", map[string]any{"email": "a@example.com", "email_verified": verified, "groups": "platform"})
		require.NoError(t, err)
		require.Equal(t, wanted, person.Name)
	}
}

func TestGroupsThatTheTokenLacksComeFromUserInfo(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(map[string]any{"sub": "subject", "groups": []string{"platform"}})
	}))
	defer server.Close()
	provider := (&oidc.ProviderConfig{UserInfoURL: server.URL}).NewProvider(t.Context())
	p := Provider{GroupsClaim: "groups"}
	addTo := func(subject string, claims map[string]any) error {
		return p.addGroups(t.Context(), provider, &oauth2.Token{AccessToken: "token"}, subject, claims)
	}
	claims := map[string]any{}
	require.NoError(t, addTo("subject", claims))
	require.Equal(t, []any{"platform"}, claims["groups"])
	require.ErrorContains(t, addTo("another", map[string]any{}), "another person")
	require.ErrorContains(t, addTo("subject", map[string]any{"_claim_names": map[string]any{"groups": "src1"}}), "more groups")
}
