package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

const fieldOwner = "slotwise-secrets"

// keeper has an empty name for each Secret that is not needed.
type keeper struct {
	client                      client.Client
	namespace, tokens, postgres string
	webhook                     struct{ secret, configuration, host, dir string }
}

// values are those of a Secret.
type values map[string][]byte

// random returns the key's value, which it makes up if there is none.
func (v values) random(key string) string {
	if len(v[key]) == 0 {
		v[key] = []byte(strings.ToLower(rand.Text()))
	}
	return string(v[key])
}

// keep adds what is missing, and replaces no token or password.
func (k *keeper) keep(ctx context.Context) error {
	_, tokensErr := k.fill(ctx, k.tokens, fillTokens)
	_, postgresErr := k.fill(ctx, k.postgres, k.fillPostgres)
	webhook, webhookErr := k.fill(ctx, k.webhook.secret, func(v values) { v.random(pathKey) })
	if webhookErr == nil && len(webhook[authorityKey]) > 0 {
		webhookErr = k.register(ctx, webhook)
	}
	return errors.Join(tokensErr, postgresErr, webhookErr)
}

func (k *keeper) fill(ctx context.Context, name string, add func(values)) (values, error) {
	if name == "" {
		return nil, nil
	}
	secret := &core.Secret{ObjectMeta: meta.ObjectMeta{Namespace: k.namespace, Name: name}}
	_, err := controllerutil.CreateOrUpdate(ctx, k.client, secret, func() error {
		if secret.Data == nil {
			secret.Data = values{}
		}
		add(secret.Data)
		return nil
	})
	return secret.Data, err
}

func fillTokens(v values) {
	var file []byte
	for _, role := range []string{"admin", "viewer", "hook"} {
		file = fmt.Appendf(file, "%s,%s,,%[2]s\n", v.random(role), role)
	}
	v["auth.csv"] = file
}

func (k *keeper) fillPostgres(v values) {
	v["url"] = fmt.Appendf(nil, "postgres://slotwise:%s@%s:5432/slotwise", v.random("password"), k.postgres)
}
