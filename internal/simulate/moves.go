package simulate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"slotwise/internal/capacity"
	"slotwise/internal/control/moves"
	"slotwise/internal/diagnosis"
	"slotwise/internal/plan"
	"slotwise/internal/record"
	"slotwise/internal/settings"
	"slotwise/scoring"
	"slotwise/slots"
	"slotwise/slots/subtasks"
)

// MoveOutcome compares streaming jobs that stay where they were put with the same jobs under
// automatic moves. Work is in seconds of one job at full speed.
type MoveOutcome struct {
	Jobs          int     `json:"jobs"`
	Hours         float64 `json:"hours"`
	WorkIfStaying float64 `json:"workIfStaying"`
	WorkIfMoving  float64 `json:"workIfMoving"`
	// GainSeconds is the work that the moves added, and CostSeconds what their pauses then took off.
	GainSeconds float64    `json:"gainSeconds"`
	CostSeconds float64    `json:"costSeconds"`
	Moves       []MadeMove `json:"moves"`
	// Undone counts the moves whose job was moved again, to anywhere, within the cooldown.
	Undone int `json:"undoneWithinCooldown"`
}

// MadeMove is one move of a simulation.
type MadeMove struct {
	AtSeconds float64 `json:"atSeconds"`
	Job       string  `json:"job"`
	From      string  `json:"from"`
	record.MovePlan
}

// CompareMoves starts the model's jobs at once, as many as the load asks for, and runs them through
// the whole trace. Each move stops its job for the pause.
func CompareMoves(ctx context.Context, model Model, load float64, rules settings.MoveSettings, pause time.Duration) (MoveOutcome, error) {
	if model.Trace.Span() == 0 {
		return MoveOutcome{}, errors.New("the trace has only one moment, so no node turns hot")
	}
	wanted := min(load*newSimulation(model).usableSlots(), float64(FreeSlots(model.Cluster)))
	taken := 0
	count := slices.IndexFunc(model.Jobs, func(job Job) bool {
		taken += job.Slots
		return float64(taken) > wanted
	})
	if count >= 0 {
		model.Jobs = model.Jobs[:max(1, count)]
	}
	if free := FreeSlots(model.Cluster); model.Jobs[0].Slots > free {
		return MoveOutcome{}, fmt.Errorf("a job needs %d slots, and the cluster has %d free", model.Jobs[0].Slots, free)
	}
	staying := streamingRun{simulation: newSimulation(model), rules: rules}
	moving := streamingRun{simulation: newSimulation(model), rules: rules, pause: pause}
	staying.rules.MovesPerHour = 0
	if err := errors.Join(staying.run(ctx), moving.run(ctx)); err != nil {
		return MoveOutcome{}, err
	}
	outcome := MoveOutcome{
		Jobs: len(model.Jobs), Hours: model.Trace.Span() / 3600, WorkIfStaying: staying.work, WorkIfMoving: moving.work,
		GainSeconds: moving.work + moving.lost - staying.work, CostSeconds: moving.lost, Moves: []MadeMove{},
	}
	for i, move := range moving.made {
		at := move.ApprovedAt.Sub(clock(0)).Seconds()
		outcome.Moves = append(outcome.Moves, MadeMove{AtSeconds: at, Job: move.Job, From: move.From, MovePlan: move.MovePlan})
		undoes := func(later record.Move) bool {
			return later.Job == move.Job && later.ApprovedAt.Sub(move.ApprovedAt) < rules.MoveCooldown()
		}
		if slices.ContainsFunc(moving.made[i+1:], undoes) {
			outcome.Undone++
		}
	}
	return outcome, nil
}

// streamingRun runs jobs that never end through the trace, in steps of one reading's window.
type streamingRun struct {
	*simulation
	rules    settings.MoveSettings
	pause    time.Duration
	hotSince capacity.HotSince
	made     []record.Move
	// pausedUntil is by job.
	pausedUntil map[*runningJob]float64
	work, lost  float64
}

func (r *streamingRun) run(ctx context.Context) error {
	for i := range r.Jobs {
		if err := r.start(i); err != nil {
			return err
		}
	}
	r.pausedUntil = map[*runningJob]float64{}
	for ; r.now < r.Trace.Span() && ctx.Err() == nil; r.now += window {
		r.setRates()
		for _, job := range r.running {
			paused := min(window, max(0, r.pausedUntil[job]-r.now))
			r.work += job.rate * (window - paused)
			r.lost += job.rate * paused
		}
		r.moveOneJob()
	}
	return ctx.Err()
}

