package main

import (
	"context"
	"crypto/tls"
	"log/slog"

	"sigs.k8s.io/controller-runtime/pkg/certwatcher"
)

// serverTLS follows the two files until the context ends, so that a renewal needs no restart.
func serverTLS(ctx context.Context, certFile, keyFile string) (*tls.Config, error) {
	watcher, err := certwatcher.New(certFile, keyFile)
	if err != nil {
		return nil, err
	}
	go func() {
		if err := watcher.Start(ctx); err != nil {
			slog.Error("a renewed certificate will need a restart", "file", certFile, "error", err)
		}
	}()
	return &tls.Config{GetCertificate: watcher.GetCertificate}, nil
}
