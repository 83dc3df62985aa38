package web

import (
	"context"
	"encoding/json"
	"html/template"
	"maps"
	"slices"
	"strings"

	"slotwise/internal/record"
	"slotwise/internal/settings"
	"slotwise/internal/store"
)

type settingsPage struct {
	level
	Form    *settingsForm
	JobRows []jobSetting
	// IsFleetOff is set on a cluster's page, whose own mode then has no effect.
	IsFleetOff bool
}

// settingsForm edits the fleet, a cluster, or the jobs of one name in a cluster.
type settingsForm struct {
	// For is whose settings they are, and Above whose they would be without their own. Job is empty but for a job's.
	For, Above, Job string
	Path            string
	Version         int64
	Then            template.URL
	Rows            []settingRow
}

type settingRow struct {
	settings.Description
	// From is "default", "fleet", "cluster" or "job".
	From string
	// Removal is the patch that removes the form's own value. It is empty if there is none, and for the fleet.
	Removal string
	// Exceptions are the clusters that the fleet's value does not reach.
	Exceptions []string
}

type jobSetting struct{ Job, Key, Value, From string }

func (p *Pages) settings(ctx context.Context, q query) (_ any, err error) {
	var page settingsPage
	page.level, err = p.level(ctx, q)
	if err != nil {
		return nil, err
	}
	ofTheFleet, ofTheCluster := page.rules.Overrides(record.Fleet), page.Overrides
	page.Form = &settingsForm{For: page.For(), Above: "fleet", Path: page.Path(), Version: page.Version, Then: q.With()}
	if page.Level == record.Fleet {
		ofTheCluster = nil
	}
	page.IsFleetOff = page.Level != record.Fleet && page.Inherited.Mode == settings.Off
	for _, setting := range page.Settings.Describe() {
		row := settingRow{Description: setting, From: sourceOf(setting.Key, ofTheFleet, ofTheCluster), Exceptions: page.Exceptions(setting.Key)}
		if row.From == "cluster" {
			row.Removal = patchOf(map[string]any{setting.Key: nil})
		}
		if setting.Key != "movesPerHour" || page.Level == record.Fleet {
			page.Form.Rows = append(page.Form.Rows, row)
		}
	}
	page.JobRows = jobSettingsOf(ofTheFleet.ForJobs(), ofTheCluster.ForJobs())
	return page, nil
}

func formForJob(cluster, name string, current store.CurrentSettings, ofTheFleet settings.Overrides) *settingsForm {
	form := &settingsForm{For: "this job", Above: "cluster", Job: name, Path: settingsPathOf(cluster), Version: current.Version}
	own, inAllClusters := current.Overrides.ForJobs()[name], ofTheFleet.ForJobs()[name]
	for _, setting := range current.Settings.DescribeJob(name) {
		row := settingRow{Description: setting, From: sourceOf(setting.Key, ofTheFleet, current.Overrides)}
		if inAllClusters[setting.Key] != nil {
			row.From = "job, in all clusters"
		}
		if own[setting.Key] != nil {
			row.From, row.Removal = "job", patchOf(map[string]any{"jobs": map[string]any{name: map[string]any{setting.Key: nil}}})
		}
		form.Rows = append(form.Rows, row)
	}
	return form
}

func patchOf(values map[string]any) string {
	patch, _ := json.Marshal(values) // Maps of text always encode.
	return string(patch)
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
			rows = append(rows, jobSetting{name, key, strings.Trim(string(inForce[key]), `"`), sourceOf(key, ofTheFleet[name], ofTheCluster[name])})
		}
	}
	return rows
}
