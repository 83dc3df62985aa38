package report

import (
	"context"
	"maps"
	"time"

	"slotwise/internal/capacity"
	"slotwise/internal/diagnosis"
	"slotwise/internal/fleet"
	"slotwise/internal/record"
	"slotwise/internal/settings"
	"slotwise/internal/store"
)

// Watcher makes a report with no service and no database. It learns as the service does, but only while it watches.
type Watcher struct {
	reporter *Reporter
	learner  capacity.Learner
	learned  *memory
}

// NewWatcher has the default settings.
func NewWatcher(live fleet.Live) *Watcher {
	learned := &memory{speeds: map[string]record.LearnedSpeed{}, demands: map[jobKey][]record.VertexDemand{}}
	return &Watcher{&Reporter{Live: live, Verdicts: &diagnosis.Tracker{}}, capacity.Learner{Live: live, Store: learned}, learned}
}

// Look takes one sample. Call it every few seconds.
func (w *Watcher) Look(ctx context.Context) error {
	if err := w.learner.Learn(ctx); err != nil {
		return err
	}
	_, err := w.reporter.build(ctx, w.learned, 0)
	return err
}

// Report is of all that has been seen.
func (w *Watcher) Report(ctx context.Context) (Report, error) {
	w.learner.StoreSoon()
	if err := w.learner.Learn(ctx); err != nil {
		return Report{}, err
	}
	return w.reporter.build(ctx, w.learned, time.Minute)
}

// memory stands in for Postgres. Its demands are by cluster and job name.
type memory struct {
	speeds  map[string]record.LearnedSpeed
	demands map[jobKey][]record.VertexDemand
}

func (*memory) Rules(context.Context) (store.Rules, error) { return store.DefaultRules(), nil }

func (*memory) State(context.Context, record.Query) (record.State, error) {
	return record.State{Settings: settings.Defaults()}, nil
}

func (*memory) RecordJobSamples(context.Context, string, []record.JobRun) error { return nil }

func (m *memory) Speeds(context.Context, bool) (record.Speeds, error) {
	return record.Speeds{LearnedSpeeds: m.speeds}, nil
}

func (m *memory) RecordSpeeds(_ context.Context, speeds map[string]record.LearnedSpeed) error {
	maps.Copy(m.speeds, speeds)
	return nil
}

func (m *memory) Demands(_ context.Context, cluster, jobName string) ([]record.VertexDemand, error) {
	return m.demands[jobKey{cluster, jobName}], nil
}

func (m *memory) RecordDemands(_ context.Context, cluster, jobName string, demands []record.VertexDemand) error {
	m.demands[jobKey{cluster, jobName}] = demands
	return nil
}
