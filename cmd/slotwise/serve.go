package main

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	"k8s.io/klog/v2"

	"slotwise/internal/control/steering"
	"slotwise/internal/fleet"
	"slotwise/internal/server"
	"slotwise/internal/source"
	"slotwise/internal/store"
	"slotwise/internal/store/privatepg"
)

// runner is a long-lived part. It returns nil when its context ends.
type runner func(context.Context) error

func serveCommand() *cobra.Command {
	var options serveOptions
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run the service",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := options.validate(); err != nil {
				return err
			}
			log, err := options.log.logger(command.ErrOrStderr())
			if err != nil {
				return err
			}
			klog.SetSlogLogger(log)
			slog.SetDefault(log)
			// client-go takes its logger from the context.
			return serve(logr.NewContextWithSlogLogger(command.Context(), log), options, log)
		},
	}
	options.define(command.Flags())
	return command
}

func serve(ctx context.Context, options serveOptions, log *slog.Logger) error {
	sources, runners, err := options.sources.build(log)
	if err != nil {
		return err
	}
	webhookTLS, err := options.webhook.tlsConfig()
	if err != nil {
		return err
	}
	tokens, secure, err := options.credentials(log)
	if err != nil {
		return err
	}
	if tokens != nil {
		runners = append(runners, tokens.Run)
	}
	// Before Postgres, so that a taken port is reported at once.
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", options.listen)
	if err != nil {
		return failed("--listen", err)
	}
	defer listener.Close()
	url := "http://" + listener.Addr().String()
	if secure != nil {
		listener, url = tls.NewListener(listener, secure), "https://"+listener.Addr().String()
	}

	if options.databaseURL == "" {
		log.Info("starting a private Postgres", "dataDir", options.dataDir)
		postgres, err := privatepg.Start(ctx, filepath.Join(options.dataDir, "postgres"))
		if err != nil {
			return failed("starting Postgres under --data-dir", err)
		}
		defer postgres.Stop()
		options.databaseURL, runners = postgres.URL("postgres"), append(runners, postgres.Run)
	}
	database, err := store.Open(ctx, options.databaseURL)
	if err != nil {
		return failed("opening the database", err)
	}
	defer database.Close()
	database.MaxClusters = options.maxClusters

	polls := source.New(sources(database), options.pollInterval, options.pollTimeout, log)
	stages := server.NewStages(fleet.Live{Snapshot: polls.Snapshot, Now: time.Now}, database, options.databaseDeadline)
	loops := server.Loops{Stages: stages, PollInterval: options.pollInterval, HistoryInterval: options.historyInterval, Retention: options.retention, Log: log}
	if webhookTLS != nil {
		admissions, err := tls.Listen("tcp", options.webhook.listen, webhookTLS)
		if err != nil {
			return failed("--webhook-listen", err)
		}
		routes := http.NewServeMux()
		routes.Handle("POST "+steering.Path, steering.Handler{Steer: stages.Steerer.Steer, Log: log})
		runners = append(runners, serveHTTP(admissions, routes))
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, run := range append(runners, polls.Run, loops.Run, serveHTTP(listener, server.New(stages, tokens, version(), log))) {
		group.Go(func() error { return run(ctx) })
	}
	log.Info("serving", "url", url, "version", version())
	return failed("serving", group.Wait())
}

func serveHTTP(listener net.Listener, handler http.Handler) runner {
	return func(ctx context.Context) error {
		server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 30 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 2 * time.Minute}
		stopped := make(chan error, 1)
		go func() { stopped <- server.Serve(listener) }()
		select {
		case err := <-stopped:
			return err
		case <-ctx.Done():
		}
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		if err := server.Shutdown(grace); !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
		return server.Close()
	}
}
