// Package sweep tries each δ on a cluster's recorded history, inside the service.
package sweep

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"slotwise/internal/fleet"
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
	Advice           string            `json:"advice,omitempty" doc:"The same in words"`
	ComputedAt       time.Time         `json:"computedAt"`
}

// Sweeper runs one sweep at a time, and keeps each for a minute, so that open pages can't crowd
// out orderings.
type Sweeper struct {
	service *status.Service
	history History
	running singleflight.Group
	recent  map[string]Result
	// beganAt is that of the sweep that runs, or ran last.
	beganAt atomic.Pointer[time.Time]
}

// History has the nodes' past usage, by name.
type History func(ctx context.Context, since, until time.Time) (map[string][]fleet.PastUsage, error)

// New returns a sweeper of the service's clusters. The history, which may be nil, covers the time before the service's own.
func New(service *status.Service, history History) *Sweeper {
	return &Sweeper{service: service, history: history, recent: map[string]Result{}}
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

// Soon is [Sweeper.Of] for a page. If the result takes over a moment, the sweep goes on, and Soon returns
// the share of its time limit that it has used.
func (s *Sweeper) Soon(ctx context.Context, cluster string) (_ *Result, progress float64, _ error) {
	var result Result
	done := make(chan error, 1)
	go func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
		defer cancel()
		var err error
		result, err = s.Of(ctx, cluster)
		done <- err
	}()
	select {
	case err := <-done:
		return &result, 1, err
	case <-time.After(200 * time.Millisecond):
		return nil, min(1, float64(time.Since(*cmp.Or(s.beganAt.Load(), new(time.Now()))))/float64(timeout)), nil
	}
}

func (s *Sweeper) recentOrNew(ctx context.Context, cluster string) (Result, error) {
	if result := s.recent[cluster]; s.service.Now().Sub(result.ComputedAt) < keptFor {
		return result, nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	result := Result{Results: []simulate.Result{}, ComputedAt: s.service.Now()}
	s.beganAt.Store(new(time.Now()))
	model, err := s.modelOf(ctx, cluster)
	if err != nil && ctx.Err() != nil {
		result.WhyNone = "its history could not be read within " + timeout.String() + "; try slotwise simulate --history " + cluster
		s.recent[cluster] = result
		return result, nil
	}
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
		result.RecommendedDelta, result.Advice = comparison.RecommendedDelta, comparison.Advice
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
	scores, err := s.scoresOf(ctx, nodes)
	if err != nil {
		return model, err
	}
	err = model.SetHistory(slots.Request{Nodes: nodes, TaskManagers: taskManagers}, func(node string) ([]record.NodeScore, error) {
		return scores[node], nil
	})
	if err == nil {
		model.Jobs = simulate.Stream{Jobs: 500, Seconds: 120, Load: 0.3}.Draw(model)
	}
	return model, err
}

// scoresOf are by node.
func (s *Sweeper) scoresOf(ctx context.Context, nodes []slots.Node) (map[string][]record.NodeScore, error) {
	now := s.service.Now()
	scores := map[string][]record.NodeScore{}
	oldest, limit := now, max(1, maxScores/max(1, len(nodes)))
	for _, node := range nodes {
		own, err := s.service.Store.ScoreHistory(ctx, node.Name, now.Add(-span), now, limit)
		if err != nil {
			return nil, err
		}
		scores[node.Name] = own
		if len(own) > 0 && own[len(own)-1].RecordedAt.Before(oldest) {
			oldest = own[len(own)-1].RecordedAt
		}
	}
	if s.history == nil || now.Sub(oldest) > span-time.Hour {
		return scores, nil
	}
	// If that source fails, the doctor says so, and the result says how short its history is.
	limited, cancel := context.WithTimeout(ctx, timeout/2)
	defer cancel()
	earlier, _ := s.history(limited, now.Add(-span), oldest)
	for alias, usages := range maps.Clone(earlier) {
		if node := s.service.Snapshot().Node(alias); node != nil {
			earlier[node.Name] = usages
		}
	}
	for _, node := range nodes {
		for _, past := range slices.Backward(earlier[node.Name]) {
			score := record.NodeScore{RecordedAt: past.At, Allocatable: node.Allocatable, Usage: &past.Usage, TaskManagerCPU: past.TaskManagerCPU}
			if len(scores[node.Name]) < limit {
				scores[node.Name] = append(scores[node.Name], score)
			}
		}
	}
	return scores, nil
}
