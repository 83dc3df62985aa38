package lab

import "github.com/oauth2-proxy/mockoidc"

// Provider is an OpenID Connect provider that signs in whoever is next in its queue.
type Provider struct{ server *mockoidc.MockOIDC }

// The groups that have a role.
const (
	AdminGroup  = "platform"
	ViewerGroup = "developers"
)

// StartProvider starts one on loopback.
func (l *Lab) StartProvider() (Provider, error) {
	server, err := mockoidc.Run()
	if err == nil {
		l.OnClose(func() { _ = server.Server.Close() })
	}
	return Provider{server}, err
}

// Flags let people sign in to the service with it.
func (p Provider) Flags() []string {
	return []string{
		"--oidc-issuer", p.server.Issuer(), "--oidc-client-id", p.server.ClientID, "--oidc-client-secret", p.server.ClientSecret,
		"--oidc-scope", "email,groups", "--oidc-admin-group", AdminGroup, "--oidc-viewer-group", ViewerGroup,
	}
}

// Expect queues a person.
func (p Provider) Expect(email, group string) {
	p.server.QueueUser(&mockoidc.MockUser{Subject: email, Email: email, EmailVerified: true, Groups: []string{group}})
}
