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

// simulation is one run of a model, from event to event: an arrival, an end, or a change of the trace.
type simulation struct {
	Model
	nodes        []*node
	taskManagers []*taskManager
	byID         map[string]*taskManager
	random       *rand.Rand
	credit       slots.Credit
	now          float64
	// recent holds the running jobs, and the ended ones that a reading may still show.
	running, recent []*runningJob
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

// runningJob is a job that has its slots.
type runningJob struct {
	index int
	slots []*taskManager
	// rate is the seconds of work done in a second. history has an entry for each event since the start.
	rate    float64
	history []progress
}

// progress is the seconds of work that a job had done at a moment.
type progress struct{ at, done float64 }

func (job *runningJob) last() progress { return job.history[len(job.history)-1] }

func newSimulation(model Model) *simulation {
	sim := &simulation{Model: model, byID: map[string]*taskManager{}, random: rand.New(rand.NewPCG(model.Seed, 1))}
	byName := map[string]*node{}
	speeds := slots.Speeds(model.Cluster.Nodes)
	var fastest float64
	for _, speed := range speeds {
		fastest = max(fastest, speed)
	}
	for i, n := range model.Cluster.Nodes {
		byName[n.Name] = &node{Node: n, slowness: fastest / speeds[i]}
		sim.nodes = append(sim.nodes, byName[n.Name])
	}
	for _, listed := range model.Cluster.TaskManagers {
		limit := resource{size: cmp.Or(listed.CPULimit, scoring.Cores(math.Inf(1)))}
		tm := &taskManager{TaskManager: listed, host: byName[listed.Node], freeAtFirst: listed.FreeSlots, limit: limit}
		sim.byID[tm.ID] = tm
		sim.taskManagers = append(sim.taskManagers, tm)
		tm.host.taskManagers = append(tm.host.taskManagers, tm)
	}
	return sim
}

// run starts jobs first come, first served, each when all of its slots are free.
func (sim *simulation) run(ctx context.Context) ([]float64, error) {
	const shortestTraceStep = 1
	seconds := make([]float64, len(sim.Jobs))
	free := FreeSlots(sim.Cluster)
	for next := 0; (next < len(sim.Jobs) || len(sim.running) > 0) && ctx.Err() == nil; {
		for ; next < len(sim.Jobs) && sim.Jobs[next].At <= sim.now && sim.Jobs[next].Slots <= free; next++ {
			if err := sim.start(next); err != nil {
				return nil, err
			}
			free -= sim.Jobs[next].Slots
		}
		sim.setRates()

		until := math.Inf(1)
		if next < len(sim.Jobs) && sim.Jobs[next].At > sim.now {
			until = sim.Jobs[next].At
		}
		for _, job := range sim.running {
			until = min(until, sim.endOf(job), sim.now+max(shortestTraceStep, sim.Trace.UntilChange(sim.now)))
		}
		sim.running = slices.DeleteFunc(sim.running, func(job *runningJob) bool {
			ended := sim.endOf(job) <= until
			job.history = append(job.history, progress{at: until, done: job.last().done + job.rate*(until-sim.now)})
			if ended {
				seconds[job.index] = until - sim.Jobs[job.index].At
				free += len(job.slots)
				occupy(job.slots, -1)
			}
			return ended
		})
		sim.now = until
	}
	return seconds, ctx.Err()
}

func (sim *simulation) endOf(job *runningJob) float64 {
	return sim.now + max(0, sim.Jobs[job.index].Seconds-job.last().done)/job.rate
}

func (sim *simulation) start(index int) error {
	chosen, err := sim.place(sim.Jobs[index].Slots)
	job := &runningJob{index: index, slots: chosen, history: []progress{{at: sim.now}}}
	occupy(chosen, 1)
	sim.running = append(sim.running, job)
	sim.recent = append(sim.recent, job)
	return err
}

func occupy(chosen []*taskManager, change int) {
	for _, tm := range chosen {
		tm.FreeSlots -= change
		tm.host.slotsInUse += change
	}
}

// background is a node's usage apart from the simulated jobs.
func (sim *simulation) background(n *node, at float64) scoring.Resources {
	usage := *cmp.Or(n.Usage, &scoring.Resources{})
	if sample, traced := sim.Trace.At(n.Name, at); traced {
		usage.CPU = n.Allocatable.CPU * scoring.Cores(sample.CPU)
		if !math.IsNaN(sample.Memory) {
			usage.Memory = scoring.Bytes(float64(n.Allocatable.Memory) * sample.Memory)
		}
	}
	return usage
}
