package web

import (
	"cmp"
	"context"
	"slices"

	"slotwise/internal/simulate/sweep"
	"slotwise/internal/status"
	"slotwise/internal/store"
	"slotwise/slots"
)

type tuning struct {
	level
	// Shown is the cluster that is previewed.
	Shown    string
	Policies []string
	Delta    float64
	Policy   string
	Slots    slotsField
	// Base is the version that the edit began from. Edited has the keys that it changes.
	Base         int64
	Edited       map[string]bool
	Today, Trial status.Preview
	Rows         []previewRow
	HighestP     float64
	// Sweep is nil until it has ended, and SweepProgress is the share of its time that it has used until then.
	Sweep          *sweep.Result
	SweepProgress  float64
	SlowestSeconds float64
}

type previewRow struct{ Today, Trial slots.NodeResult }

func (p *Pages) tuning(ctx context.Context, q query) (_ any, err error) {
	t := tuning{Policies: slots.Policies()}
	t.level, err = p.level(ctx, q)
	if err != nil {
		return nil, err
	}
	if err := t.readEdit(q); err != nil || len(t.Clusters) == 0 {
		return t, err
	}
	t.Shown = cmp.Or(t.Level, q.Get("preview"), t.Clusters[0])
	if !slices.Contains(t.Clusters, t.Shown) {
		return nil, store.ErrNotFound
	}
	if err := p.preview(ctx, &t); err != nil || q.Get("sweep") == "" {
		return t, err
	}
	t.Sweep, t.SweepProgress, err = p.Sweeper.Soon(ctx, t.Shown)
	for _, one := range cmp.Or(t.Sweep, &sweep.Result{}).Results {
		t.SlowestSeconds = max(t.SlowestSeconds, one.MeanSeconds)
	}
	return t, err
}

// readEdit takes only the fields that were edited, as only those are in the link.
func (t *tuning) readEdit(q query) error {
	t.Edited = map[string]bool{}
	for _, key := range []string{"delta", "policy"} {
		if q.Get(key) != "" {
			t.Edited[key] = true
		}
	}
	base, badBase := q.number("base", float64(t.Version), 0, 1<<53)
	delta, badDelta := q.number("delta", t.Settings.Delta, 0, 1)
	t.Base, t.Delta, t.Slots = t.Version, delta, q.slots()
	if len(t.Edited) > 0 {
		t.Base = int64(base)
	}
	t.Policy = cmp.Or(q.Get("policy"), t.Settings.Policy)
	options := t.Settings.Options()
	options.Policy = t.Policy
	return cmp.Or(badBase, badDelta, options.Validate())
}

func (p *Pages) preview(ctx context.Context, t *tuning) error {
	reaches := func(key string) bool { return t.Edited[key] && !slices.Contains(t.Exceptions(key), t.Shown) }
	trial := status.Trial{Slots: t.Slots.Count}
	if reaches("delta") {
		trial.Delta = &t.Delta
	}
	if reaches("policy") {
		trial.Policy = t.Policy
	}
	both, err := p.Service.Previews(ctx, t.Shown, status.Trial{Slots: t.Slots.Count}, trial)
	if err != nil {
		return err
	}
	t.Today, t.Trial = both[0], both[1]
	t.HighestP = max(highestP(both[0].Nodes), highestP(both[1].Nodes))
	for i, today := range t.Today.Nodes {
		t.Rows = append(t.Rows, previewRow{today, t.Trial.Nodes[i]})
	}
	// A large cluster's rows are cut short, and must keep the nodes that got slots.
	involved := func(row previewRow) int { return min(1, row.Today.Picked+row.Trial.Picked) }
	slices.SortStableFunc(t.Rows, func(a, b previewRow) int { return involved(b) - involved(a) })
	return nil
}
