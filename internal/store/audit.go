package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// AuditEntry is a change that someone asked for.
type AuditEntry struct {
	Sequence     int64     `json:"sequence"`
	AskedAt      time.Time `json:"askedAt"`
	Actor        string    `json:"actor" doc:"Who signed in, or the token's user, or anonymous if the service has no tokens"`
	Address      string    `json:"address" doc:"Where the request came from"`
	Action       string    `json:"action" doc:"The method and the path"`
	Body         string    `json:"body,omitempty" doc:"Its first 16 KiB"`
	Status       int       `json:"status" doc:"Of the answer. 0 if that was never recorded, and then the change may have been made."`
	WasAlreadySo bool      `json:"alreadySo,omitempty" doc:"It succeeded, and changed nothing"`
}

// Audited runs change only once its entry is stored, and then adds what it returns.
func (s *Store) Audited(ctx context.Context, entry AuditEntry, change func() (httpStatus int, wasAlreadySo bool)) error {
	const maxTextBytes = 16 << 10
	const timeout = 2 * time.Second
	cut := func(text string) string { return storable(text[:min(len(text), maxTextBytes)]) }
	before, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := s.pool.QueryRow(before, `
		INSERT INTO audit (asked_at, actor, address, action, body) VALUES ($1, $2, $3, $4, $5) RETURNING sequence`,
		entry.AskedAt, cut(entry.Actor), entry.Address, cut(entry.Action), cut(entry.Body)).Scan(&entry.Sequence)
	if err != nil {
		return err
	}
	code, wasAlreadySo := change()
	after, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	// The change has been made, so a failure to record its status is not reported as an error.
	_, _ = s.pool.Exec(after, `UPDATE audit SET status = $2, was_already_so = $3 WHERE sequence = $1`, entry.Sequence, code, wasAlreadySo)
	return nil
}

// Audit lists the entries, newest first.
func (s *Store) Audit(ctx context.Context, page Page) ([]AuditEntry, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT sequence, asked_at, actor, address, action, body, status, was_already_so FROM audit
		WHERE sequence < $1 ORDER BY sequence DESC LIMIT $2`, page.before(), page.Limit)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[AuditEntry])
}
