package moves

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"slotwise/scoring"
)

// leastSpeedUp is more than readings differ by chance.
const leastSpeedUp = 1.2

// Case is one job on one node that it might leave.
type Case struct {
	From string
	// Hosts are the nodes of the cluster's TaskManagers, and those that could take a new one, by name.
	Hosts []Host
	// SlotCPU is what one of the job's slots gets on that node now.
	SlotCPU scoring.Cores
	// Slowdown is how many times as fast the job's slowest subtask runs when it has its CPU.
	Slowdown     float64
	HotThreshold float64
	HotFor, Cost time.Duration
	// Drain leaves whatever the gain.
	Drain bool
	// PodSlots and PodLimit describe a new TaskManager. PodSlots is 0 if Flink can't start one.
	PodSlots int
	PodLimit scoring.Cores
}

// Host is a node as one job sees it.
type Host struct {
	Node string
	// Others is the CPU in use that is not the job's.
	Allocatable, Others scoring.Cores
	// Barred says why the node may take no slot, if it may not.
	Barred string
	Seats  []Seat
	// PodRoom is how many new TaskManagers fit, and NoPod why none does.
	PodRoom int
	NoPod   string
}

// Seat is a TaskManager as one job sees it.
type Seat struct {
	TaskManager string
	Held, Free  int
	// Limit is the CPU that the TaskManager's limit leaves the job, or 0 if there is no limit.
	Limit scoring.Cores
	taken int
}

// Weigh finds the best destination, and says why the move is not worth making if it is not.
//
//	speed-up = min(slowdown, CPU for the job's worst-off slot afterwards / CPU for a slot now)
//	gain     = time that the node has been hot × (1 − 1/speed-up)
//
// A move pays once the gain exceeds the restart's cost. Waiting until the heat has cost as much as
// a restart would is never worse than twice the best choice in hindsight.
func Weigh(c Case) (plan Plan, whyNot string) {
	from := c.Hosts[slices.IndexFunc(c.Hosts, func(h Host) bool { return h.Node == c.From })]
	plan.CostSeconds = c.Cost.Seconds()
	for _, seat := range from.Seats {
		if seat.Held > 0 {
			plan.Slots, plan.TaskManagers = plan.Slots+seat.Held, append(plan.TaskManagers, seat.TaskManager)
		}
	}
	if advice := c.Oversized(); advice != "" {
		return plan, advice
	}
	// A free slot is there at once, so a new TaskManager comes second.
	plan.To, plan.SpeedUp = c.seat(plan.Slots, c.registered())
	if c.PodSlots > 0 && (plan.To == nil || (!c.Drain && plan.SpeedUp < leastSpeedUp)) {
		if to, speedUp := c.seat(plan.Slots, c.withNewPods(plan.Slots)); speedUp > plan.SpeedUp {
			plan.To, plan.SpeedUp = to, speedUp
		}
	}
	if plan.To == nil {
		return plan, fmt.Sprintf("no other node has room for %d slots%s", plan.Slots, c.refusals())
	}
	if c.Drain {
		plan.SpeedUp = 0
		return plan, ""
	}
	plan.GainSeconds = max(0, c.HotFor.Seconds()*(1-1/plan.SpeedUp))
	switch {
	case plan.SpeedUp < leastSpeedUp:
		return plan, fmt.Sprintf("the best destination would make the job %.2f times as fast, which is too little%s", plan.SpeedUp, c.refusals())
	case plan.GainSeconds <= plan.CostSeconds:
		return plan, fmt.Sprintf("the heat has cost %.0f s so far, and a restart would cost %.0f s", plan.GainSeconds, plan.CostSeconds)
	}
	return plan, ""
}

// Oversized returns advice if one of the job's TaskManagers would make any node hot by itself.
func (c Case) Oversized() string {
	var largest scoring.Cores
	var heaviest Seat
	for _, host := range c.Hosts {
		largest = max(largest, host.Allocatable)
		for _, seat := range host.Seats {
			if host.Node == c.From && seat.Held > heaviest.Held {
				heaviest = seat
			}
		}
	}
	if cpu := c.SlotCPU * scoring.Cores(heaviest.Held); !c.Drain && float64(cpu) >= c.HotThreshold*float64(largest) {
		return fmt.Sprintf("TaskManager %s alone uses %.2f cores, which would overload any node: resize it, with fewer slots or a higher parallelism", heaviest.TaskManager, cpu)
	}
	return ""
}

