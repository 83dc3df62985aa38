package main

import (
	"crypto/tls"
	"sync/atomic"
)

// serverTLS reads the certificate and key at each handshake, so that a renewal needs no restart. That is cheap,
// as callers keep their connections. While the two files do not match, it serves the last pair that did.
func serverTLS(certFile, keyFile string) (*tls.Config, error) {
	var last atomic.Pointer[tls.Certificate]
	load := func() error {
		pair, err := tls.LoadX509KeyPair(certFile, keyFile)
		if err == nil {
			last.Store(&pair)
		}
		return err
	}
	return &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		_ = load()
		return last.Load(), nil
	}}, load()
}
