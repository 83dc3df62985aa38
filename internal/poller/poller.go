// Package poller polls each source on a goroutine of its own, and publishes snapshots.
package poller

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"slotwise/internal/fleet"
)

// Thousands of sources tick together, and each would otherwise cost a snapshot.
const shortestPublishGap = 50 * time.Millisecond

// Source is something to poll. Poll must return when its context ends.
type Source struct {
	ID fleet.SourceID
	// Known is what the source's configuration alone tells.
	Known fleet.Report
	Poll  func(context.Context) (fleet.Report, error)
}

// Poller holds the current snapshot.
type Poller struct {
	sources           []Source
	interval, timeout time.Duration
	log               *slog.Logger
	builder           fleet.Builder
	snapshot          atomic.Pointer[fleet.Snapshot]
}

// New returns a poller that gives each poll the timeout.
func New(sources []Source, interval, timeout time.Duration, log *slog.Logger) *Poller {
	p := &Poller{sources: sources, interval: interval, timeout: timeout, log: log}
	for _, source := range sources {
		p.builder.Add(source.ID, source.Known)
	}
	p.snapshot.Store(p.builder.Snapshot())
	return p
}

// Snapshot never waits for a poll.
func (p *Poller) Snapshot() *fleet.Snapshot { return p.snapshot.Load() }

// Run polls until the context ends.
func (p *Poller) Run(ctx context.Context) error {
	polls := make(chan fleet.Poll)
	var running sync.WaitGroup
	defer running.Wait()
	for _, source := range p.sources {
		running.Go(func() { p.repeat(ctx, source, polls) })
	}

	var publish <-chan time.Time
	for {
		select {
		case poll := <-polls:
			if p.builder.Record(poll) && ctx.Err() == nil {
				p.logHealth(poll)
			}
			if publish == nil {
				publish = time.After(shortestPublishGap)
			}
		case <-publish:
			p.snapshot.Store(p.builder.Snapshot())
			publish = nil
		case <-ctx.Done():
			return nil
		}
	}
}

func (p *Poller) repeat(ctx context.Context, source Source, polls chan<- fleet.Poll) {
	for ctx.Err() == nil {
		poll := fleet.Poll{Source: source.ID, Began: time.Now()}
		limited, cancel := context.WithTimeout(ctx, p.timeout)
		poll.Report, poll.Err = source.Poll(limited)
		cancel()
		poll.Ended = time.Now()
		select {
		case polls <- poll:
		case <-ctx.Done():
		}
		select {
		case <-time.After(p.interval):
		case <-ctx.Done():
		}
	}
}

func (p *Poller) logHealth(poll fleet.Poll) {
	if poll.Err != nil {
		p.log.Warn("a source is failing", "kind", poll.Source.Kind, "name", poll.Source.Name, "error", poll.Err)
	} else {
		p.log.Info("a source has recovered", "kind", poll.Source.Kind, "name", poll.Source.Name)
	}
}
