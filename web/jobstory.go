package web

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"slotwise/internal/record"
	"slotwise/internal/store"
)

// story is what Postgres has of a job.
type story struct {
	Charts []lineChart
	Loans  []record.Loan
	Holds  []record.Hold
	// Open has its advice or its move under way, if any. Ended is newest first.
	Open, Ended []record.Move
	// Settings is nil for a job whose name no setting can have.
	Settings *settingsForm
}

func (p *Pages) storyOf(ctx context.Context, q query, page jobPage, length time.Duration) (*story, error) {
	database, now := p.Service.Store, p.Service.Now()
	since := now.Add(-length)
	samples, samplesErr := database.Samples(ctx, record.JobName{Cluster: page.Cluster, Name: page.Name}, since, now)
	moves, movesErr := database.MovesOfJob(ctx, page.Cluster, page.ID, since)
	loans, loansErr := database.LoansSince(ctx, page.Cluster, since, maxRows)
	holds, _, holdsErr := database.Holds(ctx, page.Cluster, store.Page{Limit: maxRows})
	current, settingsErr := database.Settings(ctx, page.Cluster)
	view, err := p.Service.Of(p.Service.Snapshot(), record.Fleet)
	if err := cmp.Or(samplesErr, movesErr, loansErr, holdsErr, settingsErr, err); err != nil {
		return nil, err
	}
	told := &story{Charts: jobChartsOf(samples, loans, moves), Loans: loans}
	told.Holds = slices.DeleteFunc(holds, func(hold record.Hold) bool {
		return hold.BeganAt.Before(since) || !slices.ContainsFunc(hold.Jobs, func(job record.HeldJob) bool { return job.ID == page.ID })
	})
	slices.SortFunc(moves, func(a, b record.Move) int { return b.ChangedAt.Compare(a.ChangedAt) })
	for _, move := range moves {
		if move.State.HasEnded() {
			told.Ended = append(told.Ended, move)
		} else {
			told.Open = append(told.Open, move)
		}
	}
	if page.Name != "" && !strings.ContainsRune(page.Name, 0) {
		told.Settings = formForJob(page.Cluster, page.Name, current, view.Known().Overrides(record.Fleet))
		told.Settings.Then = q.With()
	}
	return told, nil
}
