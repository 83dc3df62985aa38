package report

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"slotwise/internal/capacity"
	"slotwise/internal/diagnosis"
	"slotwise/internal/fleet"
	"slotwise/internal/plan"
	"slotwise/internal/record"
	"slotwise/internal/settings"
)

// Watcher makes a report with no service and no database. It learns as the service does, but only while it watches.
type Watcher struct {
	reporter *Reporter
	learner  capacity.Learner
}

// NewWatcher has the default settings.
func NewWatcher(live fleet.Live) *Watcher {
	learned := &memory{learned: record.Learned{LearnedSpeeds: record.Speeds{}, Jobs: map[record.JobName]record.JobHistory{}}}
	// With no database, each read of stored state is left out as in an outage.
	views := &capacity.Views{Live: live, Source: learned, Outage: func() error { return errors.ErrUnsupported }}
	return &Watcher{&Reporter{Planner: &plan.Planner{Views: views, Verdicts: &diagnosis.Tracker{}}}, capacity.Learner{Views: views, Store: learned}}
}

// Look takes one sample. Call it every few seconds.
func (w *Watcher) Look(ctx context.Context) error {
	_, err := w.learnAndReport(ctx, 0)
	return err
}

// Report is of all that has been seen.
func (w *Watcher) Report(ctx context.Context) (Report, error) {
	w.learner.StoreSoon()
	return w.learnAndReport(ctx, time.Minute)
}

func (w *Watcher) learnAndReport(ctx context.Context, planningTime time.Duration) (Report, error) {
	if err := errors.Join(w.learner.Renew(ctx), w.learner.Learn(ctx)); err != nil {
		return Report{}, err
	}
	return w.reporter.build(ctx, planningTime)
}

// memory stands in for Postgres. Its views share its maps, as all of a watch runs on one goroutine.
type memory struct {
	learned record.Learned
}

func (*memory) State(context.Context, record.Query) (record.State, error) { return record.State{}, nil }

func (*memory) RulesVersion(context.Context) (int64, error) { return 0, nil }

func (*memory) Rules(context.Context) (record.Rules, error) {
	return record.NewRules(settings.Defaults(), nil), nil
}

func (m *memory) Learned(context.Context, []record.JobName) (record.Learned, error) {
	return m.learned, nil
}

func (*memory) RecordJobSamples(context.Context, string, []record.JobRun) error { return nil }

func (m *memory) RecordSpeeds(_ context.Context, speeds record.Speeds) error {
	maps.Copy(m.learned.LearnedSpeeds, speeds)
	return nil
}

func (m *memory) RecordDemands(_ context.Context, job record.JobName, demands record.Demands, _ []string) error {
	others := slices.DeleteFunc(m.learned.Jobs[job].Demands, func(old record.VertexDemand) bool { return old.Job == demands[0].Job })
	m.learned.Jobs[job] = record.JobHistory{Demands: slices.Concat(demands, others)}
	return nil
}
