// Package evictions answers the eviction of a Flink pod with "try again" until its jobs have moved, or have a new
// checkpoint. It moves nothing itself: the mover reads a hold as a drain. Whatever is unknown, the eviction is allowed.
package evictions

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"slotwise/internal/capacity"
	"slotwise/internal/events"
	"slotwise/internal/fleet"
	"slotwise/internal/record"
	"slotwise/internal/settings"
	"slotwise/internal/source/kube"
)

// Gate is safe for concurrent use.
type Gate struct {
	*capacity.Views
	Store      Store
	Events     *events.Recorder
	IsLabelled func(namespace string) bool
	// CheckBudgets says why the apiserver would not evict a pod now, or may not. It is nil without Kubernetes.
	CheckBudgets func(*fleet.Pod) error

	memory
}

// Eviction is what the apiserver asks about.
type Eviction struct {
	Pod fleet.PodName
	// UID is empty unless the eviction is only for that pod of the name.
	UID string
}

// Answer says why an eviction is held, or why it is allowed.
type Answer struct {
	IsHeld bool
	Why    string
}

func allow(why string) Answer { return Answer{Why: why} }

// Review answers from memory. A new hold is stored by the next [Gate.Sync].
func (g *Gate) Review(eviction Eviction) Answer {
	snapshot := g.Snapshot()
	pod := snapshot.Pod(eviction.Pod)
	switch {
	case pod == nil || pod.Flink == nil || pod.Flink.IsEnding || cmp.Or(eviction.UID, pod.Flink.UID) != pod.Flink.UID:
		return allow("it is not a running pod of Flink")
	case !snapshot.IsLeaving(pod.Node):
		return allow("its node is neither cordoned nor tainted for removal")
	case !g.isInSync():
		return allow("the database does not answer")
	}
	view, err := g.Of(snapshot, clusterOf(snapshot, pod))
	if err != nil {
		return allow(err.Error())
	}
	if whyNot := g.whyOff(view, pod); whyNot != "" {
		return allow(whyNot)
	}
	// A hold that has begun goes on whatever a budget says, as its move's own spare pod changes that.
	hold, hasBegun := g.holdOf(pod.Flink.UID)
	if !hasBegun {
		jobs, whyNone := g.jobsToProtect(view, pod)
		if whyNone != "" {
			return allow(whyNone)
		}
		hold = g.begin(newHold(view, pod, jobs))
	}
	if shorten(&hold, view); !hold.Holds(view.Now()) {
		return allow("its hold has ended")
	}
	seconds := math.Ceil(hold.Deadline.Sub(view.Now()).Seconds())
	return Answer{true, fmt.Sprintf("Slotwise %s, and allows this eviction in at most %.0f s", describeWork(hold), seconds)}
}

// clusterOf prefers the cluster that lists the pod, which may have been configured under any name.
func clusterOf(snapshot *fleet.Snapshot, pod *fleet.Pod) string {
	for _, tm := range snapshot.Node(pod.Node).TaskManagers {
		if tm.Pod != nil && tm.Pod.PodName == pod.PodName {
			return tm.Cluster.Name
		}
	}
	return snapshot.ClusterOf(pod.Namespace, pod.Flink)
}

// whyOff says why the pod's owner or the settings want no hold, or returns "".
func (g *Gate) whyOff(view *capacity.View, pod *fleet.Pod) string {
	switch {
	case !kube.Consents(pod.Flink.Consent, g.IsLabelled(pod.Namespace)):
		return "it is not under the label " + kube.InjectLabel + "=true"
	case view.Settings().Mode != settings.Apply:
		return "the mode is " + string(view.Settings().Mode)
	case view.Settings().EvictionHold() == 0:
		return "the setting evictionHoldSeconds is 0"
	}
	return ""
}

