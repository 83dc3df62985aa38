package placement

import (
	"slices"
	"time"

	"slotwise/internal/decision"
	"slotwise/internal/fleet"
	"slotwise/slots"
)

// assumedStartUp is how soon after a grant a job is taken to be at work, if no poll shows the job.
const assumedStartUp = 15 * time.Second

// assumedPodStartUp is the same for a new pod, whose JVM has yet to start.
const assumedPodStartUp = 45 * time.Second

// reserve makes one reservation for each job and TaskManager of an ordering.
func (s *situation) reserve(inputs slots.Request, ordering slots.Ordering) []decision.Reservation {
	var granted []decision.Reservation
	for i, job := range ordering.Jobs {
		index, slotCPU := map[string]int{}, inputs.OptionsOf(inputs.Jobs[i]).SlotCPU
		for _, id := range job.Order {
			node := s.locations[id].Node
			if node == "" {
				continue
			}
			if _, seen := index[id]; !seen {
				index[id] = len(granted)
				granted = append(granted, decision.Reservation{Job: job.ID, Reservation: slots.Reservation{TaskManager: id, Node: node, SlotCPU: slotCPU}})
			}
			granted[index[id]].Slots++
		}
	}
	return granted
}

func (s *situation) followUpAll(stored []decision.Reservation) []slots.Reservation {
	reservations := make([]slots.Reservation, len(stored))
	for i, one := range stored {
		reservations[i] = s.followUp(one)
	}
	return reservations
}

// followUp adds what the polls have seen of a reservation's job since the grant.
func (s *situation) followUp(stored decision.Reservation) slots.Reservation {
	if stored.Job == "" {
		return s.followUpPod(stored.Reservation)
	}
	reservation := stored.Reservation
	tm := s.polled(stored.Node, func(polled *fleet.TaskManager) bool {
		_, hasJob := polled.Cluster.Jobs[stored.Job]
		return polled.ID == stored.TaskManager && hasJob
	})
	if tm == nil || tm.Cluster.PolledAt.Before(stored.GrantedAt) {
		reservation.RunningSince = stored.GrantedAt.Add(assumedStartUp)
		return reservation
	}
	switch job := tm.Cluster.Jobs[stored.Job]; {
	case job.Ended():
		reservation.Slots = 0
	case job.RunningSince.IsZero() || job.RunningSince.After(stored.GrantedAt):
		reservation.RunningSince = job.RunningSince
	default: // A later stage of a running job.
		reservation.RunningSince = stored.GrantedAt
	}
	return reservation
}

// followUpPod holds a pod's reservation until its TaskManager has work, if a poll could show that.
func (s *situation) followUpPod(reservation slots.Reservation) slots.Reservation {
	if s.snapshot.Clusters[reservation.Cluster] == nil {
		reservation.RunningSince = reservation.GrantedAt.Add(assumedPodStartUp)
	} else if tm := s.polled(reservation.Node, func(polled *fleet.TaskManager) bool { return polled.ID == reservation.TaskManager }); tm != nil {
		for id := range tm.SlotsByJob {
			if since := tm.Cluster.Jobs[id].RunningSince; !since.IsZero() {
				reservation.RunningSince = slices.MaxFunc([]time.Time{since, reservation.RunningSince, reservation.GrantedAt}, time.Time.Compare)
			}
		}
	}
	return reservation
}

func shrunk(reservations []decision.Reservation, held []int) []decision.Reservation {
	var changed []decision.Reservation
	for i, reservation := range reservations {
		if held[i] < reservation.Slots {
			reservation.Slots = held[i]
			changed = append(changed, reservation)
		}
	}
	return changed
}
