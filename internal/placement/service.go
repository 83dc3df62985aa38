// Package placement answers "where should these slots go?" from the fleet's snapshot and the store.
package placement

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/google/uuid"

	"slotwise/internal/decision"
	"slotwise/internal/fleet"
	"slotwise/internal/settings"
	"slotwise/internal/store"
	"slotwise/slots"
)

const transactionTimeout = 5 * time.Second

var errHookGaveUp = errors.New("the hook gave up waiting")

// Service never calls Flink or Kubernetes, and never waits for a poll.
type Service struct {
	Store    *store.Store
	Snapshot func() *fleet.Snapshot
	Now      func() time.Time
	// DatabaseDeadline is how long Postgres may be silent before an ordering is degraded. With 0, none is.
	DatabaseDeadline time.Duration

	standby standby
	copying sync.Mutex
}

// attempt is a decision that may not have been stored. Its change is nil if none was made.
type attempt struct {
	state  decision.State
	change *decision.Change
}

// Order decides a request of the hook, and stores the decision. Bad input is a [*slots.FieldError].
func (s *Service) Order(ctx context.Context, cluster string, request decision.Request) (decision.Answer, error) {
	request.RequestID = cmp.Or(request.RequestID, uuid.NewString())
	situation, err := locate(s.Snapshot(), cluster, request)
	if err != nil {
		return decision.Answer{}, err
	}
	var made attempt
	if !s.Outage().IsOn {
		answer, err := s.orderInPostgres(ctx, situation, &made)
		if err == nil && made.change != nil {
			s.standby.mutex.Lock()
			defer s.standby.mutex.Unlock()
			s.standby.keep(situation.question(), made.state, *made.change)
		}
		if s.DatabaseDeadline == 0 || !store.IsOutage(err) || errors.Is(err, errHookGaveUp) || errors.As(err, new(*slots.FieldError)) {
			return answer, err
		}
	}
	situation.setTime(s.Now())
	return s.standby.decide(situation, made)
}

func (s *Service) orderInPostgres(ctx context.Context, situation *situation, made *attempt) (decision.Answer, error) {
	transaction, cancel := s.watched(ctx)
	defer cancel()
	var search search
	decide := func(state decision.State) (decision.Change, error) {
		if ctx.Err() != nil {
			return decision.Change{}, errHookGaveUp
		}
		situation.setTime(s.Now())
		change, err := situation.decide(state, search.plan)
		if err == nil {
			*made = attempt{state, &change}
		}
		return change, err
	}
	answer, err := s.Store.Decide(transaction, situation.question(), situation.request.RequestID, decide)
	if !errors.Is(err, errSearchFirst) {
		return answer, err
	}
	if search.ordering, err = slots.Plan(*search.inputs); err != nil {
		return answer, err
	}
	return s.Store.Decide(transaction, situation.question(), situation.request.RequestID, decide)
}

func (s *situation) decide(state decision.State, plan func(slots.Request) (slots.Ordering, error)) (decision.Change, error) {
	id, err := uuid.NewV7()
	if err != nil {
		return decision.Change{}, err
	}
	inputs, held := s.inputs(state)
	if StandsAside(state.Settings, s.request.LoadBalanceMode) != "" {
		for i := range inputs.Jobs {
			inputs.Jobs[i].Slots = 0
		}
	}
	ordering, err := plan(inputs)
	if err != nil {
		return decision.Change{}, err
	}
	reason := whyNotApplied(state.Settings, s.request.LoadBalanceMode, ordering)
	answer := decision.Answer{DecisionID: id.String(), Policy: policyOf(inputs), Apply: reason == "", Reason: reason, Jobs: ordering.Jobs}

	change := decision.Change{Memory: s.remember(state.Memory, answer), Decision: decision.Decision{
		Summary:  decision.Summary{Answer: answer, Cluster: s.cluster, RequestID: s.request.RequestID, DecidedAt: s.now, Mode: state.Settings.Mode},
		Evidence: decision.Evidence{Request: s.request, Inputs: inputs, Nodes: ordering.Nodes},
	}}
	switch {
	case answer.Apply:
		change.Memory.Credit = ordering.Credit
		change.Granted = s.reserve(inputs, ordering)
		change.Shrunk = shrunk(state.Reservations, held)
	case state.Settings.Mode == settings.Shadow:
		change.Memory.ShadowCredit = ordering.Credit
	}
	return change, nil
}

// StandsAside says why no slot is to be planned at all, or returns "".
func StandsAside(current settings.Settings, loadBalanceMode string) string {
	switch {
	case current.Mode == settings.Off:
		return "the mode is off"
	case loadBalanceMode == "MIN_RESOURCES" && !current.OverrideMinResources:
		return "taskmanager.load-balance.mode is MIN_RESOURCES, which packs slots to free TaskManagers; " +
			"set overrideMinResources to place them by score all the same"
	}
	return ""
}

func whyNotApplied(current settings.Settings, loadBalanceMode string, ordering slots.Ordering) string {
	reason := cmp.Or(StandsAside(current, loadBalanceMode), ordering.Declined)
	if reason == "" && current.Mode == settings.Shadow {
		return "the mode is shadow"
	}
	return reason
}

// remember notes the request's TaskManagers as they will be once Flink has acted on the answer.
func (s *situation) remember(memory decision.Memory, answer decision.Answer) decision.Memory {
	taken := map[string]int{}
	for i, job := range s.request.Jobs {
		order := job.FlinkOrder
		if answer.Apply {
			order = answer.Jobs[i].Order
		}
		for _, id := range order {
			taken[id]++
		}
	}
	memory.Choices.Requests++
	if !s.hasChoice() {
		memory.Choices.WithoutChoice++
	}
	history := occupancies(memory)
	memory.LoadBalanceMode, memory.TaskManagers = s.request.LoadBalanceMode, make([]decision.RememberedTaskManager, 0, len(s.request.TaskManagers))
	for _, tm := range s.request.TaskManagers {
		occupancy := history[tm.ID].From(s.historyNeededFrom(tm)).With(s.now, tm.Slots-tm.FreeSlots)
		tm.FreeSlots = max(0, tm.FreeSlots-taken[tm.ID])
		memory.TaskManagers = append(memory.TaskManagers,
			decision.RememberedTaskManager{TaskManager: tm, Occupancy: occupancy.With(s.now, tm.Slots-tm.FreeSlots)})
	}
	return memory
}

// historyNeededFrom keeps a busy cluster's memory small. Later readings and polls look no further back.
func (s *situation) historyNeededFrom(tm decision.TaskManager) time.Time {
	if cluster := s.snapshot.Clusters[s.cluster]; cluster != nil {
		return cluster.PolledAt
	}
	if node := s.snapshot.Node(s.locations[tm.ID].Node); node != nil && node.Reading != nil {
		return node.Reading.Start()
	}
	return time.Time{}
}

// hasChoice reports whether two orderings of the request could load the nodes differently.
func (s *situation) hasChoice() bool {
	spare, nodes := 0, map[string]bool{}
	for _, tm := range s.unprojected.TaskManagers {
		if tm.FreeSlots > 0 && !tm.Blocked {
			spare, nodes[tm.Node] = spare+tm.FreeSlots, true
		}
	}
	for _, job := range s.request.Jobs {
		spare -= job.Slots
	}
	return spare > 0 && len(nodes) > 1
}