// registered returns the other hosts, as copies to fill.
func (c Case) registered() []Host {
	var hosts []Host
	for _, host := range c.Hosts {
		if host.Node != c.From {
			host.Seats = slices.Clone(host.Seats)
			for i := range host.Seats {
				if host.Barred != "" {
					host.Seats[i].Free = 0
				}
			}
			hosts = append(hosts, host)
		}
	}
	return hosts
}

// withNewPods offers only new TaskManagers. Flink fills one before it starts the next.
func (c Case) withNewPods(slots int) []Host {
	hosts := c.registered()
	for i := range hosts {
		for j := range hosts[i].Seats {
			hosts[i].Seats[j].Free = 0
		}
	}
	for ; slots > 0; slots -= c.PodSlots {
		pod, best := Seat{Free: min(slots, c.PodSlots), Limit: c.PodLimit}, -1
		var most scoring.Cores
		for i, host := range hosts {
			if cpu := host.cpuForEach(pod.Free + host.free()); host.PodRoom > 0 && host.Barred == "" && (best < 0 || cpu > most) {
				best, most = i, cpu
			}
		}
		if best >= 0 {
			hosts[best].PodRoom--
			hosts[best].Seats = append(hosts[best].Seats, pod)
		}
	}
	return hosts
}

// seat gives each slot to the TaskManager where it gets the most CPU. It returns nil if one finds none.
func (c Case) seat(slots int, hosts []Host) (to []Destination, speedUp float64) {
	for range slots {
		var best *Seat
		var most scoring.Cores
		for _, host := range hosts {
			for i := range host.Seats {
				seat := &host.Seats[i]
				if cpu := min(host.cpuForEach(1), seat.cpuForEach(1)); seat.Free > seat.taken && (best == nil || cpu > most) {
					best, most = seat, cpu
				}
			}
		}
		if best == nil {
			return nil, 0
		}
		best.taken++
	}
	worst := scoring.Cores(math.Inf(1))
	for _, host := range hosts {
		for _, seat := range host.Seats {
			if seat.Held+seat.taken > 0 {
				worst = min(worst, host.cpuForEach(0), seat.cpuForEach(0))
			}
			if seat.taken > 0 {
				to = append(to, Destination{Node: host.Node, TaskManager: seat.TaskManager, Slots: seat.taken})
			}
		}
	}
	const least = 0.001
	return to, max(least, min(c.Slowdown, float64(worst/max(c.SlotCPU, least))))
}

func (h Host) cpuForEach(more int) scoring.Cores {
	for _, seat := range h.Seats {
		more += seat.Held + seat.taken
	}
	return max(0, h.Allocatable-h.Others) / scoring.Cores(more)
}

func (h Host) free() (slots int) {
	for _, seat := range h.Seats {
		slots += seat.Free
	}
	return slots
}

func (s Seat) cpuForEach(more int) scoring.Cores {
	return cmp.Or(s.Limit, scoring.Cores(math.Inf(1))) / scoring.Cores(s.Held+s.taken+more)
}

// refusals names the coolest of the nodes that could take nothing, and why.
func (c Case) refusals() string {
	const most = 3
	var text strings.Builder
	named := 0
	for _, host := range slices.SortedStableFunc(slices.Values(c.Hosts), func(a, b Host) int { return cmp.Compare(b.Allocatable-b.Others, a.Allocatable-a.Others) }) {
		reason := host.Barred
		if reason == "" && host.free() == 0 && host.PodRoom == 0 {
			reason = cmp.Or(host.NoPod, "has no free slot")
		}
		if reason != "" && host.Node != c.From && named < most {
			named++
			fmt.Fprintf(&text, "; %s %s", host.Node, reason)
		}
	}
	return text.String()
}
