package moves_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"slotwise/internal/control/moves"
	"slotwise/internal/protocol"
	"slotwise/internal/record"
	"slotwise/scoring"
)

func TestAMoveWaitsUntilTheHeatHasCostAsMuchAsARestart(t *testing.T) {
	c := moves.Case{Hot: []string{"hot"}, SlotCPU: 0.25, Slowdown: 2, HotThreshold: 0.9, HotFor: time.Minute}
	c.Restart.Usual = 30 * time.Second
	c.Nodes = []moves.Node{
		{Name: "cool", CPU: scoring.NodeCPU{Allocatable: 4}, TaskManagers: []moves.TaskManager{{ID: "b", Free: 2}}},
		{Name: "hot", CPU: scoring.NodeCPU{Allocatable: 4, Others: 3.5}, TaskManagers: []moves.TaskManager{{ID: "a", Held: 2}}},
	}
	_, _, whyNot := moves.Weigh(c)
	require.Equal(t, "the heat has cost 30 s so far, and a restart would cost 30 s", whyNot)
	c.HotFor += 2 * time.Second
	_, plan, whyNot := moves.Weigh(c)
	require.Empty(t, whyNot)
	to := []record.Destination{{Node: "cool", TaskManager: "b", Slots: 2}}
	require.Equal(t, record.MovePlan{Slots: 2, TaskManagers: []string{"a"}, To: to, SpeedUp: 2, GainSeconds: 31, CostSeconds: 30}, plan)

	c.Nodes[0].TaskManagers[0].Limit = 0.5
	_, _, whyNot = moves.Weigh(c)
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
			made("own", "a", record.MoveRefused, 0),
		},
		"cooldown":  {made("own", "b", record.MoveIneffective, 29*time.Minute)},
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
			c := moves.Case{Hot: []string{"slow"}, SlotCPU: test.slotCPU, Slowdown: 9, HotThreshold: 0.9, Nodes: []moves.Node{
				{Name: "other", CPU: cpu, Speed: test.toSpeed, TaskManagers: []moves.TaskManager{{ID: "b", Free: 1, Limit: test.limit}}},
				{Name: "slow", CPU: cpu, Speed: 0.5, TaskManagers: []moves.TaskManager{{ID: "a", Held: 1, Limit: test.limit}}},
			}}
			_, plan, _ := moves.Weigh(c)
			require.InDelta(t, test.want, plan.SpeedUp, 1e-9)
		})
	}
}

func nodeWith(name string, others scoring.Cores, held, free int) moves.Node {
	taskManagers := []moves.TaskManager{{ID: name, Held: held, Free: free}}
	return moves.Node{Name: name, CPU: scoring.NodeCPU{Allocatable: 4, Others: others}, TaskManagers: taskManagers}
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
			from, plan, whyNot := moves.Weigh(moves.Case{
				Drained: test.drained, Hot: test.hot, SlotCPU: 0.25, Slowdown: 3, HotThreshold: 0.9, HotFor: time.Hour,
				Nodes: []moves.Node{
					nodeWith("alike", 3.75, 1, 0), nodeWith("cool", 0, 0, test.free), nodeWith("hot", 3.75, 1, 0), nodeWith("warm", 3, 1, 0),
				},
			})
			require.Empty(t, whyNot)
			require.Equal(t, test.want, from)
			require.Equal(t, []record.Destination{{Node: "cool", TaskManager: "cool", Slots: len(from)}}, plan.To)
		})
	}
}

func TestThePriceOfARestart(t *testing.T) {
	const second = 100 << 20
	state := map[string]int64{"leaving": 2 * second, "staying": 5 * second}
	earlier := func(pause float64) record.Move {
		return record.Move{MovePlan: record.MovePlan{RestoreBytes: 4 * second}, Result: record.MoveResult{PauseSeconds: pause}}
	}
	for name, test := range map[string]struct {
		inspection protocol.Inspection
		earlier    []record.Move
		want       float64
	}{
		"TaskManagers fetch their state side by side": {protocol.Inspection{CheckpointBytes: 7 * second, StateBytes: state}, nil, 15},
		"with local recovery only what moves counts":  {protocol.Inspection{StateBytes: state, RecoversLocally: true}, nil, 12},
		"an older hook gives only the sum":            {protocol.Inspection{CheckpointBytes: 7 * second}, nil, 17},
		"the job's last restart was slow":             {protocol.Inspection{StateBytes: state, RestoreMillis: 40_000}, nil, 42},
		"its state has grown since its moves": {
			protocol.Inspection{StateBytes: state}, []record.Move{earlier(90), earlier(6), earlier(7)}, 8,
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, plan, _ := moves.Weigh(moves.Case{
				Drained: []string{"leaving"}, Nodes: []moves.Node{nodeWith("leaving", 0, 1, 0), nodeWith("staying", 0, 1, 1)},
				Restart: moves.Restart{Usual: 10 * time.Second, Inspection: test.inspection, Earlier: test.earlier},
			})
			require.InDelta(t, test.want, plan.CostSeconds, 1e-9)
		})
	}
}