// shorten lets a lower setting end a hold sooner. A higher one does not lengthen what the drainer was promised.
func shorten(hold *record.Hold, view *capacity.View) {
	if deadline := hold.BeganAt.Add(view.Settings().EvictionHold()); deadline.Before(hold.Deadline) {
		hold.Deadline = deadline
	}
}

func (g *Gate) jobsToProtect(view *capacity.View, pod *fleet.Pod) (jobs []record.HeldJob, whyNone string) {
	if view.Polled() == nil {
		return nil, "its cluster is not polled"
	}
	// On a node that is being drained anyway, a budget only lasts until the move's spare pod is ready.
	if g.CheckBudgets != nil && view.Drain(pod.Node) == nil {
		if err := g.CheckBudgets(pod); err != nil {
			return nil, err.Error()
		}
	}
	checkpointing := g.checkpointingJobs(view.Cluster())
	for _, job := range jobsIn(view.Polled(), pod) {
		if slices.Contains(checkpointing, job.ID) && view.Settings().MovesFor(job.Name) != settings.NoMoves {
			jobs = append(jobs, record.HeldJob{ID: job.ID, Name: job.Name, Step: record.HeldMoving})
		}
	}
	if len(jobs) == 0 {
		return nil, "it runs no job that takes checkpoints, has the hook, and allows moves"
	}
	return jobs, ""
}

// jobsIn are those that the pod's end would restart, in order.
func jobsIn(cluster *fleet.Cluster, pod *fleet.Pod) (jobs []fleet.Job) {
	ids := maps.Keys(cluster.Jobs)
	if !pod.IsJobManager() {
		ids = maps.Keys(taskManagerIn(cluster, pod.PodName).SlotsByJob)
	}
	for _, id := range slices.Sorted(ids) {
		if job, isKnown := cluster.Jobs[id]; isKnown && !job.Ended() {
			jobs = append(jobs, job)
		}
	}
	return jobs
}

// taskManagerIn returns the zero value if the cluster lists none in that pod.
func taskManagerIn(cluster *fleet.Cluster, pod fleet.PodName) fleet.TaskManager {
	for i := range cluster.TaskManagers {
		if tm := &cluster.TaskManagers[i]; tm.Pod != nil && tm.Pod.PodName == pod {
			return *tm
		}
	}
	return fleet.TaskManager{}
}

func newHold(view *capacity.View, pod *fleet.Pod, jobs []record.HeldJob) record.Hold {
	now := view.Now().Truncate(time.Microsecond)
	hold := record.Hold{
		ID: uuid.NewString(), Cluster: view.Cluster(), Namespace: pod.Namespace, Pod: pod.Name, PodUID: pod.Flink.UID, Node: pod.Node,
		IsJobManager: pod.IsJobManager(), Jobs: jobs, State: record.Holding, BeganAt: now, Deadline: now.Add(view.Settings().EvictionHold()),
	}
	for i := range jobs {
		if hold.IsJobManager {
			stay(&jobs[i], losesItsJobManager)
		}
	}
	hold.Reason = "Slotwise " + describeWork(hold)
	return hold
}

func describeWork(hold record.Hold) string {
	if moving := namesOf(hold, record.HeldMoving); moving != "" {
		return "is moving " + moving + " off the node " + hold.Node
	}
	return "is taking a checkpoint of " + namesOf(hold, record.HeldStaying)
}

// namesOf is empty if no job is at that step.
func namesOf(hold record.Hold, step record.HeldStep) string {
	const mostNamed = 5
	var names []string
	for _, job := range hold.Jobs {
		if job.Step == step {
			names = append(names, fmt.Sprintf("%.100q", job.Name))
		}
	}
	switch {
	case len(names) == 0:
		return ""
	case len(names) == 1:
		return "the Flink job " + names[0]
	case len(names) > mostNamed:
		names = append(names[:mostNamed], fmt.Sprintf("and %d more", len(names)-mostNamed))
	}
	return "the Flink jobs " + strings.Join(names, ", ")
}
