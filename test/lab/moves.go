package lab

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"slotwise/internal/record"
)

// Moves are the latest, with the advice, newest first.
func (s *Service) Moves(ctx context.Context) ([]record.Move, error) {
	var list struct{ Moves []record.Move }
	err := s.Call(ctx, http.MethodGet, "/api/v1/moves?limit=1000", nil, &list)
	return list.Moves, err
}

// AwaitMove waits for a move of the job, or advice on it, that passes the check.
func (s *Service) AwaitMove(ctx context.Context, job Job, passes func(record.Move) bool) (found record.Move, err error) {
	// Advice goes when its job ends, and the last of it says why nothing came of it.
	var lastSeen []record.Move
	err = Await(ctx, 3*time.Minute, func() error {
		all, err := s.Moves(ctx)
		all = slices.DeleteFunc(all, func(move record.Move) bool { return move.Job != job.ID })
		if len(all) > 0 {
			lastSeen = all
		}
		if i := slices.IndexFunc(all, passes); i >= 0 {
			found = all[i]
		} else if err == nil {
			return fmt.Errorf("the job's last moves were %+v", lastSeen)
		}
		return err
	})
	return found, err
}

// Quarantine keeps new work off a node for an hour.
func (s *Service) Quarantine(ctx context.Context, node string) error {
	return s.quarantine(ctx, node, false)
}

// Drain quarantines a node, and moves its jobs.
func (s *Service) Drain(ctx context.Context, node string) error { return s.quarantine(ctx, node, true) }

func (s *Service) quarantine(ctx context.Context, node string, drain bool) error {
	quarantine := object{"reason": "maintenance", "seconds": 3600, "drain": drain}
	return s.Call(ctx, http.MethodPut, "/api/v1/nodes/"+node+"/quarantine", quarantine, nil)
}

// DrainAndWait runs slotwise drain --wait, and returns what it printed.
func (s *Service) DrainAndWait(ctx context.Context, node string, timeout time.Duration) (string, error) {
	output, err := s.lab.Output(ctx, nil, s.lab.Binary(), "drain", node, "--wait", "--timeout", timeout.String(), "--server", s.URL)
	if err != nil {
		err = fmt.Errorf("slotwise drain: %w:\n%s", err, output)
	}
	return output, err
}

// Release runs slotwise release.
func (s *Service) Release(ctx context.Context, node string) error {
	_, err := s.lab.Output(ctx, nil, s.lab.Binary(), "release", node, "--server", s.URL)
	return err
}
