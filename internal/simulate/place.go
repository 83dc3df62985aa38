package simulate

import (
	"slices"

	"slotwise/slots"
)

func (sim *simulation) place(count int) ([]*taskManager, error) {
	if policy := sim.Cluster.Options.Policy; policy == Packed || policy == Even {
		return sim.placeAsFlink(count, policy == Even), nil
	}
	request := sim.lateRequest()
	request.Jobs = []slots.Job{{ID: "job", Slots: count}}
	request.Credit = sim.credit
	ordering, err := slots.Plan(request)
	if err != nil || ordering.Declined != "" {
		return sim.placeAsFlink(count, false), err
	}
	sim.credit = ordering.Credit
	var chosen []*taskManager
	for _, id := range ordering.Jobs[0].Order {
		chosen = append(chosen, sim.byID[id])
	}
	return chosen, nil
}

// placeAsFlink shuffles for each job, so that a baseline neither wins nor loses by one hash order.
func (sim *simulation) placeAsFlink(count int, evenly bool) []*taskManager {
	order := slices.DeleteFunc(slices.Clone(sim.taskManagers), func(tm *taskManager) bool { return tm.Blocked })
	sim.random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	chosen := make([]*taskManager, count)
	for i := range chosen {
		for _, tm := range order {
			if best := chosen[i]; tm.FreeSlots > 0 && (best == nil || (evenly && tm.FreeSlots*best.Slots > best.FreeSlots*tm.Slots)) {
				chosen[i] = tm
			}
		}
		occupy(chosen[i:i+1], 1)
	}
	occupy(chosen, -1)
	return chosen
}
