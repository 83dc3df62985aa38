package slots_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"slotwise/scoring"
	"slotwise/slots"
)

func second(n int) time.Time { return time.Date(2026, 1, 1, 12, 0, n, 0, time.UTC) }

func TestWhatEndsAReservation(t *testing.T) {
	seen := func(cluster string, inUse, at int) []slots.Activity {
		return []slots.Activity{{Cluster: cluster, TaskManager: "tm", Node: "n", SlotsInUse: inUse, SeenAt: second(at)}}
	}
	for name, test := range map[string]struct {
		now, readingStart int
		runningSince      time.Time
		activities        []slots.Activity
		held              int
	}{
		"not a reading from before the work ran":   {now: 40, readingStart: 15, runningSince: second(20), held: 3},
		"a reading from after the work began":      {now: 40, readingStart: 21, runningSince: second(20), held: 0},
		"not a later reading while the work waits": {now: 200, readingStart: 180, held: 3},
		"five minutes":                               {now: 310, held: 0},
		"slots that are given back":                  {now: 40, activities: seen("other", 1, 30), held: 1},
		"not a count from before the grant":          {now: 40, activities: seen("other", 0, 5), held: 3},
		"not a namesake in a different cluster":      {now: 40, activities: seen("ours", 0, 30), held: 3},
		"not a count that shows the slots are taken": {now: 40, activities: seen("other", 4, 30), held: 3},
	} {
		t.Run(name, func(t *testing.T) {
			request := requestOn(4, node("n", 1))
			request.Nodes[0].ReadingStart = second(test.readingStart)
			projected, held := slots.Projection{
				Now: second(test.now), Cluster: "ours", Activities: test.activities,
				Reservations: []slots.Reservation{{
					Cluster: "other", TaskManager: "tm", Node: "n", Slots: 3, SlotCPU: 0.5,
					GrantedAt: second(10), RunningSince: test.runningSince,
				}},
			}.Apply(request)

			require.Equal(t, []int{test.held}, held)
			require.Equal(t, scoring.Cores(test.held)/2, projected.Nodes[0].Reserved)
		})
	}
}

func TestTheOldestReservationsAreTheOnesGivenBack(t *testing.T) {
	grant := func(at int) slots.Reservation {
		return slots.Reservation{Cluster: "ours", TaskManager: "n", Node: "n", Slots: 2, SlotCPU: 1, GrantedAt: second(at)}
	}
	projected, held := slots.Projection{
		Now: second(9), Cluster: "ours",
		Activities:   []slots.Activity{{Cluster: "ours", TaskManager: "n", Node: "n", SlotsInUse: 3, SeenAt: second(9)}},
		Reservations: []slots.Reservation{grant(1), grant(2), grant(3)},
	}.Apply(requestOn(4, node("n", 1)))

	require.Equal(t, []int{0, 1, 2}, held)
	require.Zero(t, projected.Nodes[0].Reserved, "the cluster's own reservations are in its credit")
}

func TestFreedSlotsTakeTheirShareOffTheNode(t *testing.T) {
	for name, test := range map[string]struct {
		cpu   scoring.Cores
		inUse int
		want  scoring.Cores
	}{
		"all freed":                   {2, 0, 1},
		"a quarter freed":             {2, 3, 2.5},
		"more in use than before":     {2, 6, 3},
		"never more than was in use ": {5, 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			request := requestOn(8, node("n", 3))
			projected, _ := slots.Projection{
				Activities: []slots.Activity{{Node: "n", CPU: test.cpu, SlotsDuringReading: 4, SlotsInUse: test.inUse}},
			}.Apply(request)

			require.Equal(t, scoring.Resources{CPU: test.want, Memory: 6 * gibibyte}, *projected.Nodes[0].Usage)
			require.Equal(t, node("n", 3), request.Nodes[0], "the input is unchanged")
		})
	}
}
