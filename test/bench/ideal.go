package main

import (
	"encoding/json"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"

	"slotwise/internal/protocol"
	"slotwise/slots"
)

// oracle stands between the hook and the service, so that ideal needs no JobManager of its own.
// It answers orderings itself while budgets is set, and otherwise passes calls on.
type oracle struct {
	service *httputil.ReverseProxy
	// budgets are by TaskManager id.
	budgets atomic.Pointer[map[string]budget]
}

func newOracle(serviceURL string) (*oracle, error) {
	target, err := url.Parse(serviceURL)
	if err != nil {
		return nil, err
	}
	return &oracle{service: httputil.NewSingleHostReverseProxy(target)}, nil
}

func (o *oracle) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	budgets := o.budgets.Load()
	var request protocol.Request
	switch {
	case budgets == nil:
		o.service.ServeHTTP(w, r)
	case !strings.HasSuffix(r.URL.Path, "/orderings"):
		w.WriteHeader(http.StatusNoContent)
	case json.NewDecoder(r.Body).Decode(&request) != nil:
		w.WriteHeader(http.StatusBadRequest)
	default:
		_ = json.NewEncoder(w).Encode(idealAnswer(request, *budgets)) // The hook has its deadline.
	}
}

// idealAnswer gives each slot to the TaskManager that then has the most CPU for each of its slots,
// or on a tie the most free CPU in total. It shares no code with the policies.
func idealAnswer(request protocol.Request, budgets map[string]budget) protocol.Answer {
	answer := protocol.Answer{DecisionID: ideal, Policy: ideal, Apply: true}
	for _, job := range request.Jobs {
		order := []string{}
		for range job.Slots {
			var best *protocol.TaskManager
			var maxPerSlot float64
			for i := range request.TaskManagers {
				tm := &request.TaskManagers[i]
				free := budgets[tm.ID].free()
				if perSlot := free/float64(tm.Slots-tm.FreeSlots+1) + free*1e-6; tm.FreeSlots > 0 && perSlot > maxPerSlot {
					best, maxPerSlot = tm, perSlot
				}
			}
			if best != nil {
				best.FreeSlots--
				order = append(order, best.ID)
			}
		}
		answer.Jobs = append(answer.Jobs, slots.JobOrder{ID: job.ID, Order: order})
	}
	return answer
}
