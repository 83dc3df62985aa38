package store

import (
	"context"

	"slotwise/internal/record"
)

// Tally counts the newest decisions that match, by their verdicts.
func (s *Store) Tally(ctx context.Context, filter Filter) (t record.Tally, err error) {
	err = s.pool.QueryRow(ctx, `
		SELECT count(*), count(*) FILTER (WHERE verdict = 'better'), count(*) FILTER (WHERE verdict IN ('equal', 'same', '`+record.NotApplied+`')),
			count(*) FILTER (WHERE verdict = 'worse'), count(*) FILTER (WHERE verdict IS NULL OR verdict = 'unknown'),
			coalesce(exp(avg(ln(speed_up)) FILTER (WHERE verdict = 'better' AND speed_up > 0)), 0),
			coalesce(exp(avg(ln(speed_up)) FILTER (WHERE verdict = 'worse' AND speed_up > 0)), 0)
		FROM (SELECT `+verdictInEffect+` AS verdict, speed_up FROM decisions WHERE `+matching+` ORDER BY sequence DESC LIMIT $8) AS newest`,
		filter.arguments(record.MaxTallied)...).Scan(&t.All, &t.Better, &t.Equal, &t.Worse, &t.Unknown, &t.BetterSpeedUp, &t.WorseSpeedUp)
	return t, err
}
