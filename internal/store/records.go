package store

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// queueRecords reads the JSON records of "table WHERE …", oldest first.
func queueRecords[T any](batch *pgx.Batch, from string, arguments ...any) *[]T {
	found := new([]T)
	batch.Queue(`SELECT record FROM `+from+` ORDER BY sequence`, arguments...).Query(func(rows pgx.Rows) (err error) {
		*found, err = pgx.CollectRows(rows, pgx.RowTo[T])
		return err
	})
	return found
}

func listRecords[T any](ctx context.Context, s *Store, table, cluster string, page Page) (list []T, cursor int64, err error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT record, sequence FROM `+table+` WHERE ($1 = '' OR cluster = $1) AND sequence < $2 ORDER BY sequence DESC LIMIT $3`,
		cluster, page.before(), page.Limit)
	list, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (one T, err error) {
		err = row.Scan(&one, &cursor)
		return one, err
	})
	return list, cursor, err
}
