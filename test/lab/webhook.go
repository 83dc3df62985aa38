package lab

import (
	"context"
	"crypto/rand"
	"crypto/x509"
	"errors"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"slotwise/internal/source/kube"
)

// Webhook is where a service is to serve its admission webhook.
type Webhook struct {
	address  string
	identity identity
	// Both are empty if the service has no way to tell the apiserver from others.
	secret, secretFile string
}

// NewWebhook makes a certificate and picks a port.
func (l *Lab) NewWebhook() (Webhook, error) {
	identity, err := l.newIdentity("slotwise-webhook")
	return Webhook{address: FreeAddress(), identity: identity}, err
}

// NewWebhookWithSecret is one that can hold evictions.
func (l *Lab) NewWebhookWithSecret() (Webhook, error) {
	w, err := l.NewWebhook()
	w.secret, w.secretFile = strings.ToLower(rand.Text()), filepath.Join(l.Dir, "webhook-secret")
	return w, errors.Join(err, os.WriteFile(w.secretFile, []byte(w.secret), 0o600))
}

// Flags make the service serve the webhook.
func (w Webhook) Flags() []string {
	return []string{"--webhook-listen", w.address, "--webhook-cert-file", w.identity.certFile, "--webhook-key-file", w.identity.keyFile, "--webhook-secret-file", w.secretFile}
}

// Origin is the start of the webhooks' URLs.
func (w Webhook) Origin() string { return "https://" + w.address }

// URL is where the reviews of new pods go.
func (w Webhook) URL() string { return w.Origin() + path.Join("/admission/pods", w.secret) }

// EvictionsURL is where those of evictions go.
func (w Webhook) EvictionsURL() string {
	return w.Origin() + path.Join("/admission/evictions", w.secret)
}

// Authorities trust the webhook alone.
func (w Webhook) Authorities() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(w.identity.pem)
	return pool
}

const admissionAPI = "/apis/admissionregistration.k8s.io/v1/"

// RegisterWebhook applies deploy/webhook.yaml, with loopback URLs in place of its Service, and labels the lab's namespace.
func (k *Kubernetes) RegisterWebhook(ctx context.Context, webhook Webhook) error {
	manifest, err := os.ReadFile(k.lab.Path(filepath.Join("deploy", "webhook.yaml")))
	if err != nil {
		return err
	}
	register := func(resource, document, url string) error {
		var configuration struct {
			Metadata object   `json:"metadata"`
			Webhooks []object `json:"webhooks"`
		}
		if err := yaml.Unmarshal([]byte(document), &configuration); err != nil {
			return err
		}
		configuration.Webhooks[0]["clientConfig"] = object{"url": url, "caBundle": webhook.identity.pem}
		return k.Call(ctx, http.MethodPost, admissionAPI+resource+"?fieldValidation=Strict", configuration, nil)
	}
	forPods, forEvictions, _ := strings.Cut(string(manifest), "\n---\n")
	return errors.Join(k.Label(ctx, Namespace, "true"),
		register("mutatingwebhookconfigurations", forPods, webhook.URL()),
		register("validatingwebhookconfigurations", forEvictions, webhook.EvictionsURL()))
}

// Label sets the label by which a namespace consents to changes of its pods. Nil removes it.
func (k *Kubernetes) Label(ctx context.Context, namespace string, value any) error {
	patch := object{"metadata": object{"labels": object{kube.InjectLabel: value}}}
	return k.Call(ctx, http.MethodPatch, "/api/v1/namespaces/"+namespace, patch, nil)
}
