package simulate

import (
	"math"
	"slices"
	"sort"
	"time"

	"slotwise/scoring"
	"slotwise/slots"
)

// window is Metrics-Server's usual resolution, in seconds.
const window = 15

// lateRequest is the cluster as the service would see it now: the last reading to have arrived,
// corrected by the real projection.
func (sim *simulation) lateRequest() slots.Request {
	end := math.Floor((sim.now-sim.ReadingDelay)/window) * window
	start := end - window
	sim.recent = slices.DeleteFunc(sim.recent, func(job *runningJob) bool { return job.last().at <= start })

	projection := slots.Projection{Now: clock(sim.now)}
	during := map[*taskManager]slots.Activity{}
	for _, job := range sim.recent {
		rate := scoring.Cores((job.doneBy(end) - job.doneBy(start)) / window)
		for _, tm := range job.slots {
			activity := during[tm]
			if job.history[0].at < end {
				activity.CPU += rate * sim.slotCPU(tm.host)
				activity.SlotsDuringReading++
			}
			ranThroughout := job.history[0].at < start && job.last().at >= end
			if ranThroughout && sim.Cluster.Options.Guard {
				activity.Waiting += max(0, 1-rate) * sim.slotCPU(tm.host)
			}
			during[tm] = activity
		}
	}
	for _, job := range sim.running {
		for _, tm := range job.slots {
			began := clock(job.history[0].at)
			projection.Reservations = append(projection.Reservations, slots.Reservation{
				TaskManager: tm.ID, Node: tm.Node, Slots: 1, SlotCPU: sim.Cluster.Options.SlotCPU, GrantedAt: began, RunningSince: began,
			})
		}
	}

	request := slots.Request{Options: sim.Cluster.Options}
	for _, n := range sim.nodes {
		usage := sim.background(n, end-window/2.0)
		for _, tm := range n.taskManagers {
			activity := during[tm]
			usage.CPU += activity.CPU
			usage.Memory += sim.SlotMemory * scoring.Bytes(activity.SlotsDuringReading)
			activity.TaskManager = tm.ID
			activity.Node = tm.Node
			activity.SlotsInUse = tm.freeAtFirst - tm.FreeSlots
			activity.SeenAt = projection.Now
			projection.Activities = append(projection.Activities, activity)
			request.TaskManagers = append(request.TaskManagers, tm.TaskManager)
		}
		seen := n.Node
		seen.LoadAverage = nil
		seen.ReadingStart = clock(start)
		if n.Usage != nil || sim.Trace.Nodes[n.Name] != nil {
			seen.Usage = &usage
		}
		request.Nodes = append(request.Nodes, seen)
	}
	request, _ = projection.Apply(request)
	return request
}

// doneBy interpolates the work that the job had done at a moment.
func (job *runningJob) doneBy(at float64) float64 {
	next := sort.Search(len(job.history), func(i int) bool { return job.history[i].at > at })
	switch next {
	case 0:
		return 0
	case len(job.history):
		return job.last().done
	}
	before, after := job.history[next-1], job.history[next]
	return before.done + (after.done-before.done)*(at-before.at)/(after.at-before.at)
}

func clock(seconds float64) time.Time { return time.UnixMilli(int64(seconds * 1000)) }
