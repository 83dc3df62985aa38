package moves

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/google/uuid"

	"slotwise/internal/capacity"
	"slotwise/internal/diagnosis"
	"slotwise/internal/fleet"
	"slotwise/internal/record"
	"slotwise/internal/settings"
)

// advise returns a move that is blocked, proposed or approved.
func (s *surveyed) advise(c candidate, approved []record.Move) record.Move {
	isDrain := len(c.drained) > 0
	if !isDrain && !c.earlier.Drain && slices.Contains(c.held, c.earlier.From) && s.heat.isInDoubt(c.earlier.From) {
		return c.earlier // The next reading tells.
	}
	move := record.Move{
		Cluster: s.Cluster, Job: c.job.ID, JobName: c.job.Name, Drain: isDrain,
		State: c.earlier.State, CreatedAt: cmp.Or(c.earlier.CreatedAt, s.Now), ChangedAt: c.earlier.ChangedAt,
	}
	var whyNot string
	if c.hasNodesToLeave() {
		move.From = slices.Concat(c.drained, c.held)[0]
		whyNot = s.weigh(&move, c, approved)
		if !isDrain {
			move.HotSince = s.hotSince(c, move.From)
		}
	}
	// Other nodes come first, if they would gain more.
	if !isDrain && c.imbalance != nil && c.imbalance.speedUp > move.SpeedUp {
		whyNot = s.weighRebalance(&move, c, approved)
	}
	giveID(&move, c.earlier)
	if whyNot != "" {
		move.Enter(record.MoveBlocked, whyNot, s.Now)
		return move
	}
	approver := s.approverOf(move)
	whyWait := s.forbids(move)
	if approver == "" {
		whyWait = cmp.Or(whyWait, "waiting for an operator's approval")
	}
	whyWait = cmp.Or(whyWait, s.limits().Delay(move, approved, s.triesCountFrom(move), s.Now))
	move.Enter(record.MoveProposed, whyWait, s.Now)
	if whyWait == "" {
		move.Approve(approver, s.Now)
	}
	return move
}

// giveID lets an id stand for one plan alone, so that nobody approves a plan that they have not seen.
func giveID(move *record.Move, earlier record.Move) {
	const maxReplaced = 20
	move.ID, move.Replaces = cmp.Or(earlier.ID, uuid.NewString()), earlier.Replaces
	if earlier.ID == "" || move.HasThePlanOf(earlier) {
		return
	}
	move.ID = uuid.NewString()
	move.Replaces = append([]string{earlier.ID}, earlier.Replaces[:min(len(earlier.Replaces), maxReplaced-1)]...)
}

// approverOf returns "" for a move that needs an operator.
func (v *view) approverOf(move record.Move) string {
	switch {
	case move.Drain:
		return "drain"
	case v.Settings.MovesFor(move.JobName) == settings.AutoMoves:
		return "auto"
	}
	return ""
}

// triesCountFrom lets an operator who drains a node anew start afresh.
func (v *view) triesCountFrom(move record.Move) time.Time {
	from := v.Now.Add(-time.Hour)
	if drain := v.Drain(move.From); drain != nil {
		return fleet.Latest(from, drain.BeganAt)
	}
	return from
}

