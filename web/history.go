package web

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"slotwise/internal/record"
	"slotwise/internal/settings"
	"slotwise/internal/store"
)

// level is the settings of one cluster or of all, with their history.
type level struct {
	store.CurrentSettings
	// Level is the cluster to change, or empty for all.
	Level    string
	Clusters []string
	History  []store.SettingsVersion
	Older    string
	// Undo is nil unless one waits for its confirmation.
	Undo *undo

	rules record.Rules
}

// undo is a rollback, or the removal of all of a cluster's own settings.
type undo struct {
	Lead, Button, Done string
	Method, Path, Body string
	// Changes has all that it would change. IsOutdated is set if someone has changed the settings since it was asked for.
	Changes    []string
	IsOutdated bool
}

func settingsPathOf(cluster string) string {
	if cluster == record.Fleet {
		return "settings"
	}
	return "clusters/" + cluster + "/settings"
}

func (l level) Path() string { return settingsPathOf(l.Level) }
func (l level) For() string  { return cmp.Or(l.Level, "all clusters") }

// Exceptions are the clusters that a change of the fleet's value does not reach.
func (l level) Exceptions(key string) []string {
	if l.Level != record.Fleet || (key == "mode" && l.Settings.Mode == settings.Off) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(l.Clusters), func(name string) bool { return l.rules.Overrides(name)[key] == nil })
}

func (p *Pages) level(ctx context.Context, q query) (l level, err error) {
	l.Level = q.Get("cluster")
	page, err := q.page(20)
	if err != nil {
		return l, err
	}
	var settingsErr, rulesErr, historyErr error
	l.CurrentSettings, settingsErr = p.Service.Store.Settings(ctx, l.Level)
	l.rules, rulesErr = p.Service.Store.Rules(ctx)
	l.History, historyErr = p.Service.Store.SettingsHistory(ctx, &l.Level, page)
	l.Clusters, err = p.Service.ClusterNames(ctx)
	if err := cmp.Or(settingsErr, rulesErr, historyErr, err); err != nil {
		return l, err
	}
	if len(l.History) > 0 {
		l.Older = older(page, len(l.History), l.History[len(l.History)-1].Version)
	}
	if l.Level != record.Fleet && l.Version == 0 && !slices.Contains(l.Clusters, l.Level) {
		return l, store.ErrNotFound
	}
	if l.Level != record.Fleet && !slices.Contains(l.Clusters, l.Level) {
		l.Clusters = append(l.Clusters, l.Level) // A cluster that is gone keeps its settings.
	}
	l.Undo, err = p.undoOf(ctx, q, l)
	return l, err
}

// undoOf holds an undo to the version in its link, so that it never takes in a change that nobody has seen listed.
func (p *Pages) undoOf(ctx context.Context, q query, l level) (asked *undo, err error) {
	var remaining settings.Overrides
	switch {
	case q.Get("rollback") != "":
		asked, remaining, err = p.rollbackOf(ctx, q, l)
	case q.Get("inherit") != "" && l.Level != record.Fleet:
		removals := map[string]any{}
		for key := range l.Overrides {
			removals[key] = nil
		}
		asked = &undo{
			Lead: "This removes all of the cluster's own settings, and those for its jobs", Button: "Confirm the removal",
			Done: "The fleet's settings are in force.", Method: "PATCH", Path: l.Path(), Body: patchOf(removals),
		}
	default:
		return nil, nil
	}
	seen, badVersion := q.number("seen", float64(l.Version), 0, 1<<53)
	if err := cmp.Or(err, badVersion); err != nil {
		return nil, err
	}
	after, err := l.With(remaining)
	asked.Changes, asked.IsOutdated = changesOf(l, remaining, after), int64(seen) != l.Version
	return asked, err
}

func (p *Pages) rollbackOf(ctx context.Context, q query, l level) (*undo, settings.Overrides, error) {
	version, err := q.number("rollback", 0, 1, 1<<53)
	if err != nil {
		return nil, nil, err
	}
	cluster, before, err := p.Service.Store.SettingsBefore(ctx, int64(version))
	if err == nil && cluster != l.Level {
		err = store.ErrNotFound
	}
	return &undo{
		Lead: "This undoes that change and all later ones", Button: "Confirm the rollback", Done: "Rolled back.",
		Method: "POST", Path: fmt.Sprintf("settings/history/%.0f/rollback", version),
	}, before, err
}

// changesOf gives a value in force where that changes, and else what is set, as the two say different things.
func changesOf(l level, overrides settings.Overrides, after settings.Settings) []string {
	changes := l.Settings.ChangesTo(after)
	for _, change := range overrides.Since(l.Overrides) {
		key, _, _ := strings.Cut(change, " ")
		if !slices.ContainsFunc(changes, func(other string) bool { return strings.HasPrefix(other, key) }) {
			changes = append(changes, change)
		}
	}
	return changes
}
