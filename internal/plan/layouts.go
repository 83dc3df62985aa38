package plan

import (
	"cmp"
	"fmt"

	"slotwise/internal/capacity"
	"slotwise/internal/fleet"
	"slotwise/internal/protocol"
	"slotwise/slots"
	"slotwise/slots/subtasks"
)

// Layout is a job in its slots, with their TaskManagers mapped to nodes.
type Layout struct {
	protocol.Layout
	// Current are its slots as a plan takes them.
	Current []subtasks.Slot
	// request offers the job's slots as if it had given them back.
	request *capacity.Request
}

// LocateLayout is [capacity.Locate] for a job's layout in a cluster. The only error is a [*slots.FieldError].
func LocateLayout(snapshot *fleet.Snapshot, cluster string, layout protocol.Layout) (located *Layout, err error) {
	located = &Layout{Layout: layout, Current: make([]subtasks.Slot, len(layout.Slots))}
	count := 0
	for i, vertex := range layout.Vertices {
		count += len(vertex.Slots)
		field := fmt.Sprintf("vertices[%d].slots", i)
		if count > subtasks.MaxSubtasks {
			return nil, slots.Invalid(field, "takes the job over the limit of %d subtasks", subtasks.MaxSubtasks)
		}
		for index, position := range vertex.Slots {
			if position < 0 || position >= len(layout.Slots) {
				return nil, slots.Invalid(field, "has %d, and the job has %d slots", position, len(layout.Slots))
			}
			located.Current[position].Subtasks = append(located.Current[position].Subtasks, subtasks.Subtask{Vertex: vertex.ID, Index: index})
		}
	}
	for i, slot := range layout.Slots {
		located.Current[i].TaskManager = slot.TaskManager
	}
	located.request, err = capacity.Locate(snapshot, cluster, protocol.Request{TaskManagers: taskManagersOf(layout, snapshot.Clusters[cluster])})
	return located, err
}

// taskManagersOf counts the job's slots as free, and those of other jobs as in use. The cluster may be nil.
func taskManagersOf(layout protocol.Layout, polled *fleet.Cluster) (taskManagers []protocol.TaskManager) {
	positions := map[string]int{}
	for _, slot := range layout.Slots {
		if _, isListed := positions[slot.TaskManager]; !isListed {
			positions[slot.TaskManager] = len(taskManagers)
			taskManagers = append(taskManagers, protocol.TaskManager{ID: slot.TaskManager, Host: slot.Host})
		}
		taskManagers[positions[slot.TaskManager]].FreeSlots++
	}
	for i := range taskManagers {
		tm := &taskManagers[i]
		tm.Slots = tm.FreeSlots
		if polled == nil {
			continue
		}
		seen := polled.TaskManager(tm.ID)
		// The poll has the host as orderings have it, which may be a name where the layout has an IP.
		tm.Host = cmp.Or(seen.Host, tm.Host)
		for id, count := range seen.SlotsByJob {
			if id != layout.Job && !polled.Jobs[id].Ended() {
				tm.Slots += count
			}
		}
		// The poll may still show a job whose slots this one has just taken.
		tm.Slots = min(tm.Slots, max(seen.Slots, tm.FreeSlots))
	}
	return taskManagers
}

// layoutOf describes a polled job, or says why it can't. The REST API shows no slots, so these stand
// for them: they have the right subtasks on each TaskManager.
func layoutOf(v *capacity.View, job fleet.Job) (_ *Layout, whyNot string) {
	if job.RunningSince.IsZero() || job.Figures.At.Before(job.RunningSince) || len(job.Figures.Vertices) == 0 {
		return nil, "the job has not been seen at work yet"
	}
	if len(job.Figures.Stages) > 0 {
		return nil, "it is a batch job, whose tasks come and go"
	}
	type place struct{ taskManager, sharingGroup string }
	positions := map[place][]int{}
	layout := protocol.Layout{Job: job.ID, JobName: job.Name}
	for _, vertex := range job.Figures.Vertices {
		if len(vertex.Subtasks) != vertex.Parallelism {
			return nil, "some of its subtasks are starting, or have finished"
		}
		described := protocol.LayoutVertex{ID: vertex.ID, SharingGroup: vertex.SharingGroup}
		taken := map[place]int{}
		for _, subtask := range vertex.Subtasks {
			s := place{subtask.TaskManager, vertex.SharingGroup}
			if taken[s] == len(positions[s]) {
				positions[s] = append(positions[s], len(layout.Slots))
				layout.Slots = append(layout.Slots, protocol.LayoutSlot{TaskManager: s.taskManager})
			}
			described.Slots = append(described.Slots, positions[s][taken[s]])
			taken[s]++
		}
		layout.Vertices = append(layout.Vertices, described)
	}
	located, err := LocateLayout(v.Snapshot(), v.Cluster(), layout)
	if err != nil {
		return nil, err.Error()
	}
	return located, ""
}

// Nodes are the known ones that host the job.
func (l *Layout) Nodes() []string { return l.request.Nodes }
