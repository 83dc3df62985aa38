package lab

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"k8s.io/client-go/util/cert"
)

// Credentials are a service's certificate and tokens, with the files that its hook needs.
type Credentials struct {
	Admin, Viewer, Hook string
	lab                 *Lab
	identity            identity
}

// NewCredentials replaces any earlier ones in their files. The hook's token is for the lab's cluster alone.
func (l *Lab) NewCredentials() (c Credentials, err error) {
	c = Credentials{Admin: rand.Text(), Viewer: rand.Text(), Hook: rand.Text(), lab: l}
	c.identity, err = l.newIdentity("slotwise")
	tokens := fmt.Sprintf("%s,admin,,admin\n%s,viewer,,viewer\n%s,hook,,hook:%s\n", c.Admin, c.Viewer, c.Hook, Cluster)
	return c, errors.Join(err,
		os.WriteFile(c.path("auth.csv"), []byte(tokens), 0o600),
		os.WriteFile(c.path("hook-token"), []byte(c.Hook+"\n"), 0o600))
}

func (c Credentials) path(name string) string { return filepath.Join(c.lab.Dir, name) }

// StartSecureService is StartService with TLS and tokens.
func (c Credentials) StartSecureService(ctx context.Context, flags ...[]string) (*Service, error) {
	security := []string{"--auth-file", c.path("auth.csv"), "--tls-cert-file", c.identity.certFile, "--tls-key-file", c.identity.keyFile}
	s := c.lab.newService("https", append(flags, security))
	if err := s.Use(c); err != nil {
		return nil, err
	}
	return s, s.Start(ctx)
}

// Use makes the lab's own calls those of the admin, and trusts no other certificate.
func (s *Service) Use(c Credentials) error {
	authorities, err := cert.NewPoolFromBytes(c.identity.pem)
	s.rest = newRESTClient(s.URL).SetTLSClientConfig(&tls.Config{RootCAs: authorities}).SetAuthToken(c.Admin)
	return err
}

// HookConfig adds to [Service.HookConfig].
func (c Credentials) HookConfig() Config {
	return Config{"slotwise.token-file": c.path("hook-token"), "slotwise.ca-file": c.identity.certFile}
}

// CAFile is for the clients of the service.
func (c Credentials) CAFile() string { return c.identity.certFile }