// moveOneJob makes the first move that is worth its cost. It sees the background load as late as the service would.
func (r *streamingRun) moveOneJob() {
	usage := make(map[*node]scoring.Cores, len(r.nodes))
	for _, job := range r.running {
		for _, tm := range job.slots {
			usage[tm.host] += scoring.Cores(job.rate) * r.slotCPU(tm.host)
		}
	}
	var hot []string
	for _, n := range r.nodes {
		usage[n] += r.background(n, max(0, r.now-r.ReadingDelay-window/2.0)).CPU
		if capacity.IsHot(usage[n], n.Allocatable.CPU, r.rules.HotThreshold) {
			hot = append(hot, n.Name)
		}
	}
	now := clock(r.now)
	r.hotSince = r.hotSince.After(hot, now)
	for _, job := range r.running {
		for _, tm := range job.slots {
			move := record.Move{Job: fmt.Sprint("job-", job.index), From: tm.Node}
			since, isHot := r.hotSince[tm.Node]
			hotFor := min(now.Sub(since), now.Sub(clock(r.pausedUntil[job])))
			isSlow := 1/job.rate >= diagnosis.SlowFactor
			if !isHot || hotFor < r.rules.MoveHold() || !isSlow || moves.LimitsOf(r.rules).Forbid(move, r.made, now).Exists() {
				continue
			}
			planned, _ := r.caseOf(job, move, usage).Plan() // The model has passed its checks.
			option := planned.Best()
			if option != nil && moves.Gain(hotFor, option.SpeedUp) > r.pause.Seconds() {
				move.MovePlan = record.MovePlan{
					TaskManagers: option.Losing, To: option.To,
					SpeedUp: option.SpeedUp, GainSeconds: moves.Gain(hotFor, option.SpeedUp), CostSeconds: r.pause.Seconds(),
				}
				r.carryOut(job, move)
				return // The next reading shows its effect.
			}
		}
	}
}

// caseOf has a graph of one vertex, whose subtasks are all alike and so need no assignment.
func (r *streamingRun) caseOf(job *runningJob, move record.Move, usage map[*node]scoring.Cores) plan.Case {
	c := plan.Case{Hot: []string{move.From}, Slowdown: 1 / job.rate, Refusals: map[string]string{}}
	c.WhyNoAssignments = record.NoAssignments.As("the model has no vertices")
	cpu := scoring.Cores(job.rate) * r.Cluster.Options.SlotCPU
	c.Graph.Vertices = []subtasks.Vertex{{ID: plan.WholeJob, CPU: slices.Repeat([]scoring.Cores{cpu}, len(job.slots))}}
	held := map[*taskManager]int{}
	for i, tm := range job.slots {
		held[tm]++
		c.Current = append(c.Current, subtasks.Slot{TaskManager: tm.ID, Subtasks: []subtasks.Subtask{{Vertex: plan.WholeJob, Index: i}}})
	}
	for _, n := range r.nodes {
		host := slots.Node{Name: n.Name, Allocatable: n.Allocatable, Speed: 1 / n.slowness, Usage: &scoring.Resources{CPU: usage[n]}}
		c.Refusals[n.Name] = n.Unavailable
		wasLeft := func(made record.Move) bool {
			return made.Job == move.Job && made.BarsReturnTo(n.Name, r.rules.MoveCooldown(), clock(r.now))
		}
		if slices.ContainsFunc(r.made, wasLeft) {
			c.Refusals[n.Name] = "was left lately"
		}
		for _, tm := range n.taskManagers {
			host.Usage.CPU = max(0, host.Usage.CPU-cpu*scoring.Cores(n.slowness)*scoring.Cores(held[tm]))
			c.Cluster.TaskManagers = append(c.Cluster.TaskManagers, slots.TaskManager{
				ID: tm.ID, Node: n.Name, Slots: tm.Slots, FreeSlots: tm.FreeSlots + held[tm], Blocked: tm.Blocked, CPURequest: tm.CPURequest, CPULimit: tm.CPULimit,
			})
		}
		c.Cluster.Nodes = append(c.Cluster.Nodes, host)
	}
	return c
}

func (r *streamingRun) carryOut(job *runningJob, move record.Move) {
	occupy(job.slots, -1)
	job.slots = slices.DeleteFunc(slices.Clone(job.slots), func(tm *taskManager) bool { return tm.Node == move.From })
	for _, destination := range move.To {
		job.slots = append(job.slots, slices.Repeat([]*taskManager{r.byID[destination.TaskManager]}, destination.Slots)...)
		move.Slots += destination.Slots
	}
	occupy(job.slots, 1)
	r.pausedUntil[job] = r.now + window + r.pause.Seconds()
	move.Approve("auto", clock(r.now))
	move.Enter(record.MoveSucceeded, record.Reason{}, clock(r.pausedUntil[job]))
	r.made = append(r.made, move)
}
