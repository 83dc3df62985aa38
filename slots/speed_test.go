package slots_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"slotwise/scoring"
	"slotwise/slots"
)

// BenchmarkPlan has four jobs of unequal slots, so that pso searches.
func BenchmarkPlan(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 1))
	request := slots.Request{Options: slots.DefaultOptions()}
	for _, i := range random.Perm(5_000) {
		n := node(fmt.Sprint("node-", i), 4*random.Float64())
		n.BenchmarkSeconds = 30 + 30*random.Float64()
		request.Nodes = append(request.Nodes, n)
	}
	for i := range slots.MaxTaskManagers {
		request.TaskManagers = append(request.TaskManagers, slots.TaskManager{
			ID: fmt.Sprint("taskmanager-", i), Node: fmt.Sprint("node-", i%len(request.Nodes)),
			Slots: 16, FreeSlots: 8 + random.IntN(9), CPULimit: 4,
		})
	}
	for _, wanted := range []int{1_000, 5_000, slots.MaxSlots} {
		request.Jobs = nil
		for i, slotCPU := range []scoring.Cores{0.25, 0.5, 1, 2} {
			request.Jobs = append(request.Jobs, jobOf(fmt.Sprint("job-", i), wanted/4, slotCPU))
		}
		for _, policy := range slots.Policies() {
			b.Run(fmt.Sprintf("%d-slots/%s", wanted, policy), func(b *testing.B) {
				for request := under(policy, request); b.Loop(); {
					_, err := slots.Plan(request)
					require.NoError(b, err)
				}
			})
		}
	}
}
