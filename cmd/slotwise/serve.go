package main

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"net"
	"net/http"
	"path/filepath"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	"k8s.io/klog/v2"
	controllerlog "sigs.k8s.io/controller-runtime/pkg/log"

	"slotwise/internal/cli"
	"slotwise/internal/control/loans"
	"slotwise/internal/fleet"
	"slotwise/internal/identity"
	"slotwise/internal/server"
	"slotwise/internal/source"
	"slotwise/internal/source/kube"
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
			controllerlog.SetLogger(logr.FromSlogHandler(log.Handler()))
			// Go then collects garbage before a container's limit is reached. Without a cgroup there is no such limit.
			_, _ = memlimit.Set(memlimit.WithRatio(0.8))
			// client-go takes its logger from the context.
			return serve(logr.NewContextWithSlogLogger(command.Context(), log), options, log)
		},
	}
	options.define(command.Flags())
	return command
}

func serve(ctx context.Context, options serveOptions, log *slog.Logger) error {
	defaults, err := options.defaults()
	if err != nil {
		return err
	}
	in, err := options.sources.build(log)
	if err != nil {
		return err
	}
	hasWebhook := options.webhook.listen != "" || options.injection.image != ""
	injector, rescuer := options.injection.build(&in, hasWebhook, log)
	accounts, err := in.accounts()
	if err != nil {
		return err
	}
	var runners []runner
	var labelled *kube.Labelled
	var budgets *kube.Budgets
	if in.kubernetes != nil {
		if budgets, err = in.kubernetes.WatchBudgets(); err != nil {
			return err
		}
		labelled = in.watchLabelled(hasWebhook)
		runners = append(runners, in.kubernetes.Run)
	}
	if rescuer.Pods != nil {
		runners = append(runners, rescuer.Run)
	}
	if accounts != nil {
		runners = append(runners, accounts.Run)
	}
	proof, err := options.webhook.proof()
	if err != nil {
		return err
	}
	webhookTLS, err := options.webhook.tlsConfig(ctx)
	if err != nil {
		return err
	}
	tokens, apiTLS, err := options.credentials(ctx, log)
	if err != nil {
		return err
	}
	if tokens != nil {
		runners = append(runners, tokens.Run)
	}
	// Listen before starting Postgres, so that a taken port is reported at once.
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", options.listen)
	if err != nil {
		return cli.Failed("--listen", err)
	}
	defer listener.Close()
	url := "http://" + listener.Addr().String()
	if apiTLS != nil {
		url = "https://" + listener.Addr().String()
	}

	// The probes get answers while the service waits for Postgres.
	var routes server.Routes
	connections := server.NewConnections()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return serveHTTP(connections.Listen(listener, apiTLS, &routes))(ctx) })

	if options.databaseURL == "" {
		log.Info("starting a private Postgres", "dataDir", options.dataDir)
		postgres, err := privatepg.Start(ctx, filepath.Join(options.dataDir, "postgres"))
		if err != nil {
			return cli.Failed("starting Postgres under --data-dir", err)
		}
		defer postgres.Stop()
		options.databaseURL = postgres.URL("postgres")
		runners = append(runners, postgres.Run)
	}
	database, err := awaitDatabase(ctx, options.databaseURL, log)
	if ctx.Err() != nil {
		return cli.Failed("serving", group.Wait())
	}
	if err != nil {
		return cli.Failed("opening the database", err)
	}
	defer database.Close()
	database.Defaults = defaults
	in.nameClusters(&database.Names)
	roster := identity.NewRoster(options.maxClusters)
	options.retention.MaxBytes = min(options.maxStoredMiB, math.MaxInt64>>20) << 20

	poller := source.New(in.sources(database, roster), database.Names, options.pollInterval, options.pollTimeout, log)
	stages := server.NewStages(fleet.Live{Snapshot: poller.Snapshot, Now: time.Now}, database, roster, options.databaseDeadline)
	stages.Injector, stages.Rescuer, stages.History = injector, rescuer, in.history
	if err := stages.Views.Renew(ctx); err != nil {
		return cli.Failed("reading the settings", err)
	}
	if in.kubernetes != nil {
		stages.Events.Start(ctx, in.kubernetes.Core())
		stages.Resize = loans.ResizeThrough(in.kubernetes.Core())
		stages.IsLabelled, stages.Gate.CheckBudgets = labelled.Has, budgets.Check
	}
	loops := server.Loops{
		Stages: stages, PollInterval: options.pollInterval, HistoryInterval: options.historyInterval,
		Retention: options.retention, Log: log,
	}
	callers := server.Access{Tokens: tokens, Accounts: accounts}
	options.signIn.addTo(&callers, database)
	handler := server.New(stages, callers, version(), log)
	if webhookTLS != nil {
		admissions, err := new(net.ListenConfig).Listen(ctx, "tcp", options.webhook.listen)
		if err != nil {
			return cli.Failed("--webhook-listen", err)
		}
		runners = append(runners, serveHTTP(connections.Listen(admissions, webhookTLS, handler.WebhookPort(proof))))
	}
	routes.Open(handler)
	for _, run := range append(runners, poller.Run, loops.Run) {
		group.Go(func() error { return run(ctx) })
	}
	log.Info("serving", "url", url, "version", version())
	defer loops.Finish(ctx)
	return cli.Failed("serving", group.Wait())
}

// awaitDatabase gives up only on an error that won't pass, such as a wrong password.
func awaitDatabase(ctx context.Context, url string, log *slog.Logger) (*store.Store, error) {
	const pause, triesBetweenLogs = time.Second, 30
	for try := 0; ; try++ {
		database, err := store.Open(ctx, url)
		if !store.MayPass(err) {
			return database, err
		}
		if try%triesBetweenLogs == 0 {
			log.Warn("waiting for the database, which "+store.TroubleOf(err).Describe(), "error", err)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func serveHTTP(listener net.Listener, httpServer *http.Server) runner {
	return func(ctx context.Context) error {
		stopped := make(chan error, 1)
		go func() { stopped <- httpServer.Serve(listener) }()
		select {
		case err := <-stopped:
			return err
		case <-ctx.Done():
		}
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		if err := httpServer.Shutdown(grace); !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
		return httpServer.Close()
	}
}
