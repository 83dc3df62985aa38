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
func (w *world) lateRequest() slots.Request {
	end := math.Floor((w.now-w.ReadingDelay)/window) * window
	start := end - window
	w.recent = slices.DeleteFunc(w.recent, func(e *execution) bool { return e.last().at <= start })

	projection := slots.Projection{Now: clock(w.now)}
	during := map[*taskManager]slots.Activity{}
	for _, e := range w.recent {
		rate := scoring.Cores((e.doneBy(end) - e.doneBy(start)) / window)
		for _, tm := range e.slots {
			if activity := during[tm]; e.marks[0].at < end {
				during[tm] = slots.Activity{CPU: activity.CPU + rate*w.slotCPU(tm.host), SlotsDuringReading: activity.SlotsDuringReading + 1}
			}
		}
	}
	for _, e := range w.running {
		for _, tm := range e.slots {
			began := clock(e.marks[0].at)
			projection.Reservations = append(projection.Reservations, slots.Reservation{
				TaskManager: tm.ID, Node: tm.Node, Slots: 1, SlotCPU: w.Cluster.Options.SlotCPU, GrantedAt: began, RunningSince: began,
			})
		}
	}

	request := slots.Request{Options: w.Cluster.Options}
	for _, n := range w.nodes {
		usage := w.background(n, end-window/2.0)
		for _, tm := range n.taskManagers {
			activity := during[tm]
			usage.CPU += activity.CPU
			usage.Memory += w.SlotMemory * scoring.Bytes(activity.SlotsDuringReading)
			activity.TaskManager, activity.Node, activity.SlotsInUse, activity.SeenAt = tm.ID, tm.Node, tm.freeAtFirst-tm.FreeSlots, projection.Now
			projection.Activities, request.TaskManagers = append(projection.Activities, activity), append(request.TaskManagers, tm.TaskManager)
		}
		seen := n.Node
		seen.LoadAverage, seen.ReadingStart = nil, clock(start)
		if n.Usage != nil || w.Trace.Nodes[n.Name] != nil {
			seen.Usage = &usage
		}
		request.Nodes = append(request.Nodes, seen)
	}
	request, _ = projection.Apply(request)
	return request
}

// doneBy interpolates between the marks.
func (e *execution) doneBy(at float64) float64 {
	next := sort.Search(len(e.marks), func(i int) bool { return e.marks[i].at > at })
	switch next {
	case 0:
		return 0
	case len(e.marks):
		return e.last().done
	}
	before, after := e.marks[next-1], e.marks[next]
	return before.done + (after.done-before.done)*(at-before.at)/(after.at-before.at)
}

func clock(seconds float64) time.Time { return time.UnixMilli(int64(seconds * 1000)) }
