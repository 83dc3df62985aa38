package placement

import (
	"time"

	"slotwise/internal/decision"
	"slotwise/internal/fleet"
	"slotwise/slots"
)

// assumedStartUp is how soon after a grant a job is taken to be at work, if no poll shows the job.
const assumedStartUp = 15 * time.Second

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

// followUp adds what the polls have seen of a reservation's job since the grant.
func (s *situation) followUp(stored decision.Reservation) slots.Reservation {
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
