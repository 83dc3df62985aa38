package ordering

import (
	"context"
	"time"

	"slotwise/internal/protocol"
	"slotwise/internal/store"
)

// orderDegraded answers from the replica's copy. If Postgres failed only after the decision was made, that decision stands.
func (o *Orderer) orderDegraded(c *call) (protocol.Answer, error) {
	if c.change == nil {
		if err := o.decideFromCopy(c); err != nil {
			return protocol.Answer{}, err
		}
	}
	c.change.Decision.Degraded = true
	o.standby.follow(c)
	o.Store.KeepDegraded(*c.change)
	return c.change.Decision.Answer, nil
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
		o.standby.setRules(rules)
	}
	return err
}

// Rules are the replica's copy, so they wait for Postgres only if there is none yet.
func (o *Orderer) Rules(ctx context.Context) (store.Rules, error) {
	if o.standby.lastRules() == nil {
		if err := o.CopyRules(ctx); err != nil {
			return store.Rules{}, err
		}
	}
	return *o.standby.lastRules(), nil
}
