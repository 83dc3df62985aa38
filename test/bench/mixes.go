package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
)

const (
	mixCount, mixSeed = 40, 1
	// spinning is the demand of one thread that never rests.
	spinning = 1
)

// load is a process on a node, in cores.
type load struct {
	Demand  float64 `json:"demand"`
	Request float64 `json:"request,omitempty"`
	Limit   float64 `json:"limit,omitempty"`
}

// mix is all the work on one node.
type mix struct {
	Cores        float64 `json:"cores"`
	TaskManagers []load  `json:"taskManagers"`
	Neighbours   []load  `json:"neighbours,omitempty"`
	// OutsidePods is the demand of the node's daemons.
	OutsidePods float64 `json:"outsidePods,omitempty"`
}

// mixes are the same in every run. The requests of each fit its node, as the scheduler sees to.
func mixes() (all []mix) {
	random := rand.New(rand.NewPCG(mixSeed, mixSeed))
	for i := range mixCount {
		m := mix{Cores: []float64{0.5, 0.6, 0.8, 0.9}[random.IntN(4)]}
		part := func(least, most float64) float64 {
			return math.Round(100*m.Cores*(least+(most-least)*random.Float64())) / 100
		}
		demand := func(least, most float64) float64 {
			if random.IntN(2) == 0 {
				return spinning
			}
			return part(least, most)
		}
		taskManagers := 1 + i%3/2
		for range taskManagers {
			request := part(0.15, 0.5/float64(taskManagers))
			limit := []float64{request, 2 * request, 0}[random.IntN(3)]
			m.TaskManagers = append(m.TaskManagers, load{demand(0.2, 0.8), request, limit})
		}
		for range []int{1, 2, 1, 2, 0}[i%5] {
			request := part(0.08, 0.23)
			bestEffort, burstable, capped, guaranteed := load{}, load{Request: request}, load{0, request, 2 * request}, load{0, request, request}
			neighbour := []load{bestEffort, burstable, capped, guaranteed}[random.IntN(4)]
			neighbour.Demand = demand(0.05, 0.25)
			m.Neighbours = append(m.Neighbours, neighbour)
		}
		if i%4 == 3 {
			m.OutsidePods = part(0.1, 0.25)
		}
		all = append(all, m)
	}
	return all
}

// describe writes each load as demand/request/limit.
func describe(loads []load) string {
	var words []string
	for _, l := range loads {
		words = append(words, fmt.Sprintf("%g/%g/%g", l.Demand, l.Request, l.Limit))
	}
	return strings.Join(words, " ")
}
