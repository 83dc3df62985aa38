package main

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/pflag"

	"slotwise/internal/api"
	"slotwise/internal/store"
)

type serveOptions struct {
	listen, databaseURL, dataDir               string
	pollInterval, pollTimeout, historyInterval time.Duration
	retention                                  store.Retention
	sources                                    sourceOptions
	webhook                                    webhookOptions
	log logOptions
}

func (o *serveOptions) define(flags *pflag.FlagSet) {
	flags.StringVar(&o.listen, "listen", "127.0.0.1:8470", "the loopback `address` to serve on")
	flags.StringVar(&o.databaseURL, "database-url", "", "the `URL` of Postgres; without it a private one runs under --data-dir")
	flags.StringVar(&o.dataDir, "data-dir", defaultDataDir(), "the `directory` of the private Postgres")
	flags.DurationVar(&o.pollInterval, "poll-interval", 5*time.Second, "the pause between two polls of a source")
	flags.DurationVar(&o.pollTimeout, "poll-timeout", 10*time.Second, "the deadline of one poll")
	flags.DurationVar(&o.historyInterval, "history-interval", 30*time.Second, "how often the scores are recorded")
	flags.DurationVar(&o.retention.Age, "retention", 7*24*time.Hour, "how long decisions and scores are kept")
	flags.Int64Var(&o.retention.MaxDecisions, "max-decisions", 1_000_000, "how many decisions are kept at most")
	o.sources.define(flags)
	o.webhook.define(flags)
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
	if !api.IsLoopback(host) {
		return fmt.Errorf("--listen: %q is not a loopback address, and the API has no login; put a proxy in front of it to serve other hosts", o.listen)
	}
	if o.databaseURL == "" && o.dataDir == "" {
		return errors.New("--data-dir: is needed without --database-url")
	}
	return cmp.Or(checkDatabaseURL(o.databaseURL),
		positive("--poll-interval", o.pollInterval), positive("--poll-timeout", o.pollTimeout), positive("--history-interval", o.historyInterval),
		positive("--retention", o.retention.Age), positive("--max-decisions", o.retention.MaxDecisions))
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
