package moves

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"time"

	"slotwise/internal/plan"
	"slotwise/internal/protocol"
	"slotwise/internal/record"
)

// freeSlotsTimeout is far more than Flink takes to give a job slots that are free.
const freeSlotsTimeout = 30 * time.Second

// lostAfter is far more than a hook takes to act on the word to restart a job.
const lostAfter = 5 * time.Second

var restarting = record.InProgress.As("the hook is taking a checkpoint, and then restarts the job")

// CheckIn takes a hook's report on its move, and fills in the reply's jobs to inspect and its orders.
func (m *Mover) CheckIn(ctx context.Context, checkIn protocol.CheckIn, reply *protocol.CheckInReply) error {
	open, err := m.Store.OpenMoves(ctx, reply.Cluster)
	if err != nil {
		return err
	}
	for _, move := range open {
		reply.AskToInspect(move.Job)
	}
	withTheHook := slices.IndexFunc(open, func(move record.Move) bool { return move.State.IsWithTheHook() })
	reply.ScaleDown, err = m.ScaleDownOrder(ctx, reply.Cluster, checkIn)
	if withTheHook < 0 || err != nil {
		return err
	}
	v, err := m.look(ctx, m.Snapshot(), reply.Cluster)
	if err != nil {
		return err
	}
	reply.Move, err = m.orderFor(ctx, v, open[withTheHook], checkIn)
	return err
}

// orderFor returns nil unless this run of the JobManager is to go on with the move.
func (m *Mover) orderFor(ctx context.Context, v *view, move record.Move, checkIn protocol.CheckIn) (_ *protocol.MoveOrder, err error) {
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
	// A hook that is still at its checkpoint gives up if its order is withdrawn, and reports which way it went.
	if move.Drain && v.drainOf(move) == nil {
		return nil, nil
	}
	return &protocol.MoveOrder{
		ID:        move.ID,
		Job:       move.Job,
		From:      move.TaskManagers,
		Slots:     move.Slots,
		Hide:      v.allButTheDestination(move),
		Restart:   move.State == record.MoveRestarting,
		Rebalance: move.Rebalance,
	}, nil
}

// allButTheDestination are hidden from Flink, so that it takes the planned slots even if it gets no ordering.
func (v *view) allButTheDestination(move record.Move) []string {
	hidden := slices.Clone(move.TaskManagers)
	if v.Polled() == nil {
		return hidden
	}
	for _, tm := range v.Polled().TaskManagers {
		if !slices.ContainsFunc(move.To, func(to record.Destination) bool { return to.TaskManager == tm.ID }) {
			hidden = append(hidden, tm.ID)
		}
	}
	return hidden
}

// advance takes a move to the state that a check-in calls for.
func (v *view) advance(move *record.Move, checkIn protocol.CheckIn) {
	report := cmp.Or(checkIn.Move, &protocol.MoveReport{})
	isOwnReport := move.Hook == checkIn.Instance && report.ID == move.ID
	inspected := slices.IndexFunc(checkIn.Jobs, func(job protocol.Inspection) bool { return job.ID == move.Job })
	switch {
	case !move.State.IsWithTheHook():
	case isOwnReport && report.Stage == "refused":
		move.Refuse(record.HookObjects.As(cmp.Or(report.Reason, "the hook gave no reason")), v.Now())
	case isOwnReport && report.Stage == "restarted":
		v.noteRestart(move, report)
	case move.State.CanBeCalledOff() && v.whyCallOff(*move).Exists():
		move.Refuse(v.whyCallOff(*move), v.Now())
	case isOwnReport && report.Stage == "ready" && v.doubtOf(*move).Exists():
		v.holdBack(move)
	case isOwnReport && report.Stage == "ready" && move.State == record.MovePreparing && move.Rebalance:
		move.Enter(record.MoveRestarting, restarting, v.Now())
	case isOwnReport && report.Stage == "ready" && move.State == record.MovePreparing:
		v.verifyDestination(move, report.TaskManagers)
	case isOwnReport && report.Stage == "preparing" && !move.NeedsNewTaskManagers() && v.Now().Sub(move.ChangedAt) > freeSlotsTimeout:
		move.Refuse(record.WrongDestination.As("the planned slots are no longer free"), v.Now())
	case inspected < 0 || move.Hook == checkIn.Instance:
		// This is a standby JobManager, or there is no news.
	case move.State != record.MoveApproved:
		endUnheard(move, record.Unheard.As("the JobManager was replaced"), v.Now())
	case checkIn.Jobs[inspected].Obstacle != "":
		move.Refuse(record.HookObjects.As(checkIn.Jobs[inspected].Obstacle), v.Now())
	case move.Rebalance && !checkIn.Jobs[inspected].TakesAssignments:
		move.Refuse(record.NoAssignments.As("this JobManager's hook can't place the job's subtasks"), v.Now())
	case move.Rebalance:
		move.Hook = checkIn.Instance
		move.Enter(record.MovePreparing, record.InProgress.As("the hook is fetching the new places of the subtasks"), v.Now())
	default:
		move.Hook = checkIn.Instance
		move.Enter(record.MovePreparing, record.InProgress.As("the hook is getting slots at the destination"), v.Now())
	}
}