// weigh fills in the diagnosis and the plan. Of the reasons against the move, it gives the most lasting.
func (s *surveyed) weigh(move *record.Move, c candidate, approved []record.Move) (whyNot string) {
	if reason := s.forbids(*move); reason != "" && s.Settings.Mode != settings.Shadow {
		return reason
	}
	move.Result.ThroughputBefore, move.Result.BacklogBefore = s.throughputOf(c.job), backlogOf(c.job)
	found := s.diagnose(c.job)
	if found.Verdict == diagnosis.KeepingUp {
		// A verdict is held through a blip, and the node's hold time has ruled one out already.
		found = s.workload.Diagnose(c.job)
	}
	hot := c.nodesToBlame(found)
	if !move.Drain {
		move.Diagnosis = &found
		if found.Verdict == diagnosis.Skew {
			return "the data is skewed, which no node cures: " + found.Summary
		}
		if len(hot) == 0 {
			return cmp.Or(s.oversized(*move), "this node is not what holds the job back: "+found.Summary)
		}
		move.From = hot[0]
	}
	weighed := s.caseOf(*move, approved)
	weighed.Drained, weighed.Hot, weighed.Slowdown = c.drained, hot, math.Inf(1)
	if !move.Drain {
		weighed.Slowdown = found.Evidence.Slowdown
		weighed.HotFor = s.Now.Sub(s.hotSince(c, move.From))
	}
	weighed.Restart = restartOf(*move, s.hook.Jobs[move.Job], approved)
	var from []string
	from, move.MovePlan, whyNot = weighKeeping(weighed, c.earlier)
	move.From, move.AlsoFrom = from[0], nil
	move.AlsoFrom = append(move.AlsoFrom, from[1:]...)
	return cmp.Or(weighed.Oversized(), s.hook.Jobs[move.Job].Obstacle, whyNot, s.awaitsHook(c.job),
		s.limits().Forbid(*move, approved, s.Now), s.awaitsPoll(approved))
}

// weighKeeping stays with a proposal's destination unless another is clearly better. Otherwise the plan
// would change with each reading, and an operator could never approve it in time.
func weighKeeping(c Case, earlier record.Move) (from []string, plan record.MovePlan, whyNot string) {
	from, plan, whyNot = Weigh(c)
	if earlier.State != record.MoveProposed || c.isDrain() || slices.Equal(plan.To, earlier.To) {
		return from, plan, whyNot
	}
	c.Nodes = slices.Clone(c.Nodes)
	for i, node := range c.Nodes {
		if !earlier.GoesTo(node.Name) {
			c.Nodes[i].Refusal = "was not proposed"
		}
	}
	keptFrom, kept, whyNotKept := Weigh(c)
	if whyNotKept == "" && minImprovement*kept.SpeedUp >= plan.SpeedUp {
		return keptFrom, kept, ""
	}
	return from, plan, whyNot
}

// nodesToBlame are the job's hot nodes, with the one that holds it back first. There are none unless that one has stayed hot.
func (c candidate) nodesToBlame(found diagnosis.Diagnosis) []string {
	if !found.Verdict.BlamesTheNode() || !slices.Contains(c.held, found.Evidence.Node) {
		return nil
	}
	others := slices.DeleteFunc(slices.Clone(c.hot), func(node string) bool { return node == found.Evidence.Node })
	return append([]string{found.Evidence.Node}, others...)
}

// throughputOf is 0 if it is not known.
func (s *surveyed) throughputOf(job fleet.Job) float64 {
	throughput, _ := s.workload.Throughput(job)
	return throughput
}

// backlogOf is nil if it is not known.
func backlogOf(job fleet.Job) *float64 {
	if job.Figures.Backlog == nil {
		return nil
	}
	return new(job.Figures.Backlog.Records)
}

// oversized describes all nodes, which is costly, only for a job that makes its own node hot.
func (v *view) oversized(move record.Move) string {
	cpu, _ := v.usageOn(move.From, move.Job)
	if !capacity.IsHot(cpu, v.Node(move.From).Allocatable.CPU, v.Settings.HotThreshold) {
		return ""
	}
	c := v.caseOf(move, nil)
	c.Hot = []string{move.From}
	return c.Oversized()
}

func (v *view) awaitsHook(job fleet.Job) string {
	if !record.IsAlive(v.hook.SeenAt, v.Now) {
		return "the cluster's hook does not check in, and only it can move a job"
	}
	if _, isInspected := v.hook.Jobs[job.ID]; !isInspected {
		return "the hook has yet to say whether the job can be restarted"
	}
	return ""
}

// awaitsPoll keeps a plan from counting on slots that the last move has just taken.
func (v *view) awaitsPoll(approved []record.Move) string {
	for _, other := range approved {
		if other.Cluster == v.Cluster && other.State == record.MoveChecking && other.ChangedAt.After(v.Polled().PolledAt) {
			return "Flink has not been polled since the cluster's last move"
		}
	}
	return ""
}
