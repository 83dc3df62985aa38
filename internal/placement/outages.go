package placement

import (
	"context"
	"time"

	"slotwise/internal/decision"
	"slotwise/internal/store"
)

// Outage is how this replica stands with Postgres.
type Outage struct {
	IsOn bool
	// Queued decisions wait for Postgres. Dropped ones found the queue full.
	Queued, Dropped int
}

// Outage never waits for Postgres.
func (s *Service) Outage() Outage {
	s.standby.mutex.Lock()
	defer s.standby.mutex.Unlock()
	return Outage{s.standby.isActive, len(s.standby.queue), s.standby.dropped}
}

// watched returns a context that ends once Postgres has been silent for the deadline. Waiting for
// the fleet's lock, or for a long plan, is no silence.
func (s *Service) watched(ctx context.Context) (context.Context, context.CancelFunc) {
	// Cancelling a query costs its connection, so a hook that gave up would slow the next call too.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), transactionTimeout)
	if third := s.DatabaseDeadline / 3; third > 0 {
		time.AfterFunc(third, func() {
			defer cancel()
			for ctx.Err() == nil && s.Store.Answers(2*third) {
				time.Sleep(third)
			}
		})
	}
	return ctx, cancel
}

// Report takes the hook's word on an ordering, even one that is still queued.
func (s *Service) Report(ctx context.Context, cluster string, outcome decision.Outcome) error {
	s.standby.mutex.Lock()
	queued := s.standby.find(cluster, outcome.RequestID)
	if queued != nil {
		queued.Decision.Outcome = &outcome
	}
	s.standby.mutex.Unlock()
	if queued != nil {
		return nil
	}
	return s.Store.RecordOutcome(ctx, cluster, outcome)
}

// CopyRules renews the settings and quarantines that degraded orderings go by.
func (s *Service) CopyRules(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	// One at a time, or an older reading could replace a newer one.
	s.copying.Lock()
	defer s.copying.Unlock()
	rules, err := s.Store.Rules(ctx)
	if err == nil {
		s.standby.mutex.Lock()
		defer s.standby.mutex.Unlock()
		s.standby.rules = &rules
	}
	return err
}

// CatchUp renews the copy, and stores the degraded decisions. Calls must not overlap.
func (s *Service) CatchUp(ctx context.Context) error {
	if err := s.CopyRules(ctx); err != nil {
		return err
	}
	for change := s.standby.next(nil); change != nil; change = s.standby.next(change) {
		limited, cancel := context.WithTimeout(ctx, transactionTimeout)
		err := s.Store.StoreDegraded(limited, *change)
		if cancel(); store.IsOutage(err) {
			return err
		}
	}
	return nil
}
