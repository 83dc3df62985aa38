// Package source polls each source on a goroutine of its own, and publishes snapshots.
package source

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"slotwise/internal/fleet"
	"slotwise/internal/identity"
)

// Polls that end close together are published in one snapshot. The gap between two snapshots grows with
// the nodes and the TaskManagers, as the cost of building one does.
const (
	minPublishGap = 50 * time.Millisecond
	maxPublishGap = 2 * time.Second
	gapPerEntry   = 100 * time.Microsecond
)

// Sources beyond the first few are spread over the poll interval, in this many phases.
const (
	fewSources = 8
	phases     = 200
)

// Source is something to poll. Poll must return when its context ends.
type Source struct {
	ID fleet.SourceID
	// Known is what the source's configuration alone tells.
	Known fleet.Report
	Poll  func(context.Context) (fleet.Report, error)
	// PollCluster, in place of Poll, is for a Flink cluster, which must fit into the fleet's [Quota].
	PollCluster func(context.Context, *Share) (fleet.Report, error)
	// Find, in place of Poll, lists other sources. They are polled for as long as it lists them.
	Find func(context.Context) ([]Source, error)
	// Address is set for a source that was found. When it changes, the source is started anew.
	Address string
}

// running is a source with its goroutine.
type running struct {
	Source
	foundBy *running
	stop    context.CancelFunc
	share   *Share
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
	quota             Quota
	snapshot          atomic.Pointer[fleet.Snapshot]
}

// New returns a poller that gives each poll the timeout.
func New(sources []Source, names identity.Names, interval, timeout time.Duration, log *slog.Logger) *Poller {
	p := &Poller{sources: sources, interval: interval, timeout: timeout, log: log, active: map[fleet.SourceID]*running{}}
	p.builder.Names = names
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
		sourceCtx, stop := context.WithCancel(ctx)
		phase := max(0, len(p.active)-fewSources) % phases
		r := &running{Source: source, foundBy: foundBy, stop: stop, phase: p.interval / phases * time.Duration(phase)}
		r.share = p.quota.NewShare(p.builder.Names.Owner(source.ID.Name))
		p.active[source.ID] = r
		goroutines.Go(func() {
			defer r.share.Release()
			p.repeat(sourceCtx, r, results)
		})
	}
	for _, source := range p.sources {
		start(source, nil)
	}

	var publish <-chan time.Time
	gap := minPublishGap
	for {
		select {
		case r := <-results:
			if p.active[r.Source] != r.of {
				continue // It was dropped during its poll.
			}
			p.record(ctx, r.Poll)
			if r.of.Find != nil && r.Err == nil {
				p.follow(r, start)
			}
			if publish == nil {
				publish = time.After(gap)
			}
		case <-publish:
			p.dropRefused(ctx)
			snapshot := p.builder.Snapshot()
			p.snapshot.Store(snapshot)
			publish = nil
			gap = gapAfter(snapshot)
		case <-ctx.Done():
			return nil
		}
	}
}

func gapAfter(snapshot *fleet.Snapshot) time.Duration {
	entries := len(snapshot.Nodes)
	for _, cluster := range snapshot.Clusters {
		entries += len(cluster.TaskManagers)
	}
	return min(max(minPublishGap, time.Duration(entries)*gapPerEntry), maxPublishGap)
}

// dropRefused does not wait for the next poll of a cluster that smaller ones have pushed out of the quota.
func (p *Poller) dropRefused(ctx context.Context) {
	for id, r := range p.active {
		if err := r.share.Refusal(); err != nil {
			p.record(ctx, fleet.Poll{Source: id, Ended: time.Now(), Err: err})
			p.builder.DropCluster(id)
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
	next := p.interval + source.phase
	pauses := wait.DelayFunc(func() time.Duration {
		pause := next
		next = p.interval
		return pause
	})
	const pollAtOnce, pauseAfterPoll = true, true
	// The only error is the end of the context.
	_ = pauses.Until(ctx, pollAtOnce, pauseAfterPoll, func(ctx context.Context) (done bool, _ error) {
		select {
		case results <- p.poll(ctx, source):
		case <-ctx.Done():
		}
		return false, nil
	})
}

func (p *Poller) poll(ctx context.Context, source *running) result {
	ctx, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	r := result{Poll: fleet.Poll{Source: source.ID, Began: time.Now()}, of: source}
	switch {
	case source.Find != nil:
		r.found, r.Err = source.Find(ctx)
	case source.PollCluster != nil:
		r.Report, r.Err = source.PollCluster(ctx, source.share)
	default:
		r.Report, r.Err = source.Poll(ctx)
	}
	r.Ended = time.Now()
	return r
}

// record also logs a change of health, unless the poll failed because the service is stopping.
func (p *Poller) record(ctx context.Context, poll fleet.Poll) {
	healthChanged := p.builder.Record(poll)
	if !healthChanged || ctx.Err() != nil {
		return
	}
	if poll.Err != nil {
		p.log.Warn("a source is failing", "kind", poll.Source.Kind, "name", poll.Source.Name, "error", poll.ErrorText())
	} else {
		p.log.Info("a source has recovered", "kind", poll.Source.Kind, "name", poll.Source.Name)
	}
}
