package main

import (
	"crypto/tls"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/cert"
)

func newPair(t *testing.T) (certFile, keyFile string) {
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	require.NoError(t, err)
	return writeFile(t, string(certificate)), writeFile(t, string(key))
}

func TestHalfOfARenewalLeavesTheLastPairInPlace(t *testing.T) {
	certFile, keyFile := newPair(t)
	config, err := serverTLS(certFile, keyFile)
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
	require.NotEqual(t, first, served())
}

func TestTheWebhookCanRequireAClientCertificate(t *testing.T) {
	certFile, keyFile := newPair(t)
	config, err := (&webhookOptions{listen: "127.0.0.1:0", certFile: certFile, keyFile: keyFile, clientCAFile: certFile}).tlsConfig()
	require.NoError(t, err)
	webhook := httptest.NewUnstartedServer(http.NotFoundHandler())
	webhook.Listener = tls.NewListener(webhook.Listener, config)
	webhook.Start()
	defer webhook.Close()
	connection, err := tls.Dial("tcp", webhook.Listener.Addr().String(), &tls.Config{RootCAs: config.ClientCAs})
	require.NoError(t, err)
	defer connection.Close()
	_, err = io.ReadAll(connection)
	require.ErrorContains(t, err, "certificate required")
}
