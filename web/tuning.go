package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"slotwise/internal/simulate/sweep"
	"slotwise/internal/status"
	"slotwise/internal/store"
	"slotwise/slots"
)

type tuning struct {
	store.CurrentSettings
	// Level is the cluster to change, or empty for all. Shown is the one that is previewed.
	Level, Shown       string
	Clusters, Policies []string
	Delta              float64
	Policy             string
	Slots              int
	// Base is the version that the edit began from, and Patch is the edit, if there is one.
	Base         int64
	Patch        string
	Today, Trial status.Preview
	HighestP     float64
	// Overridden are the edited keys that the shown cluster sets for itself.
	Overridden     []string
	Sweep          *sweep.Result
	SlowestSeconds float64
	History        []store.SettingsVersion
}

func (p Pages) tuning(ctx context.Context, q query) (_ any, err error) {
	t := tuning{Level: q.Get("cluster"), Policies: slots.Policies()}
	t.CurrentSettings, err = p.Service.Store.Settings(ctx, t.Level)
	if err != nil {
		return nil, err
	}
	patch, err := t.readEdit(q)
	if err != nil {
		return nil, err
	}
	t.History, err = p.Service.Store.SettingsHistory(ctx, &t.Level, store.Page{Limit: 20})
	if err != nil {
		return nil, err
	}
	t.Clusters, err = p.Service.ClusterNames(ctx)
	if err != nil || len(t.Clusters) == 0 {
		return t, err
	}
	t.Shown = cmp.Or(t.Level, q.Get("preview"), t.Clusters[0])
	if !slices.Contains(t.Clusters, t.Shown) {
		return nil, store.ErrNotFound
	}
	if err := p.preview(ctx, &t, patch); err != nil || q.Get("sweep") == "" {
		return t, err
	}
	result, err := p.Sweeper.Of(ctx, t.Shown)
	for _, one := range result.Results {
		t.SlowestSeconds = max(t.SlowestSeconds, one.MeanSeconds)
	}
	t.Sweep = &result
	return t, err
}

// readEdit returns only what differs, so that a cluster goes on inheriting the rest.
func (t *tuning) readEdit(q query) (map[string]any, error) {
	base, badBase := q.number("base", float64(t.Version), 0, 1<<53)
	delta, badDelta := q.number("delta", t.Settings.Delta, 0, 1)
	count, badSlots := q.slots()
	t.Base = int64(base)
	t.Delta = delta
	t.Slots = count
	t.Policy = cmp.Or(q.Get("policy"), t.Settings.Policy)
	options := t.Settings.Options()
	options.Policy = t.Policy
	patch := map[string]any{}
	if t.Delta != t.Settings.Delta {
		patch["delta"] = t.Delta
	}
	if t.Policy != t.Settings.Policy {
		patch["policy"] = t.Policy
	}
	body, err := json.Marshal(patch)
	if len(patch) > 0 {
		t.Patch = string(body)
	}
	return patch, cmp.Or(badBase, badDelta, badSlots, options.Validate(), err)
}

func (p Pages) preview(ctx context.Context, t *tuning, patch map[string]any) error {
	own, err := p.Service.Store.Settings(ctx, t.Shown)
	reaches := func(key string) bool {
		if patch[key] != nil && t.Level == store.Fleet && own.Overrides[key] != nil {
			t.Overridden = append(t.Overridden, key)
			return false
		}
		return patch[key] != nil
	}
	trial := status.Trial{Slots: t.Slots}
	if reaches("delta") {
		trial.Delta = &t.Delta
	}
	if reaches("policy") {
		trial.Policy = t.Policy
	}
	both, previewErr := p.Service.Previews(ctx, t.Shown, status.Trial{Slots: t.Slots}, trial)
	if err := errors.Join(err, previewErr); err != nil {
		return err
	}
	t.Today, t.Trial = both[0], both[1]
	t.HighestP = max(highestP(both[0].Nodes), highestP(both[1].Nodes))
	return nil
}
