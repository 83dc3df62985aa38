package store

import (
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"slotwise/internal/record"
	"slotwise/internal/settings"
)

// Rules are what operators have set, for all clusters.
type Rules struct {
	Quarantines record.Quarantines
	// overrides are by level.
	overrides  map[string]settings.Overrides
	ofTheFleet settings.Settings
	// invalid says why the fleet's stored settings can't be used, if they can't.
	invalid error
}

// DefaultRules are those of a fleet for which nothing is set.
func DefaultRules() Rules { return Rules{ofTheFleet: settings.Defaults()} }

// Settings are those in force for a cluster.
func (r Rules) Settings(cluster string) (settings.Settings, error) {
	if r.invalid != nil || cluster == Fleet {
		return r.ofTheFleet, r.invalid
	}
	return withStored(r.ofTheFleet, nil, r.overrides[cluster])
}

// Levels are the fleet and the clusters that have had settings of their own.
func (r Rules) Levels() []string { return slices.Collect(maps.Keys(r.overrides)) }

// Overrides are those of one level alone.
func (r Rules) Overrides(level string) settings.Overrides { return r.overrides[level] }

// Rules reads them as they are now.
func (s *Store) Rules(ctx context.Context) (Rules, error) {
	batch := &pgx.Batch{}
	rules := Rules{overrides: map[string]settings.Overrides{}}
	batch.Queue(`SELECT ` + allQuarantines).QueryRow(func(row pgx.Row) error { return row.Scan(&rules.Quarantines) })
	const latest = `SELECT max(version) FROM settings_versions GROUP BY cluster`
	batch.Queue(`SELECT cluster, overrides FROM settings_versions WHERE version IN (` + latest + `)`).Query(func(rows pgx.Rows) error {
		var level string
		var overrides settings.Overrides
		_, err := pgx.ForEachRow(rows, []any{&level, &overrides}, func() error {
			rules.overrides[level] = overrides
			overrides = nil
			return nil
		})
		return err
	})
	err := s.pool.SendBatch(ctx, batch).Close()
	rules.ofTheFleet, rules.invalid = withStored(s.Defaults, rules.overrides[Fleet], nil)
	return rules, err
}
