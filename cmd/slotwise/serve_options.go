package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/pflag"

	"slotwise/internal/cli"
	"slotwise/internal/server"
	"slotwise/internal/server/access"
	"slotwise/internal/settings"
	"slotwise/internal/store"
)

type serveOptions struct {
	listen, databaseURL, dataDir               string
	pollInterval, pollTimeout, historyInterval time.Duration
	retention                                  store.Retention
	sources                                    sourceOptions
	webhook                                    webhookOptions
	injection                                  injectionOptions
	signIn                                     signInOptions
	log                                        logOptions
	settingsFile                               string
	authFile, certFile, keyFile                string
	databaseDeadline                           time.Duration
	maxStoredMiB                               int64
	maxClusters                                int
}

func (o *serveOptions) define(flags *pflag.FlagSet) {
	flags.StringVar(&o.listen, "listen", "127.0.0.1:8470", "the `address` to serve on; without --auth-file, a loopback one")
	flags.StringVar(&o.authFile, "auth-file", "", "a CSV `file` of tokens and their roles; callers then need one")
	flags.StringVar(&o.certFile, "tls-cert-file", "", "a PEM `file` with a certificate, to serve over TLS")
	flags.StringVar(&o.keyFile, "tls-key-file", "", "a PEM `file` with that certificate's key")
	flags.DurationVar(&o.databaseDeadline, "database-deadline", 60*time.Millisecond,
		"how long an ordering waits for Postgres before it goes on without it")
	flags.IntVar(&o.maxClusters, "max-clusters", 1000, "how many clusters are served at once; namespaces share them")
	flags.StringVar(&o.settingsFile, "settings", "", "a YAML `file` of settings, which are the fleet's wherever none is stored")
	flags.StringVar(&o.databaseURL, "database-url", "", "the `URL` of Postgres; without it a private one runs under --data-dir")
	flags.StringVar(&o.dataDir, "data-dir", defaultDataDir(), "the `directory` of the private Postgres")
	flags.DurationVar(&o.pollInterval, "poll-interval", 5*time.Second, "the pause between two polls of a source")
	flags.DurationVar(&o.pollTimeout, "poll-timeout", 10*time.Second, "the deadline of one poll")
	flags.DurationVar(&o.historyInterval, "history-interval", 30*time.Second, "how often the scores are recorded")
	flags.DurationVar(&o.retention.Age, "retention", 7*24*time.Hour, "how long decisions and scores are kept")
	flags.Int64Var(&o.retention.MaxDecisions, "max-decisions", 1_000_000, "how many decisions are kept at most")
	flags.Int64Var(&o.maxStoredMiB, "max-stored-mib", 6<<10, "how many MiB the clusters' records take at most; namespaces share them")
	o.sources.define(flags)
	o.webhook.define(flags)
	o.injection.define(flags)
	o.signIn.define(flags)
	o.log.define(flags)
}

func (o *serveOptions) validate() error {
	host, port, err := net.SplitHostPort(o.listen)
	if err == nil {
		_, err = net.LookupPort("tcp", port)
	}
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	if o.authFile == "" && !server.IsLoopback(host) {
		return fmt.Errorf("--listen: %q is not a loopback address, so --auth-file is needed", o.listen)
	}
	if o.databaseURL == "" && o.dataDir == "" {
		return errors.New("--data-dir: is needed without --database-url")
	}
	return cmp.Or(
		o.injection.validate(),
		o.signIn.validate(o.authFile != ""),
		cli.CheckDatabaseURL(o.databaseURL),
		cli.Positive("--poll-interval", o.pollInterval),
		cli.Positive("--poll-timeout", o.pollTimeout),
		cli.Positive("--history-interval", o.historyInterval),
		cli.Positive("--database-deadline", o.databaseDeadline),
		cli.Positive("--max-clusters", o.maxClusters),
		cli.Positive("--retention", o.retention.Age),
		cli.Positive("--max-decisions", o.retention.MaxDecisions),
		cli.Positive("--max-stored-mib", o.maxStoredMiB),
	)
}

func (o *serveOptions) defaults() (settings.Settings, error) {
	if o.settingsFile == "" {
		return settings.Defaults(), nil
	}
	defaults, err := settings.Read(o.settingsFile)
	if err != nil {
		return defaults, fmt.Errorf("--settings: %s: %w", o.settingsFile, err)
	}
	return defaults, nil
}

// credentials are nil where their flags are not given.
func (o *serveOptions) credentials(ctx context.Context, log *slog.Logger) (tokens *access.Tokens, apiTLS *tls.Config, err error) {
	if o.authFile != "" {
		tokens, err = access.Load(o.authFile, log)
		if err != nil {
			return nil, nil, fmt.Errorf("--auth-file: %w", err)
		}
	}
	if o.certFile != "" || o.keyFile != "" {
		apiTLS, err = serverTLS(ctx, o.certFile, o.keyFile)
		if err != nil {
			return nil, nil, fmt.Errorf("--tls-cert-file and --tls-key-file: %w", err)
		}
	}
	return tokens, apiTLS, nil
}

func defaultDataDir() string {
	if os.Geteuid() == 0 {
		return "/var/lib/slotwise"
	}
	if data := os.Getenv("XDG_DATA_HOME"); data != "" {
		return filepath.Join(data, "slotwise")
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, ".local", "share", "slotwise")
}
