package store

import (
	"cmp"
	"context"
	"math"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"slotwise/internal/record"
)

// Page is a part of a list that runs from new to old.
type Page struct {
	// Cursor is where the last page ended, or 0 for the newest.
	Cursor int64
	Limit  int
}

func (p Page) before() int64 { return cmp.Or(p.Cursor, math.MaxInt64) }

const summaryColumns = `cluster, request_id, decided_at, mode, answer, outcome`

func summaryFields(s *record.Summary) []any {
	return []any{&s.Cluster, &s.RequestID, &s.DecidedAt, &s.Mode, &s.Answer, &s.Outcome}
}

// Filter selects decisions. An empty field takes all.
type Filter struct {
	Cluster string
	// Job is a part of a job's name or id, in either case. Node is one that got a slot.
	Job, Node string
}

// ListedDecision is a line of a list.
type ListedDecision struct {
	record.Summary
	JobNames []string `json:"jobNames"`
	Nodes    []string `json:"nodes" doc:"Those that got a slot"`
}

// Decisions lists the decisions that match, and where the page ends.
func (s *Store) Decisions(ctx context.Context, filter Filter, page Page) (listed []ListedDecision, cursor int64, err error) {
	// Planned anew for each call, since no one plan suits both one cluster and all.
	rows, _ := s.pool.Query(ctx, `
		SELECT `+summaryColumns+`, job_names, nodes, sequence FROM decisions
		WHERE ($1 = '' OR cluster = $1) AND sequence < $2 AND ($4 = '' OR $4 = ANY(nodes))
			AND ($5 = '' OR strpos(lower(array_to_string(job_names || job_ids, E'\n')), lower($5)) > 0)
		ORDER BY sequence DESC LIMIT $3`,
		pgx.QueryExecModeCacheDescribe, filter.Cluster, page.before(), page.Limit,
		storable(strings.TrimSpace(filter.Node)), storable(strings.TrimSpace(filter.Job)))
	listed, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (one ListedDecision, err error) {
		err = row.Scan(append(summaryFields(&one.Summary), &one.JobNames, &one.Nodes, &cursor)...)
		return one, err
	})
	return listed, cursor, err
}

// storable replaces what Postgres' text type refuses.
func storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\ufffd"), "\x00", "\ufffd")
}

func queueDecision(batch *pgx.Batch, d record.Decision) {
	names := d.JobNames()
	ids, nodes := []string{}, []string{}
	for i, job := range d.Request.Jobs {
		names[i] = storable(names[i])
		ids = append(ids, job.ID)
	}
	for _, node := range d.Nodes {
		if node.Picked > 0 {
			nodes = append(nodes, storable(node.Name))
		}
	}
	batch.Queue(`
		INSERT INTO decisions (id, cluster, request_id, decided_at, mode, answer, evidence, job_names, job_ids, nodes, outcome)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)`,
		d.DecisionID, d.Cluster, d.RequestID, d.DecidedAt, d.Mode, d.Answer, d.Evidence, names, ids, nodes, d.Outcome)
}

// Decision returns one decision with its evidence, or [ErrNotFound].
func (s *Store) Decision(ctx context.Context, id string) (record.Decision, error) {
	var d record.Decision
	key, err := uuid.Parse(id)
	if err != nil {
		return d, ErrNotFound
	}
	err = s.pool.QueryRow(ctx, `SELECT `+summaryColumns+`, evidence FROM decisions WHERE id = $1`, key.String()).
		Scan(append(summaryFields(&d.Summary), &d.Evidence)...)
	return d, found(err)
}
