package store

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"slotwise/internal/record"
	"slotwise/internal/settings"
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
	// Job is a part of a job's name or id, in either case, or the start of a decision's id. Node is one that got a slot.
	Job, Node string
	// NodePart is a part of such a node's name, in either case.
	NodePart string
	Mode     settings.Mode
	Verdict  string
	Since    time.Time
}

// verdictInEffect is [record.Comparison.VerdictInEffect] for lists.
const verdictInEffect = `CASE WHEN was_dropped AND mode = 'apply' THEN '` + record.NotApplied + `' ELSE verdict END`

// matching takes the arguments of a [Filter] as $1 to $7.
const matching = `($1 = '' OR cluster = $1) AND ($2 = '' OR $2 = ANY(nodes))
	AND ($3 = '' OR strpos(lower(array_to_string(nodes, E'\n')), lower($3)) > 0)
	AND ($4 = '' OR strpos(lower(array_to_string(job_names || job_ids, E'\n')), lower($4)) > 0
		OR (length($4) >= 8 AND starts_with(id::text, lower($4))) OR request_id = $4)
	AND ($5 = '' OR mode = $5) AND ($6 = '' OR ` + verdictInEffect + ` = $6) AND decided_at >= $7`

func (f Filter) arguments(more ...any) []any {
	var arguments []any
	for _, text := range []string{f.Cluster, f.Node, f.NodePart, f.Job, string(f.Mode), f.Verdict} {
		arguments = append(arguments, storable(strings.TrimSpace(text)))
	}
	return append(append(arguments, f.Since), more...)
}

// ListedDecision is a line of a list.
type ListedDecision struct {
	record.Summary
	JobNames []string `json:"jobNames"`
	Nodes    []string `json:"nodes" doc:"Those that got a slot"`
	Verdict  string   `json:"verdict,omitempty" doc:"As in its explanation."`
	SpeedUp  float64  `json:"speedUp,omitempty" doc:"As in its explanation"`
}

// Decisions lists the decisions that match, and where the page ends.
func (s *Store) Decisions(ctx context.Context, filter Filter, page Page) (listed []ListedDecision, cursor int64, err error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT `+summaryColumns+`, job_names, nodes, coalesce(`+verdictInEffect+`, ''), coalesce(speed_up, 0), sequence FROM decisions
		WHERE `+matching+` AND sequence < $8 ORDER BY sequence DESC LIMIT $9`, filter.arguments(page.before(), page.Limit)...)
	listed, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (one ListedDecision, err error) {
		err = row.Scan(append(summaryFields(&one.Summary), &one.JobNames, &one.Nodes, &one.Verdict, &one.SpeedUp, &cursor)...)
		if one.Verdict == record.NotApplied {
			one.SpeedUp = 0
		}
		return one, err
	})
	return listed, cursor, err
}

// storable replaces what Postgres' text type refuses.
func storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\ufffd"), "\x00", "\ufffd")
}

// ErrNoEvidence is an [ErrNotFound] for a decision of which an earlier release stored only the summary.
var ErrNoEvidence = fmt.Errorf("its evidence was %w: the replica that decided was killed before it stored that", ErrNotFound)

// Decision returns one decision with its evidence, or [ErrNotFound].
func (s *Store) Decision(ctx context.Context, id string) (d record.Decision, err error) {
	key, err := uuid.Parse(id)
	if err != nil {
		return d, ErrNotFound
	}
	var inRow *record.Evidence
	var packed []byte
	err = s.pool.QueryRow(ctx, `
		SELECT `+summaryColumns+`, decisions.evidence, packed FROM decisions LEFT JOIN evidence AS apart ON decision_id = id
		WHERE id = $1`, key.String()).Scan(append(summaryFields(&d.Summary), &inRow, &packed)...)
	switch {
	case err != nil:
		return d, found(err)
	case inRow != nil:
		d.Evidence = *inRow
	case packed != nil:
		d.Evidence, err = unpack(packed)
	default:
		err = ErrNoEvidence
	}
	if err == nil && d.Explanation.Verdict == "" {
		err = completeEvidence(&d)
	}
	d.NoteOutcome()
	return d, err
}
