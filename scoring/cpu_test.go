package scoring_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"slotwise/scoring"
)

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
