package scoring_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"slotwise/scoring"
)

func TestLoadBesideKnownPods(t *testing.T) {
	type claims = []scoring.Claim
	measured := func(pods ...scoring.Claim) *scoring.Neighbours {
		neighbours := &scoring.Neighbours{AreMeasured: true, Pods: pods}
		for _, pod := range pods {
			neighbours.Request += pod.Request
		}
		return neighbours
	}
	own := scoring.Claim{Demand: 4, Request: 1}
	for name, test := range map[string]struct {
		others     scoring.Cores
		neighbours *scoring.Neighbours
		claims     claims
		// gets is the CPU of the first TaskManager.
		gets float64
	}{
		"BestEffort pods yield nearly all":        {4, measured(scoring.Claim{Demand: 4}), claims{own}, 3.995},
		"busy pods share by their requests":       {4, measured(scoring.Claim{Demand: 4, Request: 3}), claims{own}, 1},
		"a light pod leaves what it does not use": {0.5, measured(scoring.Claim{Demand: 0.5, Request: 3}), claims{own}, 3.5},
		"work outside pods does not yield":        {4, measured(scoring.Claim{Demand: 2, Request: 1}), claims{own}, 1},
		"usage that has been freed is not taken":  {0, measured(scoring.Claim{Demand: 4, Request: 3}), claims{own}, 4},
		"an idle TaskManager lends no weight":     {4, measured(scoring.Claim{Demand: 4, Request: 1}), claims{own, {Request: 2}}, 2},
		"a TaskManager stops at its limit":        {0, measured(), claims{own, {Demand: 4, Request: 1, Limit: 1}}, 3},
		"by requests alone, its share of them":    {4, &scoring.Neighbours{Request: 1}, claims{own}, 2},
		"or what the others leave, if more":       {1, &scoring.Neighbours{Request: 3}, claims{own}, 3},
		"and TaskManagers share that by weight":   {0, &scoring.Neighbours{}, claims{own, {Demand: 1, Request: 1}}, 3},
		"a busy TaskManager can't take its share": {4, &scoring.Neighbours{Request: 2}, claims{own, {Demand: 20, Request: 1}}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			cpu := scoring.NodeCPU{Allocatable: 4, Others: test.others, Neighbours: test.neighbours}.Share(test.claims)
			require.InDelta(t, test.gets, 4/cpu.Load(0, 0), 0.01)
		})
	}
}

func TestLoad(t *testing.T) {
	type claims = []scoring.Claim
	for name, test := range map[string]struct {
		others scoring.Cores
		claims claims
		want   float64
	}{
		"a TaskManager gets what the others leave":  {3, claims{{Demand: 2}}, 2},
		"TaskManagers share what the others leave":  {2, claims{{Demand: 1}, {Demand: 2}}, 1.5},
		"a request holds on a full node":            {4, claims{{Demand: 1, Request: 2}}, 0.5},
		"a limit holds on an idle node":             {0, claims{{Demand: 2, Limit: 1}}, 2},
		"another TaskManager's limit does not hold": {0, claims{{Demand: 2}, {Limit: 1}}, 0.5},
		"a full node still gives a hundredth":       {5, claims{{Demand: 1}}, 25},
	} {
		t.Run(name, func(t *testing.T) {
			cpu := scoring.NodeCPU{Allocatable: 4, Others: test.others}.Share(test.claims)
			require.InDelta(t, test.want, cpu.Load(0, 0), 1e-9)
		})
	}
}
