package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"slotwise/internal/settings"
	"slotwise/slots"
	"slotwise/test/lab"
)

const (
	// burstGap is the time between two jobs of a burst.
	burstGap = time.Second
	// jobCPUSeconds is a job's work for each core that it can use. With its start, it then takes about 4 s.
	jobCPUSeconds = 3.6
	// smallRequest is that of a TaskManager that lives on what its neighbours leave.
	smallRequest = 0.01
)

const (
	flinkNone, flinkSlots, flinkTasks = "flink-none", "flink-slots", "flink-tasks"
	// byDefault is Slotwise with untouched settings.
	byDefault = "default"
)

var (
	// rivals are Flink's own modes of placement.
	rivals = []string{flinkNone, flinkSlots, flinkTasks}
	// ours go through the hook.
	ours       = []string{byDefault, slots.Headroom}
	placements = slices.Concat(rivals, ours)
)

func isFlinks(placement string) bool { return strings.HasPrefix(placement, "flink-") }

// packs is true of the modes that fill one TaskManager after another, so that the nodes' order matters.
func packs(placement string) bool { return placement == flinkNone || placement == flinkTasks }

func rivalConfig(placement string) lab.Config {
	mode := strings.Split(placement, "-")[1]
	return lab.Config{"taskmanager.load-balance.mode": strings.ToUpper(mode)}
}

// policySettings choose one of ours, and leave all else as it is by default.
func policySettings(placement string) map[string]any {
	if placement == byDefault || placement == firstRun {
		return map[string]any{"policy": settings.Defaults().Policy}
	}
	return map[string]any{"policy": placement}
}

// budget is a node and its pods. All but Neighbour and Stolen are in cores.
type budget struct {
	Cores float64 `json:"cores"`
	// Request and Limit are the TaskManager's.
	Request float64 `json:"request,omitempty"`
	Limit   float64 `json:"limit,omitempty"`
	// Neighbour is the share of the node that a spinning neighbour has as its request and its limit.
	Neighbour float64 `json:"neighbour,omitempty"`
	// NeighbourRequest is that of a spinning neighbour with no limit.
	NeighbourRequest float64 `json:"neighbourRequest,omitempty"`
	// Stolen is the share of its cores that the node does not get, though it reads as if it did.
	Stolen float64 `json:"stolen,omitempty"`
}

// unlimited is a node whose TaskManager requests little and has no limit.
func unlimited(cores, neighbour float64) budget {
	return budget{Cores: cores, Request: smallRequest, Neighbour: neighbour}
}

func (b budget) taskManager() lab.CPU { return lab.CPU{Request: b.Request, Limit: b.Limit} }

// neighbour is the zero value if there is none.
func (b budget) neighbour() lab.CPU {
	if b.NeighbourRequest > 0 {
		return lab.CPU{Request: b.NeighbourRequest}
	}
	return lab.CPU{Request: b.Neighbour * b.Cores, Limit: b.Neighbour * b.Cores}
}

// usedByNeighbour is its CPU while the TaskManager is idle.
func (b budget) usedByNeighbour() float64 {
	if b.NeighbourRequest > 0 {
		return b.Cores
	}
	return b.Neighbour * b.Cores
}

type scenario struct {
	budgets []budget
	// jobs of this parallelism make one run.
	jobs, parallelism int
	// jobCores is the CPU that a job can use under the best placement. It sizes the workloads.
	jobCores float64
}

func scenarios() map[string]scenario {
	mixed := []budget{unlimited(0.2, 0), unlimited(0.4, 0), unlimited(1, 0)}
	quiet := unlimited(0.5, 0)
	slow := quiet
	slow.Stolen = 2.0 / 3
	return map[string]scenario{
		"mixed":     {mixed, 1, 6, 1.2},
		"burst":     {mixed, 3, 3, 0.4},
		"slow-node": {[]budget{slow, quiet, quiet}, 1, 6, 1},
		"paper":     {[]budget{unlimited(0.6, 0.1), unlimited(0.3, 0.2), unlimited(0.3, 0.4), unlimited(0.3, 0.6)}, 1, 8, 0.96},
	}
}

// hasSlowNode is true if the service must first learn the nodes' speeds. The first node is the slow one.
func (s scenario) hasSlowNode() bool { return s.budgets[0].Stolen > 0 }

// fillOrders are the orders of the budgets that a packing mode must meet: one for each distinct way
// in which it would place the jobs.
func (s scenario) fillOrders() (orders [][]int) {
	seen := map[string]bool{}
	for _, order := range permutations(len(s.budgets)) {
		key := s.packed(order)
		if !seen[key] {
			orders = append(orders, order)
		}
		seen[key] = true
	}
	return orders
}

// packed describes each node's budget and the jobs in its slots, once the nodes were filled in this order.
func (s scenario) packed(order []int) string {
	nodes := make([]string, len(order))
	for rank, i := range order {
		nodes[rank] = fmt.Sprint(s.budgets[i])
	}
	for slot := range s.jobs * s.parallelism {
		nodes[slot/lab.SlotsPerNode] += fmt.Sprint(" job", slot/s.parallelism)
	}
	slices.Sort(nodes)
	return strings.Join(nodes, ",")
}

func permutations(count int) (all [][]int) {
	if count == 0 {
		return [][]int{nil}
	}
	for _, shorter := range permutations(count - 1) {
		for at := count - 1; at >= 0; at-- {
			all = append(all, slices.Insert(slices.Clone(shorter), at, count-1))
		}
	}
	return all
}

type workload struct {
	name, class string
	arguments   []string
	// inACPUSecond is about how many lines, events or records take one second of CPU.
	inACPUSecond int
}

var (
	wordCount = workload{"wordcount", "WordCount", []string{"STREAMING"}, 225_000}
	workloads = []workload{wordCount, {"nexmark-q3", "NexmarkQ3", nil, 930_000}, {"nexmark-q5", "NexmarkQ5", nil, 320_000}}
)

func (w workload) size(cpuSeconds float64) int {
	return max(1, int(cpuSeconds*float64(w.inACPUSecond)))
}

func (w workload) job(size, parallelism int) lab.JobSpec {
	return lab.JobSpec{Class: w.class, Arguments: append(slices.Clone(w.arguments), strconv.Itoa(size)), Parallelism: parallelism}
}
