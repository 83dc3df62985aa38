// Package plan finds the options of a running job: where its subtasks could run, and how much faster it would be there.
// The report, the job's page, moves, drains and the simulator all show or act on these same options.
package plan

import (
	"slices"
	"time"

	"slotwise/internal/diagnosis"
	"slotwise/internal/record"
	"slotwise/slots/subtasks"
)

const (
	// MinSpeedUp is the least that is worth a restart. It is more than readings differ by chance.
	MinSpeedUp = 1.2
	// clearGain is more than a minute's measurements differ by chance.
	clearGain = 1.1
)

// Kind is a way to give a job more CPU.
type Kind string

// The kinds, from the smallest step to the largest.
const (
	LendCPU         Kind = "lend-cpu"
	Rebalance       Kind = "rebalance"
	FreeSlots       Kind = "free-slots"
	NewTaskManagers Kind = "new-task-managers"
	NextStart       Kind = "next-start"
)

// Option is one placement that a job could have, or a loan of CPU.
type Option struct {
	Kind      Kind                 `json:"kind" enum:"rebalance,free-slots,new-task-managers,next-start,lend-cpu"`
	SpeedUp   float64              `json:"speedUp,omitempty" doc:"How many times as much the job could do. Absent if there is no placement, and for a drain."`
	Restarts  int                  `json:"restarts"`
	From      []string             `json:"from,omitempty" doc:"The nodes that it leaves"`
	To        []record.Destination `json:"to,omitempty" doc:"Where their slots go"`
	Placement []record.Placed      `json:"placement,omitempty"`
	WhyNot    record.Reason        `json:"whyNot,omitzero" doc:"Why it can't be carried out"`
	Pods      []record.LentPod     `json:"pods,omitempty" doc:"Their limits under a loan"`
	SwitchOn  string               `json:"switchOn,omitempty" doc:"What a loan needs of you. Absent if lending is on."`
	// Slots have the subtasks. Losing are the TaskManagers that some subtask would leave.
	Slots  []subtasks.Slot `json:"-"`
	Losing []string        `json:"-"`
}

// Plan is all options of a job. It never changes once it is made.
type Plan struct {
	Options []Option
	Graph   subtasks.Graph
	Current []subtasks.Slot
	// Now is the job as it is. It is empty if the nodes' CPU is not known.
	Now []record.Placed
	// Drained are the nodes that it must leave.
	Drained []string
	// Unknown says why the lack of a good option does not show that there is none.
	Unknown string
	// IsMeasured is false if the graph is one vertex that stands for the job. IsOfAnotherRun is set if its demands are old.
	IsMeasured, IsOfAnotherRun bool

	Diagnosis diagnosis.Diagnosis
	// PolledAt is the time of the last poll that showed the slots that it rests on.
	PolledAt time.Time
}

// Of is nil if the plan has no such option.
func (p *Plan) Of(kind Kind) *Option {
	i := slices.IndexFunc(p.Options, func(o Option) bool { return o.Kind == kind })
	if i < 0 {
		return nil
	}
	return &p.Options[i]
}

// Best is the option that a move would carry out, or nil.
func (p *Plan) Best() *Option {
	if best := p.bestOf(Rebalance, FreeSlots, NewTaskManagers); best != nil && !best.WhyNot.Exists() {
		return best
	}
	return nil
}

// Loan is nil unless one would help.
func (p *Plan) Loan() *Option {
	if loan := p.Of(LendCPU); loan != nil && !loan.WhyNot.Exists() {
		return loan
	}
	return nil
}

// Leaving is the best option that leaves nodes, even if no move can carry it out. It is nil if there are none to leave.
func (p *Plan) Leaving() *Option { return p.bestOf(FreeSlots, NewTaskManagers) }

// bestOf takes a larger step only if that can be made where the smaller can't, or gains clearly more.
func (p *Plan) bestOf(kinds ...Kind) (best *Option) {
	for _, kind := range kinds {
		switch option := p.Of(kind); {
		case option == nil:
		case best == nil:
			best = option
		case option.WhyNot.Exists() != best.WhyNot.Exists():
			if best.WhyNot.Exists() {
				best = option
			}
		case option.SpeedUp > clearGain*best.SpeedUp, p.drainedBy(option) > p.drainedBy(best):
			best = option
		}
	}
	return best
}

func (p *Plan) drainedBy(option *Option) (count int) {
	for _, node := range option.From {
		if slices.Contains(p.Drained, node) {
			count++
		}
	}
	return count
}
