package plan_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"slotwise/internal/diagnosis"
	"slotwise/internal/plan"
	"slotwise/internal/record"
	"slotwise/scoring"
	"slotwise/slots"
	"slotwise/slots/subtasks"
)

// host is a node of 4 cores with one TaskManager that is named like it.
type host struct {
	name          string
	others, limit scoring.Cores
	speed         float64
	held, free    int
}

// caseOf has one vertex, whose subtasks each need this much CPU.
func caseOf(cpu scoring.Cores, hosts ...host) plan.Case {
	c := plan.Case{Slowdown: 9, Refusals: map[string]string{}}
	for _, h := range hosts {
		c.Cluster.Nodes = append(c.Cluster.Nodes, slots.Node{
			Name: h.name, Allocatable: scoring.Resources{CPU: 4, Memory: 1}, Usage: &scoring.Resources{CPU: h.others}, Speed: h.speed,
		})
		c.Cluster.TaskManagers = append(c.Cluster.TaskManagers, slots.TaskManager{
			ID: h.name, Node: h.name, Slots: h.held + h.free, FreeSlots: h.held + h.free, CPULimit: h.limit,
		})
		for range h.held {
			c.Current = append(c.Current, subtasks.Slot{TaskManager: h.name, Subtasks: []subtasks.Subtask{{Vertex: "v", Index: len(c.Current)}}})
		}
	}
	c.Graph.Vertices = []subtasks.Vertex{{ID: "v", CPU: slices.Repeat([]scoring.Cores{cpu}, len(c.Current))}}
	return c
}

func planOf(t *testing.T, c plan.Case) *plan.Plan {
	planned, err := c.Plan()
	require.NoError(t, err)
	return planned
}

func TestWhatLeavingANodeGains(t *testing.T) {
	for name, test := range map[string]struct {
		cpu      scoring.Cores
		from, to host
		want     float64
	}{
		"off a full node":                            {0.5, host{others: 3.5}, host{}, 2},
		"to a limit that leaves no gain":             {0.5, host{others: 3.5}, host{limit: 0.5}, 1},
		"off an older CPU, with the same limit":      {0.5, host{speed: 0.5, limit: 1}, host{limit: 1}, 2},
		"to a node that is as slow, with many cores": {0.5, host{speed: 0.5}, host{speed: 0.5}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			test.from.name, test.from.held, test.to.name, test.to.free = "from", 1, "to", 1
			c := caseOf(test.cpu, test.from, test.to)
			c.Hot, c.Slowdown = []string{"from"}, 2
			if test.from.speed == test.to.speed && test.to.speed > 0 {
				c.IsHot = map[string]bool{"from": true, "to": true}
			}
			option := planOf(t, c).Leaving()
			require.InEpsilon(t, test.want, option.SpeedUp, 0.03)
			require.Equal(t, test.want < plan.MinSpeedUp, option.WhyNot.Code == record.TooLittleGain)
		})
	}
}

func TestWhichNodesOneRestartLeaves(t *testing.T) {
	for name, test := range map[string]struct {
		drained, hot []string
		free         int
		want         []string
	}{
		"both of two equally hot ones":           {nil, []string{"hot", "alike"}, 4, []string{"hot", "alike"}},
		"not one whose leaving gains nothing":    {nil, []string{"hot", "alike", "warm"}, 4, []string{"hot", "alike"}},
		"all that are drained":                   {[]string{"hot", "warm"}, nil, 4, []string{"hot", "warm"}},
		"of those, as many as there is room for": {[]string{"hot", "warm"}, nil, 1, []string{"hot"}},
		"the hot ones along with a drained one":  {[]string{"warm"}, []string{"hot", "alike"}, 4, []string{"warm", "hot", "alike"}},
	} {
		t.Run(name, func(t *testing.T) {
			c := caseOf(0.25, host{name: "alike", others: 3.75, held: 1}, host{name: "cool", free: test.free},
				host{name: "hot", others: 3.75, held: 1}, host{name: "warm", others: 3, held: 1})
			c.Drained, c.Hot, c.Slowdown = test.drained, test.hot, 4
			best := planOf(t, c).Best()
			require.Equal(t, test.want, best.From)
			require.Equal(t, []record.Destination{{Node: "cool", TaskManager: "cool", Slots: len(test.want)}}, best.To)
		})
	}
}

func TestAMoveStandsInForARebalanceThatTheHookCannotMake(t *testing.T) {
	c := caseOf(0.1, host{name: "cool", limit: 1, held: 2}, host{name: "hot", others: 3, held: 2}, host{name: "spare", limit: 1.4, free: 2})
	c.Graph.Vertices[0].CPU = []scoring.Cores{0.02, 0.02, 0.5, 0.5}
	c.Hot = []string{"hot"}
	require.Equal(t, plan.Rebalance, planOf(t, c).Best().Kind)
	c.WhyNoAssignments = record.NoAssignments.As("it is an older hook")
	planned := planOf(t, c)
	require.Equal(t, plan.FreeSlots, planned.Best().Kind)
	require.InEpsilon(t, 1.4, planned.Best().SpeedUp, 0.02)
	require.Equal(t, record.NoAssignments, planned.Of(plan.Rebalance).WhyNot.Code)
}

func TestFreeSlotsBesideAJobOnNoHotNodeServeItsNextStart(t *testing.T) {
	planned := planOf(t, caseOf(0.25, host{name: "full", limit: 1, held: 4}, host{name: "idle", limit: 1, free: 4}))
	require.Nil(t, planned.Best())
	prediction := plan.Predict(diagnosis.Throttled, planned)
	require.Equal(t, plan.NextStart, prediction.Option.Kind)
	require.InEpsilon(t, 2, prediction.SpeedUp, 0.01)
}

func TestNoGainExceedsWhatTheLimitsAllow(t *testing.T) {
	c := caseOf(0.5, host{name: "a", limit: 0.5, held: 1}, host{name: "b", limit: 0.5, held: 1})
	c.Graph.Vertices = []subtasks.Vertex{{ID: "v", CPU: []scoring.Cores{0.5, 0.01}}, {ID: "w", CPU: []scoring.Cores{0.5, 0.01}}}
	for i := range c.Current {
		c.Current[i].Subtasks = append(c.Current[i].Subtasks, subtasks.Subtask{Vertex: "w", Index: i})
	}
	require.Greater(t, planOf(t, c).Of(plan.Rebalance).SpeedUp, 1.9)
	c.Usage = 0.8
	require.InDelta(t, 1.25, planOf(t, c).Of(plan.Rebalance).SpeedUp, 1e-9)
}
