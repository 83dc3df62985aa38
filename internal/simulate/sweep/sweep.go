// Package sweep tries each δ on a cluster's recorded history, inside the service.
package sweep

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/singleflight"

	"slotwise/internal/record"
	"slotwise/internal/simulate"
	"slotwise/internal/status"
	"slotwise/slots"
)

const (
	span = 24 * time.Hour
	// maxScores bounds the memory. A large cluster therefore replays less than the whole span.
	maxScores = 100_000
	timeout   = 20 * time.Second
	keptFor   = time.Minute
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
	running singleflight.Group
	recent  map[string]Result
}

// New returns a sweeper of the service's clusters.
func New(service *status.Service) *Sweeper {
	return &Sweeper{service: service, recent: map[string]Result{}}
}

// Of returns [store.ErrNotFound] for an unknown cluster.
func (s *Sweeper) Of(ctx context.Context, cluster string) (Result, error) {
	type answer struct {
		cluster string
		result  Result
	}
	// All clusters share one key, so that only one sweep runs. A caller that joined another cluster's sweep asks again.
	for ctx.Err() == nil {
		shared, err, _ := s.running.Do("", func() (any, error) {
			result, err := s.recentOrNew(ctx, cluster)
			return answer{cluster, result}, err
		})
		if got := shared.(answer); got.cluster == cluster {
			return got.result, err
		}
	}
	return Result{}, ctx.Err()
}

func (s *Sweeper) recentOrNew(ctx context.Context, cluster string) (Result, error) {
	if result := s.recent[cluster]; s.service.Now().Sub(result.ComputedAt) < keptFor {
		return result, nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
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
		result.Hours = model.Trace.Span() / 3600
		result.Results = comparison.Sweep
		result.RecommendedDelta = comparison.RecommendedDelta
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
