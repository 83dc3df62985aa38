package store

import (
	"context"
	"errors"
	"time"

	"slotwise/internal/record"
)

// ErrOtherQuarantine means that a node's quarantine is not the one that the caller knew of.
var ErrOtherQuarantine = errors.New("someone else has changed the node's quarantine")

// Quarantine returns [ErrOtherQuarantine] if the node has one that it may not replace.
func (s *Store) Quarantine(ctx context.Context, q record.Quarantine, mayReplace bool) error {
	result, err := s.pool.Exec(ctx, `
		INSERT INTO quarantines (node, reason, drain, began_at, expires_at, began_by) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (node) DO UPDATE SET reason = $2, drain = $3, began_at = $4, expires_at = $5, began_by = $6
		WHERE $7 OR quarantines.expires_at <= $4`,
		q.Node, q.Reason, q.Drain, q.BeganAt, q.ExpiresAt, storable(q.BeganBy), mayReplace)
	if err == nil && result.RowsAffected() == 0 {
		return ErrOtherQuarantine
	}
	return err
}

// EndQuarantine does nothing for a node that has none. With a tag other than 0, it ends no other quarantine, and
// returns [ErrOtherQuarantine] for one.
func (s *Store) EndQuarantine(ctx context.Context, node string, tag int64) error {
	var isAnother, wasNone bool
	err := s.pool.QueryRow(ctx, `
		WITH ended AS (DELETE FROM quarantines WHERE node = $1 AND ($2 OR began_at = $3) RETURNING node)
		SELECT EXISTS (SELECT FROM quarantines WHERE node = $1) AND NOT EXISTS (SELECT FROM ended) AND NOT $2,
			NOT EXISTS (SELECT FROM quarantines WHERE node = $1)`,
		node, tag == 0, time.UnixMicro(tag)).Scan(&isAnother, &wasNone)
	if wasNone {
		record.NoteAlreadySo(ctx)
	}
	if isAnother {
		return ErrOtherQuarantine
	}
	return err
}
