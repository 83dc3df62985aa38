package simulate

import (
	"slices"

	"slotwise/slots"
)

func (w *world) place(count int) ([]*taskManager, error) {
	if policy := w.Cluster.Options.Policy; policy == Packed || policy == Even {
		return w.placeAsFlink(count, policy == Even), nil
	}
	request := w.lateRequest()
	request.Jobs, request.Credit = []slots.Job{{ID: "job", Slots: count}}, w.credit
	ordering, err := slots.Plan(request)
	if err != nil || ordering.Declined != "" {
		return w.placeAsFlink(count, false), err
	}
	w.credit = ordering.Credit
	var chosen []*taskManager
	for _, id := range ordering.Jobs[0].Order {
		chosen = append(chosen, w.byID[id])
	}
	return chosen, nil
}

// placeAsFlink shuffles for each job, so that a baseline neither wins nor loses by one hash order.
func (w *world) placeAsFlink(count int, evenly bool) []*taskManager {
	order := slices.DeleteFunc(slices.Clone(w.taskManagers), func(tm *taskManager) bool { return tm.Blocked })
	w.random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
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
