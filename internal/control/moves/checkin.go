package moves

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"slotwise/internal/diagnosis"
	"slotwise/internal/protocol"
	"slotwise/internal/record"
)

// CheckIn takes a hook's report on its move, and fills in the reply's jobs to inspect and its move order.
func (m *Mover) CheckIn(ctx context.Context, checkIn protocol.CheckIn, reply *protocol.CheckInReply) error {
	open, err := m.Store.OpenMoves(ctx, reply.Cluster)
	if err != nil {
		return err
	}
	for _, move := range open {
		if !slices.Contains(reply.Inspect, move.Job) && len(reply.Inspect) < protocol.MaxInspections {
			reply.Inspect = append(reply.Inspect, move.Job)
		}
		if move.State.IsWithTheHook() {
			reply.Move, err = m.orderFor(ctx, move, checkIn)
		}
	}
	return err
}

// orderFor returns nil unless this run of the JobManager is to go on with the move.
func (m *Mover) orderFor(ctx context.Context, move record.Move, checkIn protocol.CheckIn) (*protocol.MoveOrder, error) {
	v, err := m.look(ctx, m.Snapshot(), record.Query{Cluster: move.Cluster})
	if err != nil {
		return nil, err
	}
	v.Speeds, err = m.Store.Speeds(ctx, false)
	if err != nil {
		return nil, err
	}
	// Most check-ins change nothing, and those need not wait for the lock on all moves.
	advanced := move
	v.advance(&advanced, checkIn)
	if !reflect.DeepEqual(advanced, move) {
		move, err = m.changeMove(ctx, move.ID, func(move *record.Move, _ []record.Move) error {
			v.advance(move, checkIn)
			return nil
		})
	}
	if err != nil || move.Hook != checkIn.Instance || !move.State.IsWithTheHook() {
		return nil, err
	}
	order := &protocol.MoveOrder{
		ID:      move.ID,
		Job:     move.Job,
		From:    move.TaskManagers,
		Slots:   move.Slots,
		Hide:    slices.Clone(move.TaskManagers),
		Restart: move.State == record.MoveRestarting,
	}
	if move.NeedsNewTaskManagers() && v.Polled() != nil {
		for _, tm := range v.Polled().TaskManagers {
			order.Hide = append(order.Hide, tm.ID)
		}
	}
	return order, nil
}

// advance takes a move to the state that a check-in calls for.
func (v *view) advance(move *record.Move, checkIn protocol.CheckIn) {
	report := cmp.Or(checkIn.Move, &protocol.MoveReport{})
	isOwnReport := move.Hook == checkIn.Instance && report.ID == move.ID
	inspected := slices.IndexFunc(checkIn.Jobs, func(job protocol.Inspection) bool { return job.ID == move.Job })
	switch {
	case !move.State.IsWithTheHook():
	case isOwnReport && report.Stage == "refused":
		move.Enter(record.MoveRefused, report.Reason, v.Now)
	case isOwnReport && report.Stage == "restarted":
		move.Result.PauseSeconds = float64(report.PauseMillis) / 1000
		move.Enter(record.MoveChecking, "waiting for the job's figures on its new slots", v.Now)
	case move.State.CanBeCalledOff() && v.whyCallOff(*move) != "":
		move.Enter(record.MoveRefused, v.whyCallOff(*move), v.Now)
	case isOwnReport && report.Stage == "ready" && move.State == record.MovePreparing:
		v.verifyDestination(move, report.TaskManagers)
	case inspected < 0 || move.Hook == checkIn.Instance:
		// This is a standby JobManager, or there is no news.
	case move.State == record.MoveRestarting:
		move.Enter(record.MoveFailed, "the JobManager was replaced during the move", v.Now)
	case move.State == record.MovePreparing:
		move.Enter(record.MoveRefused, "the JobManager was replaced", v.Now)
	case checkIn.Jobs[inspected].Obstacle != "":
		move.Enter(record.MoveRefused, checkIn.Jobs[inspected].Obstacle, v.Now)
	default:
		move.Hook = checkIn.Instance
		move.Enter(record.MovePreparing, "the hook is getting slots at the destination", v.Now)
	}
}

func (v *view) whyCallOff(move record.Move) string {
	if move.Drain && !v.isDraining(move.From) {
		return "the drain has ended"
	}
	isOffASlowNode := move.Diagnosis != nil && move.Diagnosis.Verdict == diagnosis.SlowNode
	if !move.Drain && !isOffASlowNode && v.Reading(move.From) != nil && !v.IsHot(move.From) {
		return "the node has cooled"
	}
	return v.forbids(move)
}

// verifyDestination waits for a new TaskManager to show in the snapshot. The scheduler has the last
// word on its node, so that may be another than was planned.
func (v *view) verifyDestination(move *record.Move, taskManagers []string) {
	cluster := v.Polled()
	if cluster == nil || len(taskManagers) == 0 {
		return
	}
	var nodes []string
	for _, id := range taskManagers {
		tm := cluster.TaskManager(id)
		if tm.ID == "" || (tm.Pod == nil && move.NeedsNewTaskManagers()) {
			return
		}
		node := nodeOf(tm)
		refusal := v.refusal(node, *move)
		if refusal == "" && !move.Drain && !move.GoesTo(node) && (v.IsHot(node) || v.IsSlow(node)) {
			refusal = "is hot or slow"
		}
		if refusal != "" {
			move.Enter(record.MoveRefused, "the spare slots landed on node "+node+", which "+refusal, v.Now)
			return
		}
		nodes = append(nodes, node)
	}
	slices.Sort(nodes)
	move.Result.Nodes = slices.Compact(nodes)
	move.Enter(record.MoveRestarting, "the hook is taking a checkpoint, and then restarts the job", v.Now)
}
