package moves_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"slotwise/internal/control/moves"
	"slotwise/internal/record"
	"slotwise/scoring"
)

func TestAMoveWaitsUntilTheHeatHasCostAsMuchAsARestart(t *testing.T) {
	c := moves.Case{From: "hot", SlotCPU: 0.25, Slowdown: 2, HotThreshold: 0.9, HotFor: time.Minute, Cost: 30 * time.Second}
	c.Nodes = []moves.Node{
		{Name: "cool", CPU: scoring.NodeCPU{Allocatable: 4}, TaskManagers: []moves.TaskManager{{ID: "b", Free: 2}}},
		{Name: "hot", CPU: scoring.NodeCPU{Allocatable: 4, Others: 3.5}, TaskManagers: []moves.TaskManager{{ID: "a", Held: 2}}},
	}
	_, whyNot := moves.Weigh(c)
	require.Equal(t, "the heat has cost 30 s so far, and a restart would cost 30 s", whyNot)
	c.HotFor += 2 * time.Second
	plan, whyNot := moves.Weigh(c)
	require.Empty(t, whyNot)
	to := []record.Destination{{Node: "cool", TaskManager: "b", Slots: 2}}
	require.Equal(t, record.MovePlan{Slots: 2, TaskManagers: []string{"a"}, To: to, SpeedUp: 2, GainSeconds: 31, CostSeconds: 30}, plan)

	c.Nodes[0].TaskManagers[0].Limit = 0.5
	_, whyNot = moves.Weigh(c)
	require.Contains(t, whyNot, "too little", "the destination's CPU limit leaves no gain")
}

func TestLimits(t *testing.T) {
	now, limits := time.Now(), moves.Limits{Cooldown: 30 * time.Minute, PerHour: 2}
	made := func(cluster, from string, state record.MoveState, ago time.Duration) record.Move {
		return record.Move{Cluster: cluster, Job: "job", From: from, State: state, ApprovedAt: now.Add(-ago), ChangedAt: now.Add(-ago)}
	}
	for reason, others := range map[string][]record.Move{
		"^$": {
			made("own", "a", record.MoveSucceeded, 31*time.Minute),
			made("other", "b", record.MoveSucceeded, time.Hour),
			made("other", "a", record.MoveProposed, 0),
		},
		"cooldown":  {made("own", "b", record.MoveRefused, 29*time.Minute)},
		"under way": {made("other", "a", record.MoveRestarting, 0)},
		"budget":    {made("other", "b", record.MoveSucceeded, time.Minute), made("third", "c", record.MoveChecking, 0)},
	} {
		require.Regexp(t, reason, limits.Forbid(record.Move{Cluster: "own", Job: "job", From: "a"}, others, now))
	}
}

func TestAMoveCountsCPUByItsNodesSpeed(t *testing.T) {
	for name, test := range map[string]struct {
		slotCPU, limit scoring.Cores
		toSpeed, want  float64
	}{
		"off an older CPU, with the same limit":       {1, 1, 1, 2},
		"off a node whose usage lacks what is stolen": {0.5, 1, 1, 2},
		"to a node that is as slow, with many cores":  {1, 0, 0.5, 1},
	} {
		t.Run(name, func(t *testing.T) {
			cpu := scoring.NodeCPU{Allocatable: 8}
			plan, _ := moves.Weigh(moves.Case{From: "slow", SlotCPU: test.slotCPU, Slowdown: 9, HotThreshold: 0.9, Nodes: []moves.Node{
				{Name: "other", CPU: cpu, Speed: test.toSpeed, TaskManagers: []moves.TaskManager{{ID: "b", Free: 1, Limit: test.limit}}},
				{Name: "slow", CPU: cpu, Speed: 0.5, TaskManagers: []moves.TaskManager{{ID: "a", Held: 1, Limit: test.limit}}},
			}})
			require.InDelta(t, test.want, plan.SpeedUp, 1e-9)
		})
	}
}
