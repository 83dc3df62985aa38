package moves_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"slotwise/internal/moves"
)

func TestAMoveWaitsUntilTheHeatHasCostAsMuchAsARestart(t *testing.T) {
	c := moves.Case{From: "hot", SlotCPU: 0.25, Slowdown: 2, HotThreshold: 0.9, HotFor: time.Minute, Cost: 30 * time.Second, Hosts: []moves.Host{
		{Node: "cool", Allocatable: 4, Seats: []moves.Seat{{TaskManager: "b", Free: 2}}},
		{Node: "hot", Allocatable: 4, Others: 3.5, Seats: []moves.Seat{{TaskManager: "a", Held: 2}}},
	}}
	_, whyNot := moves.Weigh(c)
	require.Equal(t, "the heat has cost 30 s so far, and a restart would cost 30 s", whyNot)
	c.HotFor += 2 * time.Second
	plan, whyNot := moves.Weigh(c)
	require.Empty(t, whyNot)
	require.Equal(t, moves.Plan{Slots: 2, TaskManagers: []string{"a"}, To: []moves.Destination{{Node: "cool", TaskManager: "b", Slots: 2}}, SpeedUp: 2, GainSeconds: 31, CostSeconds: 30}, plan)

	c.Hosts[0].Seats[0].Limit = 0.5
	_, whyNot = moves.Weigh(c)
	require.Contains(t, whyNot, "too little", "the destination's CPU limit leaves no gain")
}

func TestLimits(t *testing.T) {
	now, limits := time.Now(), moves.Limits{Cooldown: 30 * time.Minute, PerHour: 2}
	made := func(cluster, from string, state moves.State, ago time.Duration) moves.Move {
		return moves.Move{Cluster: cluster, Job: "job", From: from, State: state, ApprovedAt: now.Add(-ago), ChangedAt: now.Add(-ago)}
	}
	for reason, others := range map[string][]moves.Move{
		"^$":        {made("own", "a", moves.Succeeded, 31*time.Minute), made("other", "b", moves.Succeeded, time.Hour), made("other", "a", moves.Proposed, 0)},
		"cooldown":  {made("own", "b", moves.Refused, 29*time.Minute)},
		"under way": {made("other", "a", moves.Restarting, 0)},
		"budget":    {made("other", "b", moves.Succeeded, time.Minute), made("third", "c", moves.Checking, 0)},
	} {
		require.Regexp(t, reason, limits.Forbid(moves.Move{Cluster: "own", Job: "job", From: "a"}, others, now))
	}
}
