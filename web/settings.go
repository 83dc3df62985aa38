package web

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"slotwise/internal/record"
	"slotwise/internal/settings"
)

type settingsPage struct {
	level
	Rows    []settingRow
	JobRows []jobSetting
	// Inherit is the patch that removes all of a cluster's own settings. It is empty if it has none.
	Inherit string
	// OwnModes are the clusters that the fleet's mode does not reach.
	OwnModes []string
	// IsFleetOff is set on a cluster's page, whose own mode then has no effect.
	IsFleetOff bool
}

type settingRow struct {
	settings.Description
	// From is "default", "fleet" or "cluster".
	From string
}

type jobSetting struct{ Job, Key, Value, From string }

func (p *Pages) settings(ctx context.Context, q query) (_ any, err error) {
	var page settingsPage
	page.level, err = p.level(ctx, q)
	if err != nil {
		return nil, err
	}
	rules, err := p.Service.Store.Rules(ctx)
	if err != nil {
		return nil, err
	}
	ofTheFleet, ofTheCluster := rules.Overrides(record.Fleet), page.Overrides
	if page.Level == record.Fleet {
		ofTheCluster = nil
	}
	page.IsFleetOff = page.Level != record.Fleet && page.Inherited.Mode == settings.Off
	if page.Level == record.Fleet && page.Settings.Mode != settings.Off {
		page.OwnModes = slices.DeleteFunc(slices.Clone(page.Clusters), func(name string) bool { return rules.Overrides(name)["mode"] == nil })
	}
	for _, setting := range page.Settings.Describe() {
		if setting.Key != "movesPerHour" || page.Level == record.Fleet {
			page.Rows = append(page.Rows, settingRow{setting, sourceOf(setting.Key, ofTheFleet, ofTheCluster)})
		}
	}
	page.JobRows = jobSettingsOf(ofTheFleet.ForJobs(), ofTheCluster.ForJobs())
	if len(ofTheCluster) == 0 {
		return page, nil
	}
	removals := map[string]any{}
	for key := range ofTheCluster {
		removals[key] = nil
	}
	patch, err := json.Marshal(removals)
	page.Inherit = string(patch)
	return page, err
}

func sourceOf(key string, ofTheFleet, ofTheCluster settings.Overrides) string {
	switch {
	case ofTheCluster[key] != nil:
		return "cluster"
	case ofTheFleet[key] != nil:
		return "fleet"
	}
	return "default"
}

func jobSettingsOf(ofTheFleet, ofTheCluster map[string]settings.Overrides) (rows []jobSetting) {
	names := slices.Concat(slices.Collect(maps.Keys(ofTheFleet)), slices.Collect(maps.Keys(ofTheCluster)))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		inForce := settings.Overrides{}
		maps.Copy(inForce, ofTheFleet[name])
		maps.Copy(inForce, ofTheCluster[name])
		for _, key := range slices.Sorted(maps.Keys(inForce)) {
			rows = append(rows, jobSetting{name, key, string(inForce[key]), sourceOf(key, ofTheFleet[name], ofTheCluster[name])})
		}
	}
	return rows
}
