package server

import (
	"context"
	"net/http"

	"github.com/gin-gonic/gin"

	"slotwise/internal/record"
	"slotwise/internal/store"
)

// alreadySoHeader is on the answer to a change that has changed nothing.
const alreadySoHeader = "Slotwise-Already-So"

// audit records each change before it is made, and refuses one that it cannot record.
func (s *server) audit(c *gin.Context) {
	if !isChange(c) {
		return
	}
	ctx := c.Request.Context()
	entry := store.AuditEntry{
		AskedAt: s.Status.Now(),
		Actor:   callerOf(ctx).Name,
		Address: c.RemoteIP(),
		Action:  c.Request.Method + " " + c.Request.URL.Path,
		Body:    string(passageOf(ctx).body),
	}
	err := s.Store.Audited(ctx, entry, func() (int, bool) {
		c.Request = c.Request.WithContext(record.OnAlreadySo(ctx, func() { c.Header(alreadySoHeader, "true") }))
		c.Next()
		s.log.Info("a change was asked for", "actor", entry.Actor, "action", entry.Action, "status", c.Writer.Status())
		return c.Writer.Status(), c.Writer.Header().Get(alreadySoHeader) != ""
	})
	if err != nil {
		s.refuse(c, http.StatusServiceUnavailable, s.problem(ctx, err).Error())
	}
}

type auditList struct {
	Entries    []store.AuditEntry `json:"entries"`
	NextCursor int64              `json:"nextCursor,omitempty" doc:"Absent on the last page"`
}

func (s *server) addAuditRoutes() {
	get(s, "/api/v1/audit", "list-audit-entries", "List who asked for which change, newest first",
		func(ctx context.Context, input *PageQuery) (list auditList, err error) {
			list.Entries, err = s.Store.Audit(ctx, store.Page(*input))
			if len(list.Entries) == input.Limit {
				list.NextCursor = list.Entries[input.Limit-1].Sequence
			}
			return list, err
		})
}
