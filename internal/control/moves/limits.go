package moves

import (
	"fmt"
	"slices"
	"time"

	"slotwise/internal/record"
	"slotwise/internal/settings"
)

// After a refusal, Slotwise approves the job's next move only after a pause, which doubles each time.
const (
	firstRetryPause   = 5 * time.Second
	longestRetryPause = 10 * time.Minute
	// A drain that has restarted a job this often, and has not got it off the node, heeds the cooldown.
	maxVainRestarts = 2
)

// Limits keep moves rare. A move that was refused counts for nothing.
type Limits struct {
	Cooldown, Hold time.Duration
	// PerHour is for the whole fleet.
	PerHour int
}

// LimitsOf takes the limits from the settings.
func LimitsOf(current settings.MoveSettings) Limits {
	return Limits{Cooldown: current.MoveCooldown(), Hold: current.MoveHold(), PerHour: current.MovesPerHour}
}

// Forbid says why a move may not be approved now, given the others. A drain is outside
// the cooldown and the budget, as its node is going away.
func (l Limits) Forbid(move record.Move, others []record.Move, now time.Time) record.Reason {
	inTheLastHour := 0
	for _, other := range others {
		if !other.WasMade() {
			continue
		}
		if isInTheWay(other, move) {
			return record.AnotherMove.As("another move is under way in this cluster or on these nodes: " + other.ID).About(other.ID)
		}
		if move.Drain {
			continue
		}
		if cooledAt := other.ChangedAt.Add(l.Cooldown); isOfSameJob(move, other) && cooledAt.After(now) {
			return record.Cooldown.As(fmt.Sprintf("the job is in its cooldown after move %s, until %s", other.ID, clock(cooledAt))).About(other.ID)
		}
		if !other.Drain && now.Sub(other.ApprovedAt) < time.Hour {
			inTheLastHour++
		}
	}
	if inTheLastHour >= l.PerHour {
		return record.BudgetUsed.As(fmt.Sprintf("the fleet's budget of %d moves in an hour is used up", l.PerHour))
	}
	return record.Reason{}
}

// isInTheWay lets a drain pass the moves that only readings depend on. The hook makes one move at a time.
func isInTheWay(other, move record.Move) bool {
	if move.Drain && !isOfSameJob(move, other) {
		return other.State.IsWithTheHook() && other.Cluster == move.Cluster
	}
	return other.State.IsUnderWay() && (other.Cluster == move.Cluster || shareANode(move, other))
}

// Delay says why Slotwise does not approve a move itself just yet, after the job's tries since a moment.
// Without it, a move that can't work would be tried without end. An operator need not wait.
func (l Limits) Delay(move record.Move, others []record.Move, since, now time.Time) record.Reason {
	var last record.Move
	var refusals, vainRestarts int
	for _, other := range others {
		if !isOfSameJob(move, other) || !other.State.HasEnded() || other.ApprovedAt.Before(since) {
			continue
		}
		last = other
		switch other.State {
		case record.MoveRefused:
			refusals++
		case record.MoveSucceeded:
			refusals, vainRestarts = 0, 0
		default:
			vainRestarts++
		}
	}
	var pause time.Duration
	switch {
	case last.ReasonCode == record.Cancelled:
		pause = l.Hold
	case last.State == record.MoveRefused:
		pause = min(longestRetryPause, firstRetryPause<<min(refusals-1, 10))
	case vainRestarts >= maxVainRestarts:
		pause = l.Cooldown
	}
	if retryAt := last.ChangedAt.Add(pause); retryAt.After(now) {
		const tries = "Slotwise tries again at %s, or when an operator approves, as the last try ended so: %s"
		return record.AwaitsRetry.As(fmt.Sprintf(tries, clock(retryAt), last.Reason))
	}
	return record.Reason{}
}

func clock(moment time.Time) string { return moment.UTC().Format(time.RFC3339) }

func isOfSameJob(a, b record.Move) bool { return a.Cluster == b.Cluster && a.Job == b.Job }

func shareANode(a, b record.Move) bool {
	isTouchedByB := func(node string) bool { return b.Leaves(node) || b.GoesTo(node) }
	return slices.ContainsFunc(a.Sources(), isTouchedByB) ||
		slices.ContainsFunc(a.To, func(to record.Destination) bool { return isTouchedByB(to.Node) })
}
