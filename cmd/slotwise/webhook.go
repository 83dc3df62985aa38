package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/client-go/util/cert"

	"slotwise/internal/server"
)

type webhookOptions struct {
	listen, certFile, keyFile, clientCAFile, secretFile string
}

func (o *webhookOptions) define(flags *pflag.FlagSet) {
	flags.StringVar(&o.listen, "webhook-listen", "", "an `address` on which to serve the admission webhook over TLS")
	flags.StringVar(&o.certFile, "webhook-cert-file", "", "a PEM `file` with the webhook's certificate")
	flags.StringVar(&o.keyFile, "webhook-key-file", "", "a PEM `file` with that certificate's key")
	flags.StringVar(&o.clientCAFile, "webhook-client-ca-file", "",
		"a PEM `file` of authorities; reviews must then come with a certificate of theirs")
	flags.StringVar(&o.secretFile, "webhook-secret-file", "",
		"a `file` with a secret; only reviews with /SECRET after their route are then recorded, or hold an eviction")
}

func (o *webhookOptions) proof() (server.Proof, error) {
	proof := server.Proof{NeedsCertificate: o.clientCAFile != ""}
	if o.secretFile == "" {
		return proof, nil
	}
	secret, err := os.ReadFile(o.secretFile)
	if err != nil {
		return proof, fmt.Errorf("--webhook-secret-file: %w", err)
	}
	proof.Secret = strings.TrimSpace(string(secret))
	if !regexp.MustCompile(`^[a-z0-9]{16,}$`).MatchString(proof.Secret) {
		return proof, errors.New("--webhook-secret-file: must hold at least 16 lower-case letters and digits, and nothing else")
	}
	return proof, nil
}

// tlsConfig is nil if the webhook has no listener of its own.
func (o *webhookOptions) tlsConfig(ctx context.Context) (*tls.Config, error) {
	if o.listen == "" {
		if *o != (webhookOptions{}) {
			return nil, errors.New("--webhook-listen: is needed with the webhook's other flags")
		}
		return nil, nil
	}
	if _, _, err := net.SplitHostPort(o.listen); err != nil {
		return nil, fmt.Errorf("--webhook-listen: %w", err)
	}
	config, err := serverTLS(ctx, o.certFile, o.keyFile)
	if err != nil {
		return nil, fmt.Errorf("--webhook-cert-file and --webhook-key-file: %w", err)
	}
	if o.clientCAFile != "" {
		authorities, err := cert.NewPool(o.clientCAFile)
		if err != nil {
			return nil, fmt.Errorf("--webhook-client-ca-file: %w", err)
		}
		config.ClientCAs = authorities
		config.ClientAuth = tls.VerifyClientCertIfGiven // Hooks have none.
	}
	return config, nil
}
