package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"slotwise/internal/cli"
	"slotwise/internal/fleet"
	"slotwise/internal/identity"
	"slotwise/internal/source"
	"slotwise/internal/source/discovery"
	"slotwise/internal/source/flink"
	"slotwise/internal/status/report"
)

const watchInterval, watchTimeout = 3 * time.Second, 10 * time.Second

const noClusterFound = "any Flink cluster: no Service that was searched has a port named rest and Flink's labels app and type. " +
	"Name a cluster with --flink URL."

// watchOptions are those of a report with no service.
type watchOptions struct {
	sources sourceOptions
	length  time.Duration
}

func reportCommand() *cobra.Command {
	var o watchOptions
	command := cli.ReportCommand(func(command *cobra.Command) (*report.Report, error) {
		if o.sources.kubeconfig == "" && len(o.sources.flink) == 0 {
			return nil, nil
		}
		return o.watch(command.Context(), command.ErrOrStderr())
	})
	flags := command.Flags()
	flags.StringVar(&o.sources.kubeconfig, "kubeconfig", "", "watch the Flink clusters of this kubeconfig `file`, with no service")
	flags.StringArrayVar(&o.sources.flink, "flink", nil, "watch the Flink cluster at this `URL` or NAME=URL, with no service; repeatable")
	flags.DurationVar(&o.length, "watch", time.Minute, "how long to watch")
	o.sources.defineShared(flags)
	return command
}

func (o *watchOptions) watch(ctx context.Context, progress io.Writer) (*report.Report, error) {
	if err := cli.Positive("--watch", o.length); err != nil {
		return nil, err
	}
	// The report itself says which sources fail.
	log := slog.New(slog.DiscardHandler)
	var names identity.Names
	in, sources, err := o.buildSources(&names, log)
	if err != nil {
		return nil, err
	}
	poller := source.New(sources, names, watchInterval, watchTimeout, log)
	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithCancel(logr.NewContext(ctx, logr.Discard()))
	defer stop()
	running.Go(func() { _ = poller.Run(ctx) }) // Neither of these returns an error.
	if in.kubernetes != nil {
		running.Go(func() { _ = in.kubernetes.Run(ctx) })
	}
	watcher := report.NewWatcher(fleet.Live{Snapshot: poller.Snapshot, Now: time.Now})
	if err := o.follow(ctx, watcher, poller, progress); err != nil {
		return nil, cli.Failed("watching", err)
	}
	made, err := watcher.Report(ctx)
	if len(made.Gaps) == 0 && len(poller.Snapshot().Clusters) == 0 {
		made.Gaps = []string{noClusterFound}
	}
	return &made, cli.Failed("reporting", err)
}

func (o *watchOptions) buildSources(names *identity.Names, log *slog.Logger) (inputs, []source.Source, error) {
	o.sources.kubernetes = o.sources.kubeconfig != ""
	for i, cluster := range o.sources.flink {
		if address, err := url.Parse(strings.TrimSpace(cluster)); err == nil && address.Host != "" {
			o.sources.flink[i] = strings.Trim(strings.NewReplacer(":", "-", "[", "", "]", "").Replace(address.Host), "-") + "=" + cluster
		}
	}
	in, err := o.sources.build(log)
	if err != nil {
		return in, nil, err
	}
	in.nameClusters(names)
	sources := slices.Clone(in.ofNodes)
	for _, cluster := range in.clusters {
		sources = append(sources, flink.New(cluster.name, cluster.endpoint.Configured()))
	}
	if in.services == nil {
		return in, sources, nil
	}
	route, err := discovery.ThroughAPIServer(in.kubernetes)
	if err != nil {
		return in, nil, fmt.Errorf("--kubeconfig: %w", err)
	}
	return in, append(sources, discovery.New(in.services, *names, identity.NewRoster(math.MaxInt), route)), nil
}

func (o *watchOptions) follow(ctx context.Context, watcher *report.Watcher, poller *source.Poller, progress io.Writer) error {
	bar := progressbar.NewOptions64(o.length.Milliseconds(), progressbar.OptionSetWriter(progress), progressbar.OptionSetDescription("Watching"))
	defer fmt.Fprintln(progress)
	for began := time.Now(); time.Since(began) < o.length; {
		select {
		case <-time.After(min(watchInterval, o.length-time.Since(began))):
		case <-ctx.Done():
			return ctx.Err()
		}
		if err := errors.Join(watcher.Look(ctx), nothingAnswers(poller.Snapshot())); err != nil {
			return err
		}
		_ = bar.Set64(min(time.Since(began), o.length).Milliseconds()) // A bar that can't be drawn spoils nothing.
	}
	return nil
}

// nothingAnswers spares the user a minute's wait for a wrong address.
func nothingAnswers(snapshot *fleet.Snapshot) error {
	mayWork := func(status fleet.SourceStatus) bool { return status.Error == "" || !status.SucceededAt.IsZero() }
	if slices.ContainsFunc(snapshot.Sources, mayWork) {
		return nil
	}
	return errors.New("no source answers: " + cli.Plain(snapshot.Sources[0].Error))
}
