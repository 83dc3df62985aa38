package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"slotwise/internal/protocol"
	"slotwise/internal/record"
)

func (s *Store) readKeptNames(ctx context.Context) error {
	rows, _ := s.pool.Query(ctx, `SELECT name, namespace, CASE namespace WHEN '' THEN '' ELSE cluster_id END FROM cluster_homes WHERE is_kept`)
	var name string
	var ref protocol.ClusterRef
	_, err := pgx.ForEachRow(rows, []any{&name, &ref.Namespace, &ref.ClusterID}, func() error {
		s.Names.Fix(name, ref)
		return nil
	})
	return err
}

// StoredCluster is one whose hook has called, or whose pods were steered.
type StoredCluster struct {
	Name string
	// IsOnKubernetes is set if the watch has shown it. It then exists only for as long as that does.
	IsOnKubernetes bool
}

// StoredClusters are in no order.
func (s *Store) StoredClusters(ctx context.Context) ([]StoredCluster, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT name, bool_or(is_on_kubernetes) FROM (
			SELECT name, is_on_kubernetes FROM clusters UNION ALL SELECT cluster, is_on_kubernetes FROM hooks) AS stored
		GROUP BY name`)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[StoredCluster])
}

// Clusters has what is stored of some clusters, by name. Only those in withState get their state, which is the largest part.
func (s *Store) Clusters(ctx context.Context, names, withState []string) (map[string]record.Cluster, error) {
	clusters := make(map[string]record.Cluster, len(names))
	change := func(name string, edit func(*record.Cluster)) error {
		cluster := clusters[name]
		edit(&cluster)
		clusters[name] = cluster
		return nil
	}
	var name string
	var next record.Cluster
	var summary record.Summary
	batch := &pgx.Batch{}
	queue := func(query string, names []string, fields []any, keep func() error) {
		batch.Queue(query, names).Query(func(rows pgx.Rows) error {
			_, err := pgx.ForEachRow(rows, fields, keep)
			return err
		})
	}
	queue(`SELECT name, memory FROM clusters WHERE name IN (SELECT unnest($1::text[]))`, withState, []any{&name, &next.State}, func() error {
		return change(name, func(c *record.Cluster) { c.State, next.State = next.State, record.ClusterState{} })
	})
	queue(`
		SELECT cluster, max(seen_at), sum(requests_with_no_free_slot)::bigint, (array_agg(speculation_is_off ORDER BY seen_at DESC))[1]
		FROM hooks WHERE cluster IN (SELECT unnest($1::text[])) GROUP BY cluster`,
		names, []any{&name, &next.Hook.SeenAt, &next.Hook.RequestsWithNoFreeSlot, &next.Hook.SpeculationIsOff}, func() error {
			return change(name, func(c *record.Cluster) { c.Hook = next.Hook })
		})
	// Asked for as a range, or Postgres may walk all decisions for a cluster that has none.
	queue(`
		SELECT last.* FROM unnest($1::text[]) AS wanted, LATERAL (
			SELECT `+summaryColumns+` FROM decisions WHERE cluster BETWEEN wanted AND wanted ORDER BY cluster DESC, sequence DESC LIMIT 1) AS last`,
		names, summaryFields(&summary), func() error {
			return change(summary.Cluster, func(c *record.Cluster) { c.LastDecision, summary = new(summary), record.Summary{} })
		})
	err := s.pool.SendBatch(ctx, batch).Close()
	return clusters, err
}
