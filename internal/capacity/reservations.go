package capacity

import (
	"time"

	"slotwise/internal/fleet"
	"slotwise/internal/record"
	"slotwise/slots"
)

const (
	// assumedStartUp is how soon after a grant a job is taken to be at work, if no poll shows the job.
	assumedStartUp = 15 * time.Second
	// assumedPodStartUp is the same for a new pod, whose JVM has yet to start.
	assumedPodStartUp = 45 * time.Second
)

// followReservations returns the view's reservations, with what the polls have seen of their work since the grant.
func (v *View) followReservations() []slots.Reservation {
	followed := make([]slots.Reservation, len(v.state.Reservations))
	for i, stored := range v.state.Reservations {
		if stored.Job == "" {
			followed[i] = v.confirmPod(stored)
		} else {
			followed[i] = v.followJob(stored.Reservation, stored.Job)
		}
	}
	return followed
}

func (v *View) followJob(reservation slots.Reservation, jobID string) slots.Reservation {
	tm := v.findPolled(reservation.Cluster, reservation.Node, func(polled *fleet.TaskManager) bool {
		_, hasJob := polled.Cluster.Jobs[jobID]
		return polled.ID == reservation.TaskManager && hasJob
	})
	if tm == nil || tm.Cluster.PolledAt.Before(reservation.GrantedAt) {
		reservation.RunningSince = reservation.GrantedAt.Add(assumedStartUp)
		return reservation
	}
	job := tm.Cluster.Jobs[jobID]
	if job.Ended() {
		reservation.Slots = 0
	} else if !job.RunningSince.IsZero() {
		// A later stage of a running job starts at its grant.
		reservation.RunningSince = fleet.Latest(job.RunningSince, reservation.GrantedAt)
	}
	return reservation
}

// confirmPod lets a steered pod count only as the watch shows it, since anyone can send a review. Until then it is on no node.
func (v *View) confirmPod(stored record.Reservation) slots.Reservation {
	reservation := stored.Reservation
	pod := v.snapshot.SteeredPod(stored.Steering, fleet.PodName{})
	if !pod.IsTaskManager() || pod.Node != stored.Node || v.snapshot.ClusterOf(pod.Namespace, pod.Flink) != stored.Cluster {
		reservation.TaskManager, reservation.Node = "", ""
		return reservation
	}
	reservation.TaskManager = pod.Name
	reservation.IsInPod, reservation.CPURequest, reservation.CPULimit = true, pod.CPURequest, pod.CPULimit
	return v.followPod(reservation)
}

// followPod holds a pod's reservation until its TaskManager has work, if a poll could show that.
func (v *View) followPod(reservation slots.Reservation) slots.Reservation {
	if v.snapshot.Clusters[reservation.Cluster] == nil {
		reservation.RunningSince = reservation.GrantedAt.Add(assumedPodStartUp)
		return reservation
	}
	tm := v.findPolled(reservation.Cluster, reservation.Node, func(polled *fleet.TaskManager) bool { return polled.ID == reservation.TaskManager })
	if tm == nil {
		return reservation
	}
	for id := range tm.SlotsByJob {
		if since := tm.Cluster.Jobs[id].RunningSince; !since.IsZero() {
			reservation.RunningSince = fleet.Latest(since, reservation.RunningSince, reservation.GrantedAt)
		}
	}
	return reservation
}
