package store

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"slotwise/internal/quota"
)

// sharedTable is one that a team's calls, pods or JobManagers can fill.
type sharedTable struct {
	name string
	// These are SQL: a row's cluster, what orders the rows from old to new, and the bytes of its large columns.
	cluster, age, bytes string
	// isCounted is set if MaxDecisions bounds its rows.
	isCounted bool
}

var sharedTables = []sharedTable{
	{"decisions", "cluster", "sequence", `pg_column_size(answer) + pg_column_size(job_names) + pg_column_size(job_ids) + pg_column_size(nodes)
		+ coalesce(pg_column_size(outcome), 0)
		+ coalesce(pg_column_size(evidence), (SELECT pg_column_size(packed) FROM evidence WHERE decision_id = id), 0)`, true},
	{"steerings", "cluster", "sequence", "pg_column_size(record)", true},
	{"stragglers", "cluster", "sequence", "pg_column_size(record)", true},
	{"job_runs", "cluster", "sequence", "pg_column_size(name) + pg_column_size(id)", true},
	{"loans", "cluster", "sequence", "pg_column_size(record)", true},
	{"holds", "cluster", "sequence", "pg_column_size(record)", true},
	{"job_samples", "cluster", "began_at", "0", false},
	{"vertex_demands", "cluster", "measured_at", "pg_column_size(record)", false},
	{"hooks", "cluster", "seen_at", "pg_column_size(jobs) + coalesce(pg_column_size(checkpointing), 0)", false},
	{"clusters", "name", "requested_at", "pg_column_size(memory)", false},
}

// rowBytes allows for the small columns and the indexes too.
func (t sharedTable) rowBytes() string { return "300::bigint + " + t.bytes }

// tableUse is what the owners have in one table. Its maps are by owner.
type tableUse struct {
	sharedTable
	clusters    map[string][]string
	rows, sizes map[string]int64
}

// trimShares keeps the records within their limits. Whoever has most loses their oldest, so that no flood takes another's history.
func (s *Store) trimShares(ctx context.Context, retention Retention) error {
	if mayBeOver, err := s.mayBeOver(ctx, retention); err != nil || !mayBeOver {
		return err
	}
	var uses []tableUse
	sizes := map[string]int64{}
	for _, table := range sharedTables {
		use, err := s.measure(ctx, table)
		if err != nil {
			return err
		}
		uses = append(uses, use)
		for owner, size := range use.sizes {
			sizes[owner] += size
		}
	}
	for owner, excess := range quota.Excess(sizes, retention.MaxBytes) {
		largest := slices.MaxFunc(uses, func(a, b tableUse) int { return cmp.Compare(a.sizes[owner], b.sizes[owner]) })
		deleted, err := s.deleteOldest(ctx, largest, owner, largest.rowBytes(), excess)
		if err != nil {
			return err
		}
		largest.rows[owner] -= deleted
	}
	for _, use := range uses {
		if !use.isCounted {
			continue
		}
		for owner, excess := range quota.Excess(use.rows, retention.MaxDecisions) {
			if _, err := s.deleteOldest(ctx, use, owner, "1", excess); err != nil {
				return err
			}
		}
	}
	return nil
}

// mayBeOver spares a database that is well within its limits a read of all its rows.
func (s *Store) mayBeOver(ctx context.Context, retention Retention) (mayBeOver bool, err error) {
	conditions := []string{`pg_database_size(current_database()) > $1`}
	for _, table := range sharedTables {
		if table.isCounted {
			conditions = append(conditions, `(SELECT coalesce(max(sequence) - min(sequence), 0) FROM `+table.name+`) >= $2`)
		}
	}
	err = s.pool.QueryRow(ctx, `SELECT `+strings.Join(conditions, " OR "), retention.MaxBytes, retention.MaxDecisions).Scan(&mayBeOver)
	return mayBeOver, err
}

func (s *Store) measure(ctx context.Context, table sharedTable) (tableUse, error) {
	use := tableUse{table, map[string][]string{}, map[string]int64{}, map[string]int64{}}
	rows, _ := s.pool.Query(ctx, `SELECT `+table.cluster+`, count(*), sum(`+table.rowBytes()+`)::bigint FROM `+table.name+` GROUP BY 1`)
	var cluster string
	var count, size int64
	_, err := pgx.ForEachRow(rows, []any{&cluster, &count, &size}, func() error {
		owner := s.Names.Owner(cluster)
		use.clusters[owner] = append(use.clusters[owner], cluster)
		use.rows[owner] += count
		use.sizes[owner] += size
		return nil
	})
	return use, err
}

// deleteOldest deletes an owner's rows until their weights, which SQL gives, come to the excess. It returns their number.
func (s *Store) deleteOldest(ctx context.Context, use tableUse, owner, weight string, excess int64) (total int64, err error) {
	statement := `
		WITH oldest AS (
			SELECT ctid AS place, ` + use.age + ` AS age, ` + weight + ` AS weight FROM ` + use.name + `
			WHERE ` + use.cluster + ` = ANY($1) ORDER BY ` + use.age + ` LIMIT $3 FOR UPDATE SKIP LOCKED),
		chosen AS (
			SELECT place, weight FROM (SELECT *, sum(weight) OVER (ORDER BY age, place) AS reached FROM oldest) AS summed
			WHERE reached - weight < $2::bigint),
		deleted AS (DELETE FROM ` + use.name + ` WHERE ctid = ANY(ARRAY(SELECT place FROM chosen)))
		SELECT count(*), coalesce(sum(weight), 0)::bigint FROM chosen`
	for deleted := int64(rowsInOneStep); deleted == rowsInOneStep && err == nil; total += deleted {
		var freed int64
		step := min(rowsInOneStep, max(0, excess))
		err = s.pool.QueryRow(ctx, statement, use.clusters[owner], excess, step).Scan(&deleted, &freed)
		excess -= freed
	}
	return total, err
}
