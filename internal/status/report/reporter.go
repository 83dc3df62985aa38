package report

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"slotwise/internal/fleet"
	"slotwise/internal/plan"
	"slotwise/internal/plan/lending"
	"slotwise/internal/record"
	"slotwise/internal/settings"
	"slotwise/internal/status"
	"slotwise/internal/store"
)

const (
	// A plan takes up to a second, so a pass stops planning after its time.
	planningAhead, planningOnAsked = 300 * time.Millisecond, 5 * time.Second
	latestAge                      = 2 * time.Minute
	movesLookedAt                  = 200
)

// Reporter is safe for concurrent use.
type Reporter struct {
	*plan.Planner
	latest atomic.Pointer[Report]
	sizes  atomic.Pointer[map[plan.Job]*lending.RightSize]
}

// Latest never waits. It is nil unless a report was made lately.
func (r *Reporter) Latest() *Report {
	if latest := r.latest.Load(); latest != nil && r.Now().Sub(latest.MadeAt) < latestAge {
		return latest
	}
	return nil
}

// Refresh makes the report that Latest gives.
func (r *Reporter) Refresh(ctx context.Context, database *store.Store) error {
	_, err := r.withHistory(ctx, database, planningAhead)
	return err
}

// Make is for someone who waits for it.
func (r *Reporter) Make(ctx context.Context, database *store.Store) (Report, error) {
	return r.withHistory(ctx, database, planningOnAsked)
}

func (r *Reporter) withHistory(ctx context.Context, database *store.Store, planningTime time.Duration) (Report, error) {
	report, err := r.build(ctx, planningTime)
	if err != nil {
		return Report{}, err
	}
	err = r.Try(ctx, func(ctx context.Context) (err error) {
		report.History, err = historyIn(ctx, database)
		return err
	})
	if err != nil {
		report.Gaps = append(report.Gaps, "the past decisions and moves: the database "+store.TroubleOf(err).Describe())
	} else {
		r.addSizes(&report)
	}
	r.latest.Store(&report)
	return report, nil
}

func historyIn(ctx context.Context, database *store.Store) (*History, error) {
	shadow, shadowErr := database.Tally(ctx, store.Filter{Mode: settings.Shadow})
	applied, appliedErr := database.Tally(ctx, store.Filter{Mode: settings.Apply})
	moves, _, err := database.EndedMoves(ctx, record.Fleet, store.Page{Limit: movesLookedAt})
	loans, loansErr := database.OpenLoans(ctx)
	if err := cmp.Or(shadowErr, appliedErr, loansErr, err); err != nil {
		return nil, err
	}
	restarted := slices.DeleteFunc(moves, func(move record.Move) bool { return !move.WasMade() })
	return &History{Shadow: shadow, Applied: applied, Moves: restarted, Loans: loans}, nil
}

func (r *Reporter) build(ctx context.Context, planningTime time.Duration) (Report, error) {
	snapshot := r.Snapshot()
	view, err := r.Of(snapshot, record.Fleet)
	if err != nil {
		return Report{}, err
	}
	report := Report{MadeAt: view.Now(), Jobs: []Job{}, Fleet: fleetOf(view), Gaps: gapsOf(snapshot)}
	for name := range snapshot.Clusters {
		view, err := r.Of(snapshot, name)
		if err != nil {
			return Report{}, err
		}
		for _, job := range status.JobsOf(view, r.Verdicts) {
			report.Jobs = append(report.Jobs, Job{Cluster: name, ID: job.ID, Name: job.Name, Diagnosis: job.Diagnosis, Throughput: job.Throughput, CPU: job.CPU})
		}
	}
	var short []plan.Job
	for _, job := range report.Jobs {
		if plan.IsNeededFor(job.Verdict) {
			short = append(short, plan.Job{Cluster: job.Cluster, ID: job.ID})
		}
	}
	plans, err := r.PlanAll(ctx, snapshot, short, planningTime)
	for i, job := range report.Jobs {
		report.Jobs[i].Prediction = plan.Predict(job.Verdict, plans[plan.Job{Cluster: job.Cluster, ID: job.ID}])
	}
	rank(report.Jobs)
	report.Headline = report.headline()
	return report, err
}

func gapsOf(snapshot *fleet.Snapshot) []string {
	gaps := []string{}
	for _, source := range snapshot.Sources {
		if source.Error != "" || source.PolledAt.IsZero() {
			gaps = append(gaps, fmt.Sprintf("%s %s: %s", source.Kind, source.Name, cmp.Or(source.Error, "it has not answered yet")))
		}
	}
	return gaps
}
