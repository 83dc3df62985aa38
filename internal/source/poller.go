// Package source polls each source on a goroutine of its own, and publishes snapshots.
package source

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"slotwise/internal/fleet"
)

// Thousands of sources tick together, and each would otherwise cost a snapshot. In a large fleet
// the gap grows, so that snapshots take a hundredth of a core.
const shortestPublishGap, longestPublishGap, buildsInAGap = 50 * time.Millisecond, 2 * time.Second, 100

// Sources beyond the first few are spread over this many moments of the interval.
const fewSources, phases = 8, 200

// Source is something to poll. Poll must return when its context ends.
type Source struct {
	ID fleet.SourceID
	// Known is what the source's configuration alone tells.
	Known fleet.Report
	Poll  func(context.Context) (fleet.Report, error)
	// Find, in place of Poll, lists other sources. They are polled for as long as it lists them.
	Find func(context.Context) ([]Source, error)
	// Address tells a source that was found from an earlier one of the same ID.
	Address string
}

// running is a source with its goroutine.
type running struct {
	Source
	foundBy *running
	stop    context.CancelFunc
	// phase lengthens the first pause, so that many sources are not polled in one burst.
	phase time.Duration
}

type result struct {
	fleet.Poll
	of    *running
	found []Source
}

// Poller holds the current snapshot.
type Poller struct {
	sources           []Source
	interval, timeout time.Duration
	log               *slog.Logger
	active            map[fleet.SourceID]*running
	builder           fleet.Builder
	snapshot          atomic.Pointer[fleet.Snapshot]
}

// New returns a poller that gives each poll the timeout.
func New(sources []Source, interval, timeout time.Duration, log *slog.Logger) *Poller {
	p := &Poller{sources: sources, interval: interval, timeout: timeout, log: log, active: map[fleet.SourceID]*running{}}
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
	results := make(chan result)
	var goroutines sync.WaitGroup
	defer goroutines.Wait()
	start := func(source Source, foundBy *running) {
		own, stop := context.WithCancel(ctx)
		r := &running{Source: source, foundBy: foundBy, stop: stop, phase: p.interval / phases * time.Duration(max(0, len(p.active)-fewSources)%phases)}
		p.active[source.ID] = r
		goroutines.Go(func() { p.repeat(own, r, results) })
	}
	for _, source := range p.sources {
		start(source, nil)
	}

	var publish <-chan time.Time
	gap := shortestPublishGap
	for {
		select {
		case r := <-results:
			if p.active[r.Source] != r.of {
				continue // It was dropped during its poll.
			}
			if p.builder.Record(r.Poll) && ctx.Err() == nil {
				p.logHealth(r.Poll)
			}
			if r.of.Find != nil && r.Err == nil {
				p.follow(r, start)
			}
			if publish == nil {
				publish = time.After(gap)
			}
		case <-publish:
			began := time.Now()
			p.snapshot.Store(p.builder.Snapshot())
			publish, gap = nil, min(max(shortestPublishGap, buildsInAGap*time.Since(began)), longestPublishGap)
		case <-ctx.Done():
			return nil
		}
	}
}

// follow starts and stops sources, to match a finder's list. One that was configured has precedence.
func (p *Poller) follow(list result, start func(Source, *running)) {
	addresses := make(map[fleet.SourceID]string, len(list.found))
	for _, source := range list.found {
		addresses[source.ID] = source.Address
	}
	for id, r := range p.active {
		if address, listed := addresses[id]; r.foundBy == list.of && (!listed || address != r.Address) {
			r.stop()
			delete(p.active, id)
			p.builder.Remove(id)
			p.log.Info("a source is gone", "kind", id.Kind, "name", id.Name)
		}
	}
	for _, source := range list.found {
		if p.active[source.ID] == nil {
			p.builder.AddFound(source.ID)
			start(source, list.of)
			p.log.Info("a source was found", "kind", source.ID.Kind, "name", source.ID.Name, "address", source.Address)
		}
	}
}

func (p *Poller) repeat(ctx context.Context, source *running, results chan<- result) {
	for pause := p.interval + source.phase; ctx.Err() == nil; pause = p.interval {
		r := result{Poll: fleet.Poll{Source: source.ID, Began: time.Now()}, of: source}
		limited, cancel := context.WithTimeout(ctx, p.timeout)
		if source.Find != nil {
			r.found, r.Err = source.Find(limited)
		} else {
			r.Report, r.Err = source.Poll(limited)
		}
		cancel()
		r.Ended = time.Now()
		select {
		case results <- r:
		case <-ctx.Done():
		}
		select {
		case <-time.After(pause):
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
