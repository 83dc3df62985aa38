package server

import (
	"context"

	"slotwise/internal/control/loans"
	"slotwise/internal/fleet"
	"slotwise/internal/record"
)

type loanList struct {
	Loans      []record.Loan `json:"loans"`
	NextCursor int64         `json:"nextCursor,omitempty" doc:"Absent on the last page"`
}

func (s *server) addLoanRoutes() {
	get(s, "/api/v1/loans", "list-loans", "List the loans of CPU that last and those that have ended, newest first",
		func(ctx context.Context, input *listInput) (loanList, error) {
			list, cursor, err := pageOf(ctx, input, s.Store.Loans)
			return loanList{list, cursor}, err
		})
}

// lend runs on each replica, since a loan must yield to a waiting pod even while none leads.
func (l *Loops) lend(ctx context.Context, lender *loans.Lender) {
	role := loans.Follower
	if l.Replica.IsLeader() {
		role = loans.Leader
	} else if l.Replica.Outage() != nil {
		role = loans.Caretaker
	}
	if err := lender.Lend(ctx, role); err != nil && ctx.Err() == nil && l.Replica.Outage() == nil {
		l.Log.Warn("recording loans failed", "error", err)
	}
}

// collectLoans goes by the pods, and so needs no database.
func collectLoans(out scrape, snapshot *fleet.Snapshot) {
	var pods, cores float64
	for _, pod := range snapshot.MarkedPods() {
		if pod.Sizing().IsLent() {
			pods++
			cores += float64(pod.Lent().Limit)
		}
	}
	out.gauge("lent_pods", "TaskManager pods that have more CPU than their own.", pods)
	out.gauge("lent_cores", "What their limits come to beyond their own.", cores)
}
