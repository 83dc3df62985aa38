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
	"slotwise/internal/record"
	"slotwise/internal/settings"
	"slotwise/scoring"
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
	wanted, taken := min(load*newWorld(model).usableSlots(), float64(FreeSlots(model.Cluster))), 0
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
	staying, moving := day{world: newWorld(model), rules: rules}, day{world: newWorld(model), rules: rules, pause: pause}
	staying.rules.MovesPerHour = 0
	if err := errors.Join(staying.run(ctx), moving.run(ctx)); err != nil {
		return MoveOutcome{}, err
	}
	outcome := MoveOutcome{
		Jobs: len(model.Jobs), Hours: model.Trace.Span() / 3600, WorkIfStaying: staying.work, WorkIfMoving: moving.work,
		GainSeconds: moving.work + moving.lost - staying.work, CostSeconds: moving.lost, Moves: []MadeMove{},
	}
	for i, move := range moving.made {
		outcome.Moves = append(outcome.Moves, MadeMove{AtSeconds: move.ApprovedAt.Sub(clock(0)).Seconds(), Job: move.Job, From: move.From, MovePlan: move.MovePlan})
		if slices.ContainsFunc(moving.made[i+1:], func(later record.Move) bool {
			return later.Job == move.Job && later.ApprovedAt.Sub(move.ApprovedAt) < rules.MoveCooldown()
		}) {
			outcome.Undone++
		}
	}
	return outcome, nil
}

// day runs in steps of one reading's window.
type day struct {
	*world
	rules    settings.MoveSettings
	pause    time.Duration
	hotSince capacity.HotSince
	made     []record.Move
	// pausedUntil is by job.
	pausedUntil map[*execution]float64
	work, lost  float64
}

func (d *day) run(ctx context.Context) error {
	for i := range d.Jobs {
		if err := d.start(i); err != nil {
			return err
		}
	}
	d.pausedUntil = map[*execution]float64{}
	for ; d.now < d.Trace.Span() && ctx.Err() == nil; d.now += window {
		d.setRates()
		for _, e := range d.running {
			paused := min(window, max(0, d.pausedUntil[e]-d.now))
			d.work, d.lost = d.work+e.rate*(window-paused), d.lost+e.rate*paused
		}
		d.survey()
	}
	return ctx.Err()
}

// survey sees the background load as late as the service would.
func (d *day) survey() {
	usage := make(map[*node]scoring.Cores, len(d.nodes))
	for _, e := range d.running {
		for _, tm := range e.slots {
			usage[tm.host] += scoring.Cores(e.rate) * d.slotCPU(tm.host)
		}
	}
	var hot []string
	for _, n := range d.nodes {
		usage[n] += d.background(n, max(0, d.now-d.ReadingDelay-window/2.0)).CPU
		if capacity.IsHot(usage[n], n.Allocatable.CPU, d.rules.HotThreshold) {
			hot = append(hot, n.Name)
		}
	}
	now := clock(d.now)
	d.hotSince = d.hotSince.After(hot, now)
	for _, e := range d.running {
		for _, tm := range e.slots {
			move := record.Move{Job: fmt.Sprint("job-", e.index), From: tm.Node}
			since, isHot := d.hotSince[tm.Node]
			hotFor := min(now.Sub(since), now.Sub(clock(d.pausedUntil[e])))
			if !isHot || hotFor < d.rules.MoveHold() || 1/e.rate < diagnosis.SlowFactor || moves.LimitsOf(d.rules).Forbid(move, d.made, now) != "" {
				continue
			}
			var whyNot string
			if move.MovePlan, whyNot = moves.Weigh(d.caseOf(e, move, hotFor, usage)); whyNot == "" {
				d.carryOut(e, move)
				return // The next reading shows its effect.
			}
		}
	}
}

func (d *day) caseOf(e *execution, move record.Move, hotFor time.Duration, usage map[*node]scoring.Cores) moves.Case {
	c := moves.Case{From: move.From, Slowdown: 1 / e.rate, HotThreshold: d.rules.HotThreshold, HotFor: hotFor, Cost: d.pause}
	held := map[*taskManager]int{}
	for _, tm := range e.slots {
		held[tm]++
	}
	for _, n := range d.nodes {
		host := moves.Node{Name: n.Name, CPU: scoring.NodeCPU{Allocatable: n.Allocatable.CPU, Others: usage[n]}, Refusal: n.Unavailable}
		if moves.LimitsOf(d.rules).LeftLately(move, n.Name, d.made, clock(d.now)) {
			host.Refusal = "was left lately"
		}
		slotCPU := scoring.Cores(e.rate) * d.slotCPU(n)
		for _, tm := range n.taskManagers {
			host.CPU.Others -= slotCPU * scoring.Cores(held[tm])
			seat := moves.TaskManager{ID: tm.ID, Held: held[tm], Request: tm.CPURequest, Limit: tm.CPULimit}
			if !tm.Blocked {
				seat.Free = tm.FreeSlots
			}
			host.TaskManagers = append(host.TaskManagers, seat)
		}
		if c.Nodes = append(c.Nodes, host); n.Name == move.From {
			c.SlotCPU = slotCPU
		}
	}
	return c
}

func (d *day) carryOut(e *execution, move record.Move) {
	occupy(e.slots, -1)
	e.slots = slices.DeleteFunc(slices.Clone(e.slots), func(tm *taskManager) bool { return tm.Node == move.From })
	for _, destination := range move.To {
		e.slots = append(e.slots, slices.Repeat([]*taskManager{d.byID[destination.TaskManager]}, destination.Slots)...)
	}
	occupy(e.slots, 1)
	d.pausedUntil[e] = d.now + window + d.pause.Seconds()
	move.Approve("auto", clock(d.now))
	move.Enter(record.MoveSucceeded, "", clock(d.pausedUntil[e]))
	d.made = append(d.made, move)
}
