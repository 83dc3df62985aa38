// Package ordering answers a hook's question "where should these slots go?", and stores the decision.
package ordering

import (
	"cmp"
	"context"
	"errors"
	"slices"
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

// Store is what orderings need of Postgres.
type Store interface {
	TakeTurn(ctx context.Context, key string) (end func(), err error)
	Recall(cluster, requestID string) (answer protocol.Answer, isKnown bool)
	Decide(context.Context, store.Ordering) (protocol.Answer, error)
	RecordOutcome(ctx context.Context, cluster string, outcome protocol.Outcome) error
	// The others serve outages.
	Trouble() store.Trouble
	Rules(context.Context) (store.Rules, error)
	KeepDegraded(record.Change)
}

// Orderer never calls Flink or Kubernetes, and never waits for a poll.
type Orderer struct {
	fleet.Live
	Store Store
	// DatabaseDeadline is how long an ordering may wait for Postgres before it is degraded.
	DatabaseDeadline time.Duration

	standby standby
	copying sync.Mutex
}

// call is one request of a hook, while it is being answered.
type call struct {
	caller  record.Caller
	request *capacity.Request
	query   record.Query
	// view gets its state and its time anew at each attempt to decide.
	view         capacity.View
	lastJoinedAt time.Time
	// change is the last decision that was made, whether or not it was stored. It is nil until then.
	change *record.Change
}

// Order decides a request of the hook, and stores the decision. Bad input is a [*slots.FieldError].
func (o *Orderer) Order(ctx context.Context, caller record.Caller, request protocol.Request) (protocol.Answer, error) {
	request.RequestID = cmp.Or(request.RequestID, uuid.NewString())
	request.Jobs = slices.Clone(request.Jobs)
	for i, job := range request.Jobs {
		request.Jobs[i].Name = protocol.CutName(job.Name)
	}
	snapshot := o.Snapshot()
	located, err := capacity.Locate(snapshot, caller.Cluster, request)
	if err != nil {
		return protocol.Answer{}, err
	}
	began := time.Now()
	endTurn, err := o.Store.TakeTurn(ctx, caller.Cluster)
	if err != nil {
		return protocol.Answer{}, err
	}
	defer endTurn()
	if answer, isKnown := o.Store.Recall(caller.Cluster, request.RequestID); isKnown {
		return answer, nil
	}
	c := &call{caller: caller, request: located, view: capacity.View{Cluster: caller.Cluster, Snapshot: snapshot}}
	c.query = located.Query(caller.Cluster)
	c.query.Copy = o.standby.clusterState(caller.Cluster)
	if o.Store.Trouble() == "" {
		answer, err := o.orderInPostgres(ctx, c, o.DatabaseDeadline-time.Since(began))
		if !shouldDegrade(ctx, err) {
			return answer, err
		}
	}
	return o.orderDegraded(c)
}

func shouldDegrade(ctx context.Context, err error) bool {
	isCallers := errors.As(err, new(*slots.FieldError))
	hookGaveUp := ctx.Err() != nil
	return err != nil && !isCallers && !hookGaveUp
}

func (o *Orderer) orderInPostgres(ctx context.Context, c *call, patience time.Duration) (protocol.Answer, error) {
	decide := func(state record.State) (record.Change, error) {
		if !c.keepDecisionFor(state) {
			if err := c.decide(state, o.Now()); err != nil {
				return record.Change{}, err
			}
		}
		// A hook that has given up is not charged.
		return *c.change, ctx.Err()
	}
	answer, err := o.Store.Decide(ctx, store.Ordering{
		Query: c.query, RequestID: c.request.RequestID, Patience: patience, WhileReading: func() { o.decideAhead(c) }, Decide: decide,
	})
	if err == nil && c.change != nil && c.change.Decision.DecisionID == answer.DecisionID {
		o.standby.follow(c)
	}
	return answer, err
}

// Report takes the hook's word on an ordering. It waits for the cluster's turn, since a hook that
// gave up reports on a decision that may still be in the making.
func (o *Orderer) Report(ctx context.Context, cluster string, outcome protocol.Outcome) error {
	endTurn, err := o.Store.TakeTurn(ctx, cluster)
	if err != nil {
		return err
	}
	endTurn()
	return o.Store.RecordOutcome(ctx, cluster, outcome)
}
