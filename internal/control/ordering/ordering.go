// Package ordering answers a hook's question "where should these slots go?", and stores the decision.
package ordering

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/google/uuid"

	"slotwise/internal/capacity"
	"slotwise/internal/fleet"
	"slotwise/internal/protocol"
	"slotwise/internal/record"
	"slotwise/internal/store"
	"slotwise/slots"
)

const transactionTimeout = 5 * time.Second

var errHookGaveUp = errors.New("the hook gave up waiting")

// Store is what orderings need of Postgres.
type Store interface {
	Decide(ctx context.Context, query record.Query, requestID string, decide store.Decider) (protocol.Answer, error)
	RecordOutcome(ctx context.Context, cluster string, outcome protocol.Outcome) error
	// The others serve outages.
	Answers(within time.Duration) bool
	Rules(context.Context) (store.Rules, error)
	StoreDegraded(context.Context, record.Change) error
}

// Orderer never calls Flink or Kubernetes, and never waits for a poll.
type Orderer struct {
	fleet.Live
	Store Store
	// DatabaseDeadline is how long Postgres may be silent before an ordering is degraded. With 0, none is.
	DatabaseDeadline time.Duration

	standby standby
	copying sync.Mutex
}

// call is one request of a hook, while it is being answered.
type call struct {
	request *capacity.Request
	// view gets its state and its time anew at each attempt to decide.
	view capacity.View
	// change is the last decision that was made, whether or not it was stored. It is nil until then.
	change *record.Change
}

func (c *call) query() record.Query { return c.request.Query(c.view.Cluster) }

// Order decides a request of the hook, and stores the decision. Bad input is a [*slots.FieldError].
func (o *Orderer) Order(ctx context.Context, cluster string, request protocol.Request) (protocol.Answer, error) {
	request.RequestID = cmp.Or(request.RequestID, uuid.NewString())
	snapshot := o.Snapshot()
	located, err := capacity.Locate(snapshot, request)
	if err != nil {
		return protocol.Answer{}, err
	}
	c := &call{request: located, view: capacity.View{Cluster: cluster, Snapshot: snapshot}}
	if !o.Outage().IsOn {
		answer, err := o.orderInPostgres(ctx, c)
		if err == nil && c.change != nil {
			o.standby.follow(c)
		}
		if !o.shouldDegrade(err) {
			return answer, err
		}
	}
	return o.standby.decide(c, o.Now())
}

func (o *Orderer) shouldDegrade(err error) bool {
	isCallers := errors.Is(err, errHookGaveUp) || errors.As(err, new(*slots.FieldError))
	return o.DatabaseDeadline > 0 && store.IsOutage(err) && !isCallers
}

func (o *Orderer) orderInPostgres(ctx context.Context, c *call) (protocol.Answer, error) {
	transaction, cancel := o.untilPostgresIsSilent(ctx)
	defer cancel()
	var search search
	decide := func(state record.State) (record.Change, error) {
		if ctx.Err() != nil {
			return record.Change{}, errHookGaveUp
		}
		if err := c.decide(state, o.Now(), search.plan); err != nil {
			return record.Change{}, err
		}
		return *c.change, nil
	}
	answer, err := o.Store.Decide(transaction, c.query(), c.request.RequestID, decide)
	if !errors.Is(err, errSearchFirst) {
		return answer, err
	}
	search.ordering, err = slots.Plan(*search.inputs)
	if err != nil {
		return answer, err
	}
	return o.Store.Decide(transaction, c.query(), c.request.RequestID, decide)
}