// doubtOf says why a move's reason can't be seen now, if so. It is the last check before a restart, as
// the approval may be from before an outage.
func (v *view) doubtOf(move record.Move) record.Reason {
	if reason := v.whyCallOff(move); reason.Exists() || move.Drain {
		return reason
	}
	if v.Polled() == nil || v.Polled().Jobs[move.Job].ID == "" {
		return record.NoLongerNeeded.As("the job can't be polled, so it is not known whether it still needs the move")
	}
	if !move.Rebalance && !v.IsHotOrSlow(move.From) {
		return record.NoLongerNeeded.As("the node is no longer known to be hot or slow")
	}
	workload, job := v.Workload(), v.Polled().Jobs[move.Job]
	if !v.verdicts.Diagnose(workload, job).Verdict.IsShortOfCPU() && !workload.Diagnose(job).Verdict.IsShortOfCPU() {
		return record.NoLongerNeeded.As("the job is no longer known to be short of CPU")
	}
	return record.Reason{}
}

// holdBack waits out a blip. If the hook was told to restart the job and is still only ready, that word never reached it.
func (v *view) holdBack(move *record.Move) {
	if move.State == record.MoveRestarting {
		if v.Now().Sub(move.ChangedAt) > lostAfter {
			move.Refuse(v.doubtOf(*move), v.Now())
		}
		return
	}
	move.Enter(record.MovePreparing, record.InProgress.As("the restart waits, as "+v.doubtOf(*move).Text), v.Now())
}

func (v *view) whyCallOff(move record.Move) record.Reason {
	if move.Drain && v.drainOf(move) == nil {
		return record.NoLongerNeeded.As("the drain has ended")
	}
	return v.forbids(move)
}

// noteRestart takes the slots' new nodes from the hook, if it saw the job run in them.
func (v *view) noteRestart(move *record.Move, report *protocol.MoveReport) {
	move.Result.PauseSeconds = float64(report.PauseMillis) / 1000
	move.Result.Restarts = report.Restarts
	if nodes, areKnown := v.nodesOf(report.TaskManagers, false); areKnown && report.Restarts != nil {
		move.Result.Nodes = nodes
	}
	move.Enter(record.MoveChecking, record.InProgress.As("waiting for the job's figures on its new slots"), v.Now())
}

// nodesOf lists the nodes of some TaskManagers in order, if the snapshot shows all of them.
func (v *view) nodesOf(taskManagers []string, needsPods bool) (nodes []string, areKnown bool) {
	if v.Polled() == nil {
		return nil, false
	}
	for _, id := range taskManagers {
		tm := v.Polled().TaskManager(id)
		if tm.ID == "" || (tm.Pod == nil && needsPods) {
			return nil, false
		}
		nodes = append(nodes, tm.Place())
	}
	slices.Sort(nodes)
	return slices.Compact(nodes), true
}

// verifyDestination waits for a new TaskManager to show in the snapshot.
func (v *view) verifyDestination(move *record.Move, taskManagers []string) {
	nodes, areKnown := v.nodesOf(taskManagers, move.NeedsNewTaskManagers())
	if !areKnown || len(nodes) == 0 {
		return
	}
	for _, node := range nodes {
		if refusal := cmp.Or(plan.Refusal(v.View, node, move.Drain), v.unplanned(node, *move)); refusal != "" {
			move.Refuse(record.WrongDestination.As("the spare slots landed on node "+node+", which "+refusal).About(node), v.Now())
			return
		}
	}
	move.Result.Nodes = nodes
	move.Enter(record.MoveRestarting, restarting, v.Now())
}

// unplanned says why a node that was not planned won't do, or returns "". Kubernetes' scheduler has
// the last word on a new pod's node, so that may be any sound one.
func (v *view) unplanned(node string, move record.Move) string {
	switch {
	case move.GoesTo(node), move.Drain && v.beatsThePlan(node, move):
		return ""
	case !move.NeedsNewTaskManagers():
		return "was not planned"
	case !move.Drain && v.IsHotOrSlow(node):
		return "is hot or slow"
	}
	return ""
}

// beatsThePlan reports whether a node has more room than each that was planned.
func (v *view) beatsThePlan(node string, move record.Move) bool {
	nodes := []string{node}
	for _, to := range move.To {
		nodes = append(nodes, to.Node)
	}
	room := plan.RoomOn(v.View, nodes)
	return v.Reading(node) != nil && !slices.ContainsFunc(move.To, func(to record.Destination) bool { return room[to.Node] >= room[node] })
}
