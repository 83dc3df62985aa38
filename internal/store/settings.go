package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"slotwise/internal/record"
	"slotwise/internal/settings"
)

// SettingsVersion is one change of the settings.
type SettingsVersion struct {
	Version   int64              `json:"version"`
	Cluster   string             `json:"cluster,omitempty" doc:"Absent for the fleet's settings"`
	Overrides settings.Overrides `json:"overrides" doc:"All that was set at this level after the change"`
	Before    settings.Overrides `json:"before" doc:"The same before the change"`
	ChangedAt time.Time          `json:"changedAt"`
	ChangedBy string             `json:"changedBy,omitempty" doc:"Absent if it was not recorded"`
}

// CurrentSettings are the settings in force for the fleet or for a cluster.
type CurrentSettings struct {
	Settings settings.Settings
	// Overrides and Version are of this level alone. Version is 0 until the first change.
	Overrides settings.Overrides
	Version   int64
	// Inherited are those of the level above.
	Inherited settings.Settings
	level     string
}

// With is what would be in force if the level had other overrides. An error is a [*slots.FieldError].
func (c CurrentSettings) With(overrides settings.Overrides) (settings.Settings, error) {
	if c.level == record.Fleet {
		return c.Inherited.With(overrides)
	}
	return c.Inherited.ForCluster(overrides)
}

func (s *Store) queueSettings(batch *pgx.Batch, cluster string, current *CurrentSettings) {
	current.Settings = s.Defaults
	levels := []string{record.Fleet}
	if cluster != record.Fleet {
		levels = append(levels, cluster)
	}
	for _, level := range levels {
		batch.Queue(`SELECT version, overrides FROM settings_versions WHERE cluster = $1 ORDER BY version DESC LIMIT 1`, level).
			QueryRow(func(row pgx.Row) error {
				*current = CurrentSettings{Inherited: current.Settings, Overrides: settings.Overrides{}, level: level}
				err := optional(row.Scan(&current.Version, &current.Overrides))
				if err != nil {
					return err
				}
				current.Settings, err = current.With(current.Overrides)
				return record.InStoredSettings(err)
			})
	}
}

// Settings returns the defaults, under the fleet's overrides, under the cluster's.
func (s *Store) Settings(ctx context.Context, cluster string) (CurrentSettings, error) {
	var current CurrentSettings
	batch := &pgx.Batch{}
	s.queueSettings(batch, cluster, &current)
	err := s.pool.SendBatch(ctx, batch).Close()
	return current, err
}

// VersionCheck reports whether a change may be applied on top of a version.
type VersionCheck func(version int64) bool

// PatchSettings applies the whole patch or none of it. It returns [ErrConflict] unless expects
// accepts the current version.
func (s *Store) PatchSettings(
	ctx context.Context,
	cluster string,
	patch settings.Overrides,
	expects VersionCheck,
) (CurrentSettings, error) {
	return s.changeSettings(ctx, cluster, expects, func(stored settings.Overrides) (settings.Overrides, error) {
		if len(patch) == 0 {
			return nil, nil
		}
		return stored.Patched(patch)
	})
}

// SettingsBefore returns the level of a version, and what was set there before it.
func (s *Store) SettingsBefore(ctx context.Context, version int64) (cluster string, before settings.Overrides, err error) {
	// Before a level's first version nothing was set, unless retention has taken the earlier ones.
	err = s.pool.QueryRow(ctx, `
		SELECT cluster, coalesce(before, '{}') FROM (
			SELECT cluster, version, lag(overrides) OVER (ORDER BY version) AS before, count(*) OVER () AS kept
			FROM settings_versions WHERE cluster = (SELECT cluster FROM settings_versions WHERE version = $1)) AS level
		WHERE version = $1 AND (before IS NOT NULL OR kept < $2)`, version, settingsVersionsKept).Scan(&cluster, &before)
	return cluster, before, found(err)
}

// RollBackSettings puts a level back as it was before one of its versions, as a new version.
func (s *Store) RollBackSettings(ctx context.Context, version int64, expects VersionCheck) (CurrentSettings, error) {
	cluster, before, err := s.SettingsBefore(ctx, version)
	if err != nil {
		return CurrentSettings{}, err
	}
	return s.changeSettings(ctx, cluster, expects, func(settings.Overrides) (settings.Overrides, error) { return before, nil })
}

// changeSettings stores no version if change returns nil.
func (s *Store) changeSettings(
	ctx context.Context,
	cluster string,
	expects VersionCheck,
	change func(settings.Overrides) (settings.Overrides, error),
) (CurrentSettings, error) {
	var current CurrentSettings
	err := s.locked(ctx, settingsLock, func(tx transaction, batch *pgx.Batch) error {
		s.queueSettings(batch, cluster, &current)
		err := tx.SendBatch(ctx, batch).Close()
		if err != nil {
			return err
		}
		if !expects(current.Version) {
			return ErrConflict
		}
		changed, err := change(current.Overrides)
		if err != nil || changed == nil {
			return err
		}
		if len(changed.Since(current.Overrides)) == 0 {
			record.NoteAlreadySo(ctx)
		}
		current.Overrides = changed
		current.Settings, err = current.With(current.Overrides)
		if err != nil {
			return err
		}
		return tx.QueryRow(ctx, `INSERT INTO settings_versions (cluster, overrides, changed_by) VALUES ($1, $2, $3) RETURNING version`,
			cluster, current.Overrides, storable(record.ActorOf(ctx))).Scan(&current.Version)
	})
	return current, err
}

// SettingsHistory lists the changes of one level, or with nil of all, newest first.
func (s *Store) SettingsHistory(ctx context.Context, level *string, page Page) ([]SettingsVersion, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT version, cluster, overrides, coalesce((
			SELECT overrides FROM settings_versions WHERE cluster = this.cluster AND version < this.version
			ORDER BY version DESC LIMIT 1), '{}'), changed_at, changed_by
		FROM settings_versions AS this
		WHERE version < $1 AND cluster = coalesce($3, cluster) ORDER BY version DESC LIMIT $2`, page.before(), page.Limit, level)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[SettingsVersion])
}
