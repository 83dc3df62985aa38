package ordering

import (
	"context"
	"time"

	"slotwise/internal/protocol"
	"slotwise/internal/store"
)

// Outage is how this replica stands with Postgres.
type Outage struct {
	IsOn bool
	// Queued decisions wait for Postgres. Dropped ones found the queue full.
	Queued, Dropped int
}

// Outage never waits for Postgres.
func (o *Orderer) Outage() Outage {
	o.standby.mutex.Lock()
	defer o.standby.mutex.Unlock()
	return Outage{o.standby.isActive, len(o.standby.queue), o.standby.dropped}
}

// untilPostgresIsSilent returns a context that ends once Postgres has been silent for the deadline.
// Waiting for a lock, or for a long plan, does not count as an outage.
func (o *Orderer) untilPostgresIsSilent(ctx context.Context) (context.Context, context.CancelFunc) {
	// Cancelling a query costs its connection, so a hook that gave up would slow the next call too.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), transactionTimeout)
	if third := o.DatabaseDeadline / 3; third > 0 {
		time.AfterFunc(third, func() {
			defer cancel()
			for ctx.Err() == nil && o.Store.Answers(2*third) {
				time.Sleep(third)
			}
		})
	}
	return ctx, cancel
}

// Report takes the hook's word on an ordering, even one that is still queued.
func (o *Orderer) Report(ctx context.Context, cluster string, outcome protocol.Outcome) error {
	o.standby.mutex.Lock()
	queued := o.standby.find(cluster, outcome.RequestID)
	if queued != nil {
		queued.Decision.Outcome = &outcome
	}
	o.standby.mutex.Unlock()
	if queued != nil {
		return nil
	}
	return o.Store.RecordOutcome(ctx, cluster, outcome)
}

// CopyRules renews the settings and quarantines that degraded orderings go by.
func (o *Orderer) CopyRules(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	// One at a time, or an older reading could replace a newer one.
	o.copying.Lock()
	defer o.copying.Unlock()
	rules, err := o.Store.Rules(ctx)
	if err == nil {
		o.standby.mutex.Lock()
		defer o.standby.mutex.Unlock()
		o.standby.rules = &rules
	}
	return err
}

// CatchUp renews the copy, and stores the degraded decisions. Calls must not overlap.
func (o *Orderer) CatchUp(ctx context.Context) error {
	if err := o.CopyRules(ctx); err != nil {
		return err
	}
	for change := o.standby.next(nil); change != nil; change = o.standby.next(change) {
		limited, cancel := context.WithTimeout(ctx, transactionTimeout)
		err := o.Store.StoreDegraded(limited, *change)
		cancel()
		if store.IsOutage(err) {
			return err
		}
	}
	return nil
}
