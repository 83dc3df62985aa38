// Slotwise-secrets makes the chart's tokens, password and certificate at run time, so that the chart renders the same each
// time. It is a program of its own, so that the service needs no right to Secrets.
package main

import (
	"context"
	"flag"
	"log"
	"log/slog"
	"os"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	controllerlog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
)

// checkInterval is how long the webhook is not called after a tool has put its configuration back as the chart has it.
const checkInterval = 3 * time.Second

func main() {
	var k keeper
	flag.StringVar(&k.namespace, "namespace", "", "that of the Secrets")
	flag.StringVar(&k.tokens, "tokens", "", "the Secret with a token for each role")
	flag.StringVar(&k.postgres, "postgres", "", "the Secret of the trial Postgres, and the name of its Service")
	flag.StringVar(&k.webhook.secret, "webhook", "", "the Secret with the webhook's certificate")
	flag.StringVar(&k.webhook.configuration, "webhook-configuration", "", "the name of both webhooks' configurations, which are to trust it")
	flag.StringVar(&k.webhook.host, "webhook-host", "", "the name in the certificate")
	flag.StringVar(&k.webhook.dir, "webhook-dir", "", "where that Secret is mounted")
	flag.Parse()
	slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, nil)))
	controllerlog.SetLogger(logr.FromSlogHandler(slog.Default().Handler()))
	if err := run(signals.SetupSignalHandler(), &k); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, k *keeper) error {
	config, err := rest.InClusterConfig()
	if err != nil {
		return err
	}
	k.client, err = client.New(config, client.Options{FieldOwner: fieldOwner})
	if err != nil {
		return err
	}
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := k.keep(ctx); err != nil {
			slog.Error("the Secrets are not complete", "error", err)
		}
	}, checkInterval)
	return k.renewCertificate(ctx, config)
}
