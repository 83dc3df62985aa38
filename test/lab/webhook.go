package lab

import (
	"context"
	"crypto/x509"
	"errors"
	"net/http"
	"os"
	"path/filepath"

	"go.yaml.in/yaml/v3"

	"slotwise/internal/source/kube"
)

// Webhook is where a service is to serve its admission webhook.
type Webhook struct {
	address  string
	identity identity
}

// NewWebhook makes a certificate and picks a port.
func (l *Lab) NewWebhook() (Webhook, error) {
	identity, err := l.newIdentity("slotwise-webhook")
	return Webhook{FreeAddress(), identity}, err
}

// Flags make the service serve the webhook.
func (w Webhook) Flags() []string {
	return []string{"--webhook-listen", w.address, "--webhook-cert-file", w.identity.certFile, "--webhook-key-file", w.identity.keyFile}
}

// URL is where reviews go.
func (w Webhook) URL() string { return "https://" + w.address + "/admission/pods" }

// Authorities trust the webhook alone.
func (w Webhook) Authorities() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(w.identity.pem)
	return pool
}

const webhooksPath = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"

// RegisterWebhook applies deploy/webhook.yaml, with a loopback URL in place of its Service, and labels the lab's namespace.
func (k *Kubernetes) RegisterWebhook(ctx context.Context, webhook Webhook) error {
	manifest, err := os.ReadFile(k.lab.Path(filepath.Join("deploy", "webhook.yaml")))
	if err != nil {
		return err
	}
	var configuration struct {
		Metadata object   `json:"metadata"`
		Webhooks []object `json:"webhooks"`
	}
	if err := yaml.Unmarshal(manifest, &configuration); err != nil {
		return err
	}
	configuration.Webhooks[0]["clientConfig"] = object{"url": webhook.URL(), "caBundle": webhook.identity.pem}
	return errors.Join(k.Label(ctx, Namespace, "true"), k.Call(ctx, http.MethodPost, webhooksPath+"?fieldValidation=Strict", configuration, nil))
}

// Label sets the label by which a namespace consents to changes of its pods. Nil removes it.
func (k *Kubernetes) Label(ctx context.Context, namespace string, value any) error {
	patch := object{"metadata": object{"labels": object{kube.InjectLabel: value}}}
	return k.Call(ctx, http.MethodPatch, "/api/v1/namespaces/"+namespace, patch, nil)
}
