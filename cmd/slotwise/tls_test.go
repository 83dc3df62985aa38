package main

import (
	"bytes"
	"crypto/tls"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/cert"

	"slotwise/internal/capacity"
	"slotwise/internal/control/evictions"
	"slotwise/internal/control/rescue"
	"slotwise/internal/plan"
	"slotwise/internal/server"
	"slotwise/internal/status"
)

func newPair(t *testing.T) (certFile, keyFile string) {
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	require.NoError(t, err)
	return writeFile(t, string(certificate)), writeFile(t, string(key))
}

func TestHalfOfARenewalLeavesTheLastPairInPlace(t *testing.T) {
	certFile, keyFile := newPair(t)
	config, err := serverTLS(t.Context(), certFile, keyFile)
	require.NoError(t, err)
	served := func() []byte {
		pair, err := config.GetCertificate(nil)
		require.NoError(t, err)
		return pair.Certificate[0]
	}
	first := served()
	newCert, newKey := newPair(t)
	require.NoError(t, os.Rename(newCert, certFile))
	require.Equal(t, first, served())
	require.NoError(t, os.Rename(newKey, keyFile))
	require.Eventually(t, func() bool { return !bytes.Equal(first, served()) }, time.Minute, 10*time.Millisecond)
}

func TestTheWebhookCanRequireAClientCertificate(t *testing.T) {
	certFile, keyFile := newPair(t)
	config, err := (&webhookOptions{listen: "127.0.0.1:0", certFile: certFile, keyFile: keyFile, clientCAFile: certFile}).tlsConfig(t.Context())
	require.NoError(t, err)
	stages := server.Stages{Status: &status.Service{Planner: &plan.Planner{Views: &capacity.Views{}}}, Rescuer: &rescue.Rescuer{}, Gate: &evictions.Gate{}}
	service := server.New(stages, server.Access{}, "test", slog.New(slog.DiscardHandler))
	webhook := httptest.NewUnstartedServer(service.WebhookPort(server.Proof{NeedsCertificate: true}))
	webhook.Listener = tls.NewListener(webhook.Listener, config)
	webhook.Start()
	defer webhook.Close()
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: config.ClientCAs}}}
	reply, err := client.Post("https://"+webhook.Listener.Addr().String()+server.AdmissionPath, "application/json", strings.NewReader("{}"))
	require.NoError(t, err)
	require.NoError(t, reply.Body.Close())
	require.Equal(t, http.StatusForbidden, reply.StatusCode)
}
