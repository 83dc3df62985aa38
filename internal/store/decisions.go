package store

import (
	"cmp"
	"context"
	"math"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"slotwise/internal/decision"
)

// Page is a part of a list that runs from new to old.
type Page struct {
	// Cursor is where the last page ended, or 0 for the newest.
	Cursor int64
	Limit  int
}

func (p Page) before() int64 { return cmp.Or(p.Cursor, math.MaxInt64) }

const summaryColumns = `cluster, request_id, decided_at, mode, answer, outcome`

func summaryFields(s *decision.Summary) []any {
	return []any{&s.Cluster, &s.RequestID, &s.DecidedAt, &s.Mode, &s.Answer, &s.Outcome}
}

// Decisions lists the decisions of a cluster, or of the [Fleet], and where the page ends.
func (s *Store) Decisions(ctx context.Context, cluster string, page Page) (summaries []decision.Summary, cursor int64, err error) {
	// Planned anew for each call, since no one plan suits both one cluster and all.
	rows, _ := s.pool.Query(ctx, `
		SELECT `+summaryColumns+`, sequence FROM decisions
		WHERE ($1 = '' OR cluster = $1) AND sequence < $2 ORDER BY sequence DESC LIMIT $3`,
		pgx.QueryExecModeCacheDescribe, cluster, page.before(), page.Limit)
	summaries, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (decision.Summary, error) {
		var summary decision.Summary
		err := row.Scan(append(summaryFields(&summary), &cursor)...)
		return summary, err
	})
	return summaries, cursor, err
}

// Decision returns one decision with its evidence, or [ErrNotFound].
func (s *Store) Decision(ctx context.Context, id string) (decision.Decision, error) {
	var d decision.Decision
	key, err := uuid.Parse(id)
	if err != nil {
		return d, ErrNotFound
	}
	err = s.pool.QueryRow(ctx, `SELECT `+summaryColumns+`, evidence FROM decisions WHERE id = $1`, key.String()).
		Scan(append(summaryFields(&d.Summary), &d.Evidence)...)
	return d, found(err)
}

// ClusterNames lists the clusters whose hooks have called.
func (s *Store) ClusterNames(ctx context.Context) ([]string, error) {
	rows, _ := s.pool.Query(ctx, `SELECT name FROM clusters UNION SELECT cluster FROM hooks`)
	return pgx.CollectRows(rows, pgx.RowTo[string])
}
