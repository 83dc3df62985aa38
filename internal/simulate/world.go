package simulate

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"slotwise/scoring"
	"slotwise/slots"
)

// world is one run of a model, from event to event: an arrival, an end, or a change of the trace.
type world struct {
	Model
	nodes        []*node
	taskManagers []*taskManager
	byID         map[string]*taskManager
	random       *rand.Rand
	credit       slots.Credit
	now          float64
	// recent holds the running jobs, and the ended ones that a reading may still show.
	running, recent []*execution
}

type node struct {
	slots.Node
	taskManagers []*taskManager
	slowness     float64
	cpu          resource
	slotsInUse   int
}

type taskManager struct {
	slots.TaskManager
	host        *node
	limit       resource
	freeAtFirst int
}

// execution is a job that has its slots.
type execution struct {
	index int
	slots []*taskManager
	// rate is seconds of work in a second, and marks are the work done at each event since the start.
	rate  float64
	marks []mark
}

type mark struct{ at, done float64 }

func (e *execution) last() mark { return e.marks[len(e.marks)-1] }

func newWorld(model Model) *world {
	w := &world{Model: model, byID: map[string]*taskManager{}, random: rand.New(rand.NewPCG(model.Seed, 1))}
	fastest, byName := math.Inf(1), map[string]*node{}
	for _, n := range model.Cluster.Nodes {
		fastest = min(fastest, cmp.Or(n.BenchmarkSeconds, fastest))
	}
	for _, n := range model.Cluster.Nodes {
		byName[n.Name] = &node{Node: n, slowness: max(1, n.BenchmarkSeconds/fastest)}
		w.nodes = append(w.nodes, byName[n.Name])
	}
	for _, listed := range model.Cluster.TaskManagers {
		tm := &taskManager{TaskManager: listed, host: byName[listed.Node], freeAtFirst: listed.FreeSlots, limit: resource{size: cmp.Or(listed.CPULimit, scoring.Cores(math.Inf(1)))}}
		w.byID[tm.ID], w.taskManagers, tm.host.taskManagers = tm, append(w.taskManagers, tm), append(tm.host.taskManagers, tm)
	}
	return w
}

// run starts jobs first come, first served, each when all of its slots are free.
func (w *world) run(ctx context.Context) ([]float64, error) {
	const shortestTraceStep = 1
	seconds, free := make([]float64, len(w.Jobs)), FreeSlots(w.Cluster)
	for next := 0; (next < len(w.Jobs) || len(w.running) > 0) && ctx.Err() == nil; {
		for ; next < len(w.Jobs) && w.Jobs[next].At <= w.now && w.Jobs[next].Slots <= free; next++ {
			if err := w.start(next); err != nil {
				return nil, err
			}
			free -= w.Jobs[next].Slots
		}
		w.setRates()

		until := math.Inf(1)
		if next < len(w.Jobs) && w.Jobs[next].At > w.now {
			until = w.Jobs[next].At
		}
		for _, e := range w.running {
			until = min(until, w.endOf(e), w.now+max(shortestTraceStep, w.Trace.UntilChange(w.now)))
		}
		w.running = slices.DeleteFunc(w.running, func(e *execution) bool {
			ended := w.endOf(e) <= until
			e.marks = append(e.marks, mark{at: until, done: e.last().done + e.rate*(until-w.now)})
			if ended {
				seconds[e.index], free = until-w.Jobs[e.index].At, free+len(e.slots)
				occupy(e.slots, -1)
			}
			return ended
		})
		w.now = until
	}
	return seconds, ctx.Err()
}

func (w *world) endOf(e *execution) float64 {
	return w.now + max(0, w.Jobs[e.index].Seconds-e.last().done)/e.rate
}

func (w *world) start(index int) error {
	chosen, err := w.place(w.Jobs[index].Slots)
	e := &execution{index: index, slots: chosen, marks: []mark{{at: w.now}}}
	occupy(chosen, 1)
	w.running, w.recent = append(w.running, e), append(w.recent, e)
	return err
}

func occupy(chosen []*taskManager, change int) {
	for _, tm := range chosen {
		tm.FreeSlots -= change
		tm.host.slotsInUse += change
	}
}

// background is a node's usage apart from the simulated jobs.
func (w *world) background(n *node, at float64) scoring.Resources {
	usage := *cmp.Or(n.Usage, &scoring.Resources{})
	if sample, traced := w.Trace.At(n.Name, at); traced {
		usage.CPU = n.Allocatable.CPU * scoring.Cores(sample.CPU)
		if !math.IsNaN(sample.Memory) {
			usage.Memory = scoring.Bytes(float64(n.Allocatable.Memory) * sample.Memory)
		}
	}
	return usage
}
