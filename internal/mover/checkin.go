package mover

import (
	"cmp"
	"context"
	"slices"

	"slotwise/internal/decision"
	"slotwise/internal/fleet"
	"slotwise/internal/moves"
	"slotwise/internal/store"
)

// CheckIn takes a hook's report, and answers with what it should do. The name is the hook's own.
func (m *Mover) CheckIn(ctx context.Context, name string, checkIn decision.CheckIn) (reply decision.CheckInReply, err error) {
	reply = decision.CheckInReply{Cluster: name, Inspect: []string{}}
	if home := checkIn.Home; home != nil {
		if !checkIn.NamedByUser {
			name = ""
		}
		if reply.Cluster, err = m.Store.NameCluster(ctx, *home, name, m.Now()); err != nil {
			return reply, err
		}
	}
	if err := m.Store.RecordCheckIn(ctx, reply.Cluster, checkIn, m.Now()); err != nil {
		return reply, err
	}
	open, err := m.Store.OpenMoves(ctx, reply.Cluster)
	for _, move := range open {
		if !slices.Contains(reply.Inspect, move.Job) && len(reply.Inspect) < decision.MostInspections {
			reply.Inspect = append(reply.Inspect, move.Job)
		}
		if move.State.IsWithTheHook() {
			reply.Move, err = m.direct(ctx, move, checkIn)
		}
	}
	return reply, err
}

// direct returns nil unless this run of the JobManager is to go on with the move.
func (m *Mover) direct(ctx context.Context, move moves.Move, checkIn decision.CheckIn) (*decision.MoveOrder, error) {
	s, err := m.look(ctx, m.Snapshot(), store.Question{Cluster: move.Cluster})
	if err != nil {
		return nil, err
	}
	move, err = m.changeMove(ctx, move.ID, func(move *moves.Move, _ []moves.Move) error {
		s.hear(move, checkIn)
		return nil
	})
	if err != nil || move.Hook != checkIn.Instance || !move.State.IsWithTheHook() {
		return nil, err
	}
	order := &decision.MoveOrder{ID: move.ID, Job: move.Job, From: move.TaskManagers, Slots: move.Slots, Hide: slices.Clone(move.TaskManagers), Restart: move.State == moves.Restarting}
	if move.NeedsNewTaskManagers() && s.cluster != nil {
		for _, tm := range s.cluster.TaskManagers {
			order.Hide = append(order.Hide, tm.ID)
		}
	}
	return order, nil
}

func (s *scene) hear(move *moves.Move, checkIn decision.CheckIn) {
	report := cmp.Or(checkIn.Move, &decision.MoveReport{})
	inspected := slices.IndexFunc(checkIn.Jobs, func(job decision.Inspection) bool { return job.ID == move.Job })
	isOwn := move.Hook == checkIn.Instance && report.ID == move.ID
	switch mayStop := move.State == moves.Approved || move.State == moves.Preparing; {
	case !move.State.IsWithTheHook():
	case isOwn && report.Stage == "refused":
		move.Enter(moves.Refused, report.Reason, s.now)
	case isOwn && report.Stage == "restarted":
		move.Result.PauseSeconds = float64(report.PauseMillis) / 1000
		move.Enter(moves.Checking, "waiting for the job's figures on its new slots", s.now)
	case mayStop && s.withdraws(*move) != "":
		move.Enter(moves.Refused, s.withdraws(*move), s.now)
	case isOwn && report.Stage == "ready" && move.State == moves.Preparing:
		s.verifyDestination(move, report.TaskManagers)
	case inspected < 0 || move.Hook == checkIn.Instance:
		// A standby, or no news.
	case move.State == moves.Restarting:
		move.Enter(moves.Failed, "the JobManager was replaced during the move", s.now)
	case move.State == moves.Preparing:
		move.Enter(moves.Refused, "the JobManager was replaced", s.now)
	case checkIn.Jobs[inspected].Obstacle != "":
		move.Enter(moves.Refused, checkIn.Jobs[inspected].Obstacle, s.now)
	default:
		move.Hook = checkIn.Instance
		move.Enter(moves.Preparing, "the hook is getting slots at the destination", s.now)
	}
}

func (s *scene) withdraws(move moves.Move) string {
	if move.Drain && !s.isDraining(move.From) {
		return "the drain has ended"
	}
	if node := s.snapshot.Node(move.From); !move.Drain && node != nil && node.CheckReading(s.fresh()) == nil && !s.isHot(move.From) {
		return "the node has cooled"
	}
	return s.forbids(move)
}

// verifyDestination waits for a new TaskManager to show in the snapshot. The scheduler has the last
// word on its node, so that may be another than was planned.
func (s *scene) verifyDestination(move *moves.Move, taskManagers []string) {
	if s.cluster == nil || len(taskManagers) == 0 {
		return
	}
	var nodes []string
	for _, id := range taskManagers {
		i := slices.IndexFunc(s.cluster.TaskManagers, func(tm fleet.TaskManager) bool { return tm.ID == id })
		if i < 0 || (s.cluster.TaskManagers[i].Pod == nil && move.NeedsNewTaskManagers()) {
			return
		}
		node := nodeOf(s.cluster.TaskManagers[i])
		objection := s.bars(node, *move)
		if objection == "" && !move.Drain && !move.GoesTo(node) && s.isHot(node) {
			objection = "is hot too"
		}
		if objection != "" {
			move.Enter(moves.Refused, "the spare slots landed on node "+node+", which "+objection, s.now)
			return
		}
		nodes = append(nodes, node)
	}
	move.Result.Nodes = slices.Compact(slices.Sorted(slices.Values(nodes)))
	move.Enter(moves.Restarting, "the hook is taking a checkpoint, and then restarts the job", s.now)
}
