package moves_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"slotwise/internal/control/moves"
	"slotwise/internal/protocol"
	"slotwise/internal/record"
)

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
		require.Regexp(t, reason, limits.Forbid(record.Move{Cluster: "own", Job: "job", From: "a"}, others, now).Text)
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
		"TaskManagers fetch their state side by side": {protocol.Inspection{StateBytes: state}, nil, 15},
		"with local recovery only what moves counts":  {protocol.Inspection{StateBytes: state, RecoversLocally: true}, nil, 12},
		"the job's last restart was slow":             {protocol.Inspection{StateBytes: state, RestoreMillis: 40_000}, nil, 42},
		"its state has grown since its moves": {
			protocol.Inspection{StateBytes: state}, []record.Move{earlier(90), earlier(6), earlier(7)}, 8,
		},
	} {
		t.Run(name, func(t *testing.T) {
			seconds, _ := moves.Restart{Inspection: test.inspection, Earlier: test.earlier}.Price([]string{"leaving"})
			require.InDelta(t, test.want, seconds, 1e-9)
		})
	}
}
