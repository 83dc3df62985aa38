package fleet

import (
	"cmp"
	"slices"
	"time"

	"slotwise/flinkapi"
	"slotwise/slots"
)

// Cluster is a Flink cluster at its last successful poll.
type Cluster struct {
	Name string
	// Namespace is empty for a cluster that is not known to be on Kubernetes.
	Namespace  string
	JobManager JobManager
	// PolledAt is when that poll began, so all that happened earlier shows in it.
	PolledAt time.Time
	// TaskManagers are by id.
	TaskManagers []TaskManager
	Jobs         map[string]Job
	// Lost has, by place, when a TaskManager there went from the list lately. A new leader lists none at first.
	Lost map[string]time.Time
}

// lostRetention is more than a TaskManager takes to notice that its JobManager is gone, and to find the next.
const lostRetention = 2 * time.Minute

// IsBelievedIn reports whether what the cluster says counts for a namespace. Any team can make a cluster that says
// anything, so that counts only in its own. One that an admin has configured outside Kubernetes counts everywhere.
func (c *Cluster) IsBelievedIn(namespace string) bool {
	return c.Namespace == "" || c.Namespace == namespace
}

// TaskManager is a polled TaskManager.
type TaskManager struct {
	Location
	Cluster   *Cluster
	ID, Host  string
	Slots     int
	Occupancy Occupancy
	// SlotsByJob is by job id. It is nil if it is not known.
	SlotsByJob map[string]int
}

// Place is the TaskManager's node. Outside Kubernetes, its host stands for a node that no source knows, so that it can be drained too.
func (tm TaskManager) Place() string {
	if tm.Node == "" && tm.Cluster != nil && tm.Cluster.Namespace != "" {
		return slots.UnmappedNode(tm.Host)
	}
	return cmp.Or(tm.Node, tm.Host)
}

// Job is a polled job.
type Job struct {
	flinkapi.Job
	// RunningSince is the first of an unbroken run of polls that found the job at work.
	RunningSince time.Time
	Figures      JobFigures
	Failures     Failures
	// InStateSince is the first poll that found the job as it is, with no restart since.
	InStateSince time.Time
}

// RunningJobNames are the names of the jobs that are at work.
func (c *Cluster) RunningJobNames() (names []string) {
	for _, job := range c.Jobs {
		if !job.RunningSince.IsZero() {
			names = append(names, job.Name)
		}
	}
	return names
}

// Nodes are the known ones that host its TaskManagers, in order.
func (c *Cluster) Nodes() (names []string) {
	for i := range c.TaskManagers {
		if node := c.TaskManagers[i].Node; node != "" {
			names = append(names, node)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// after returns the cluster that a new poll shows, with the history of this one.
func (c *Cluster) after(report *FlinkReport, polledAt time.Time) *Cluster {
	next := &Cluster{Name: c.Name, PolledAt: polledAt, Jobs: make(map[string]Job, len(report.Jobs))}
	next.Namespace, next.JobManager = c.Namespace, report.JobManager
	next.TaskManagers = make([]TaskManager, len(report.TaskManagers))
	for i, polled := range report.TaskManagers {
		tm := c.TaskManager(polled.ID)
		// Slots may have been taken just after the last poll, and given back just before this one.
		inUse := min(max(polled.Slots-polled.FreeSlots, 0), polled.Slots)
		changedAt := polledAt
		if inUse > tm.Occupancy.Latest() {
			changedAt = c.PolledAt
		}
		next.TaskManagers[i] = TaskManager{
			Location: tm.Location, Cluster: next, ID: polled.ID, Host: polled.Host(), Slots: polled.Slots,
			Occupancy: tm.Occupancy.With(changedAt, inUse), SlotsByJob: report.SlotsByJob[polled.ID],
		}
	}
	slices.SortFunc(next.TaskManagers, func(a, b TaskManager) int { return cmp.Compare(a.ID, b.ID) })
	next.Lost = c.lostBy(next)

	for _, polled := range report.Jobs {
		job := Job{Job: polled, Figures: report.Figures[polled.ID], Failures: report.Failures[polled.ID], InStateSince: polledAt}
		if before, isKnown := c.Jobs[job.ID]; isKnown && before.ChangedMillis == job.ChangedMillis {
			job.InStateSince = before.InStateSince
		}
		if tasks := polled.Tasks; tasks.Running > 0 && tasks.Deploying+tasks.Initializing == 0 {
			job.RunningSince = cmp.Or(c.Jobs[job.ID].RunningSince, polledAt)
		}
		next.Jobs[job.ID] = job
	}
	return next
}

func (c *Cluster) lostBy(next *Cluster) map[string]time.Time {
	lost := map[string]time.Time{}
	for place, at := range c.Lost {
		if next.PolledAt.Sub(at) < lostRetention {
			lost[place] = at
		}
	}
	for _, tm := range c.TaskManagers {
		if next.TaskManager(tm.ID).ID == "" {
			lost[tm.Place()] = next.PolledAt
		}
	}
	return lost
}

// TaskManager returns the zero value for an id that the cluster does not have.
func (c *Cluster) TaskManager(id string) TaskManager {
	i, isFound := slices.BinarySearchFunc(c.TaskManagers, id, func(tm TaskManager, id string) int { return cmp.Compare(tm.ID, id) })
	if !isFound {
		return TaskManager{}
	}
	return c.TaskManagers[i]
}

// locatedIn returns the cluster with its TaskManagers where a snapshot has them. Earlier snapshots
// may hold this cluster, so it is copied if a location has changed.
func (c *Cluster) locatedIn(snapshot *Snapshot) *Cluster {
	namespace := snapshot.NamespaceOf(c.Name)
	hasMoved := func(tm TaskManager) bool { return tm.Location != snapshot.Locate(namespace, tm.ID, tm.Host) }
	if namespace == c.Namespace && !slices.ContainsFunc(c.TaskManagers, hasMoved) {
		return c
	}
	located := *c
	located.Namespace = namespace
	located.TaskManagers = slices.Clone(c.TaskManagers)
	for i := range located.TaskManagers {
		tm := &located.TaskManagers[i]
		tm.Cluster = &located
		tm.Location = snapshot.Locate(namespace, tm.ID, tm.Host)
	}
	return &located
}

// PlacesOf are those of the TaskManagers on which a job has slots, in order.
func (c *Cluster) PlacesOf(jobID string) (places []string) {
	for _, tm := range c.TaskManagers {
		if tm.SlotsByJob[jobID] > 0 {
			places = append(places, tm.Place())
		}
	}
	slices.Sort(places)
	return slices.Compact(places)
}
