package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"slotwise/internal/record"
)

func TestEachRestartNeedsACauseOfItsOwn(t *testing.T) {
	at := func(seconds int64) time.Time { return time.Unix(seconds, 0) }
	move := func(from, to int64, restarts int) record.Move {
		return record.Move{State: record.MoveFailed, ApprovedAt: at(from), ChangedAt: at(to), Result: record.MoveResult{Restarts: &restarts}}
	}
	causes := append(causesOf([]record.Move{move(0, 30, 1), move(40, 50, 0), move(60, 70, 1)}), restartCause{from: at(5), to: at(25), most: 1})
	found := auditRestarts([]time.Time{at(10), at(20), at(24), at(45)}, causes)
	require.Equal(t, audit{ByMoves: 1, ByFaults: 1, Unexplained: []time.Time{at(24), at(45)}, Imagined: 1}, found)
}
