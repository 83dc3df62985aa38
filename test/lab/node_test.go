package lab

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestProcessesOfANodeKeepToItsBudget(t *testing.T) {
	const cores, work = 0.2, 0.4
	node := ForTest(t, NodeSpec{Name: "n", Cores: cores}).Nodes[0]
	began := time.Now()
	greedy, err := node.Start(Work{Name: "greedy"}, Spin()...)
	require.NoError(t, err)
	neighbour, err := node.StartNeighbour(0.75)
	require.NoError(t, err)

	var used, usedByNeighbour float64
	require.NoError(t, Await(t.Context(), time.Minute, func() error {
		own, _ := greedy.CPUSeconds()
		usedByNeighbour, _ = neighbour.CPUSeconds()
		used = own + usedByNeighbour
		if used < work {
			return errors.New("the work is not done")
		}
		return nil
	}))
	require.Less(t, used, 1.5*cores*time.Since(began).Seconds())
	require.InDelta(t, 0.75, usedByNeighbour/used, 0.15)
}
