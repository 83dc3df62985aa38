package web

import (
	"context"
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
	// Rollback is nil unless one waits for its confirmation.
	Rollback *rollback
}

type rollback struct {
	Version int64
	// Changes has all that it would change, which includes what later versions have changed.
	Changes []string
}

func (p *Pages) level(ctx context.Context, q query) (l level, err error) {
	l.Level = q.Get("cluster")
	page, err := q.page(20)
	if err != nil {
		return l, err
	}
	l.CurrentSettings, err = p.Service.Store.Settings(ctx, l.Level)
	if err != nil {
		return l, err
	}
	l.History, err = p.Service.Store.SettingsHistory(ctx, &l.Level, page)
	if err != nil {
		return l, err
	}
	if len(l.History) > 0 {
		l.Older = older(page, len(l.History), l.History[len(l.History)-1].Version)
	}
	l.Clusters, err = p.Service.ClusterNames(ctx)
	if err != nil {
		return l, err
	}
	if l.Level != record.Fleet && l.Version == 0 && !slices.Contains(l.Clusters, l.Level) {
		return l, store.ErrNotFound
	}
	if l.Level != record.Fleet && !slices.Contains(l.Clusters, l.Level) {
		l.Clusters = append(l.Clusters, l.Level) // A cluster that is gone keeps its settings.
	}
	l.Rollback, err = p.rollbackOf(ctx, q, l)
	return l, err
}

func (p *Pages) rollbackOf(ctx context.Context, q query, l level) (*rollback, error) {
	version, err := q.number("rollback", 0, 0, 1<<53)
	if err != nil || version == 0 {
		return nil, err
	}
	cluster, before, err := p.Service.Store.SettingsBefore(ctx, int64(version))
	if err != nil {
		return nil, err
	}
	if cluster != l.Level {
		return nil, store.ErrNotFound
	}
	after, err := l.With(before)
	return &rollback{int64(version), changesOf(l, before, after)}, err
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

type changeList struct {
	Entries []store.AuditEntry
	Older   string
}

func (p *Pages) changes(ctx context.Context, q query) (any, error) {
	page, err := q.page(50)
	if err != nil {
		return nil, err
	}
	entries, err := p.Service.Store.Audit(ctx, page)
	list := changeList{Entries: entries}
	if len(entries) > 0 {
		list.Older = older(page, len(entries), entries[len(entries)-1].Sequence)
	}
	return list, err
}
