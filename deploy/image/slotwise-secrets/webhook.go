package main

import (
	"context"
	"errors"
	"time"

	"github.com/open-policy-agent/cert-controller/pkg/rotator"
	admission "k8s.io/api/admissionregistration/v1"
	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

const (
	// pathKey has the part of the webhook's path that only the apiserver knows, as any pod can reach its port.
	pathKey      = "path-secret"
	authorityKey = "ca.crt"
	renewAhead   = 90 * 24 * time.Hour
)

// register tells the apiserver the paths and the authority, all of which the chart leaves out.
func (k *keeper) register(ctx context.Context, secret values) error {
	aim := func(target *admission.WebhookClientConfig, route string) {
		target.CABundle = secret[authorityKey]
		target.Service.Path = new(route + "/" + string(secret[pathKey]))
	}
	var forPods admission.MutatingWebhookConfiguration
	podsErr := k.change(ctx, &forPods, func() {
		for i := range forPods.Webhooks {
			aim(&forPods.Webhooks[i].ClientConfig, "/admission/pods")
		}
	})
	var forEvictions admission.ValidatingWebhookConfiguration
	evictionsErr := k.change(ctx, &forEvictions, func() {
		for i := range forEvictions.Webhooks {
			aim(&forEvictions.Webhooks[i].ClientConfig, "/admission/evictions")
		}
	})
	return errors.Join(podsErr, evictionsErr)
}

// change reads a configuration, and writes it back if edit has changed it.
func (k *keeper) change(ctx context.Context, configuration client.Object, edit func()) error {
	if err := k.client.Get(ctx, client.ObjectKey{Name: k.webhook.configuration}, configuration); err != nil {
		return err
	}
	before := configuration.DeepCopyObject()
	if edit(); equality.Semantic.DeepEqual(before, configuration) {
		return nil
	}
	return k.client.Update(ctx, configuration)
}

// renewCertificate makes the certificate, and renews it under the same authority until the context ends.
func (k *keeper) renewCertificate(ctx context.Context, config *rest.Config) error {
	if wait.PollUntilContextCancel(ctx, checkInterval, true, k.needsRotator) != nil {
		return nil //nolint:nilerr // The context has ended.
	}
	controllers, err := manager.New(config, manager.Options{Metrics: metrics.Options{BindAddress: "0"}})
	if err != nil {
		return err
	}
	err = rotator.AddRotator(controllers, &rotator.CertRotator{
		SecretKey:         k.webhookSecret(),
		CertDir:           k.webhook.dir,
		CAName:            "slotwise-webhook",
		CAOrganization:    "Slotwise",
		DNSName:           k.webhook.host,
		LookaheadInterval: renewAhead,
		IsReady:           make(chan struct{}),
	})
	if err != nil {
		return err
	}
	return controllers.Start(ctx)
}

func (k *keeper) webhookSecret() client.ObjectKey {
	return client.ObjectKey{Namespace: k.namespace, Name: k.webhook.secret}
}

// needsRotator is false while a good certificate has an authority whose key we lack. The rotator would replace that
// authority, which running hooks trust.
func (k *keeper) needsRotator(ctx context.Context) (bool, error) {
	var secret core.Secret
	if k.webhook.secret == "" || k.client.Get(ctx, k.webhookSecret(), &secret) != nil {
		return false, nil //nolint:nilerr // keep makes the Secret, and logs why it can't.
	}
	held := secret.Data
	isGood, _ := rotator.ValidCert(held[authorityKey], held[core.TLSCertKey], held[core.TLSPrivateKeyKey], k.webhook.host, nil, time.Now().Add(renewAhead))
	return !isGood || len(held["ca.key"]) > 0, nil
}
