// Package sweep tries each δ on a cluster's recorded history, inside the service.
package sweep

import (
	"context"
	"errors"
	"time"

	"slotwise/internal/record"
	"slotwise/internal/simulate"
	"slotwise/internal/status"
	"slotwise/slots"
)

const (
	span = 24 * time.Hour
	// maxScores bounds the memory. A large cluster so replays less than the whole span.
	maxScores  = 100_000
	longestRun = 20 * time.Second
	keptFor    = time.Minute
)

// Result is modelled, not measured.
type Result struct {
	WhyNone          string            `json:"whyNone,omitempty" doc:"Why there are no results"`
	Hours            float64           `json:"hours" doc:"How much history was replayed"`
	Results          []simulate.Result `json:"results" doc:"Of fsace, at each tenth of δ"`
	RecommendedDelta float64           `json:"recommendedDelta"`
	ComputedAt       time.Time         `json:"computedAt"`
}

// Sweeper runs one sweep at a time, and keeps each for a minute, so that open pages can't crowd
// out orderings.
type Sweeper struct {
	service *status.Service
	turn    chan struct{}
	recent  map[string]Result
}

// New returns a sweeper of the service's clusters.
func New(service *status.Service) *Sweeper {
	return &Sweeper{service: service, turn: make(chan struct{}, 1), recent: map[string]Result{}}
}

// Of returns [store.ErrNotFound] for an unknown cluster.
func (s *Sweeper) Of(ctx context.Context, cluster string) (Result, error) {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return Result{}, ctx.Err()
	}
	if result := s.recent[cluster]; s.service.Now().Sub(result.ComputedAt) < keptFor {
		return result, nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), longestRun)
	defer cancel()
	result := Result{Results: []simulate.Result{}, ComputedAt: s.service.Now()}
	model, err := s.modelOf(ctx, cluster)
	if errors.Is(err, simulate.ErrNoHistory) {
		result.WhyNone = err.Error()
		return result, nil
	}
	if err != nil {
		return result, err
	}
	if comparison, err := simulate.Sweep(ctx, model); err != nil {
		result.WhyNone = "the service could not replay it (" + err.Error() + "); try slotwise simulate --history " + cluster
	} else {
		result.Hours, result.Results, result.RecommendedDelta = model.Trace.Span()/3600, comparison.Sweep, comparison.RecommendedDelta
	}
	s.recent[cluster] = result
	return result, nil
}

// modelOf has the defaults of slotwise simulate.
func (s *Sweeper) modelOf(ctx context.Context, cluster string) (model simulate.Model, err error) {
	nodes, taskManagers, err := s.service.Export(ctx, cluster)
	if err != nil {
		return model, err
	}
	current, err := s.service.Store.Settings(ctx, cluster)
	if err != nil {
		return model, err
	}
	model = simulate.Model{Cluster: slots.Request{Options: current.Settings.Options()}, SlotMemory: 256 << 20, ReadingDelay: 15, Seed: 1}
	now := s.service.Now()
	err = model.SetHistory(slots.Request{Nodes: nodes, TaskManagers: taskManagers}, func(node string) ([]record.NodeScore, error) {
		return s.service.Store.ScoreHistory(ctx, node, now.Add(-span), now, max(1, maxScores/len(nodes)))
	})
	if err == nil {
		model.Jobs = simulate.Stream{Jobs: 500, Seconds: 120, Load: 0.3}.Draw(model)
	}
	return model, err
}
