package moves

import (
	"fmt"
	"slices"
	"time"

	"slotwise/internal/record"
	"slotwise/internal/settings"
)

// Limits keep moves rare. Every approved move counts, even one that was then refused.
type Limits struct {
	Cooldown time.Duration
	// PerHour is for the whole fleet.
	PerHour int
}

// LimitsOf takes the limits from the settings.
func LimitsOf(current settings.MoveSettings) Limits {
	return Limits{Cooldown: current.MoveCooldown(), PerHour: current.MovesPerHour}
}

// Forbid says why a move may not be approved now, given the others, or returns "".
func (l Limits) Forbid(move record.Move, others []record.Move, now time.Time) string {
	inTheLastHour := 0
	for _, other := range others {
		if other.State.IsAdvice() {
			continue
		}
		if other.State.IsUnderWay() && (other.Cluster == move.Cluster || shareANode(move, other)) {
			return "another move is under way in this cluster or on these nodes: " + other.ID
		}
		if cooledAt := other.ChangedAt.Add(l.Cooldown); isOfSameJob(move, other) && cooledAt.After(now) {
			return fmt.Sprintf("the job is in its cooldown after move %s, until %s", other.ID, cooledAt.UTC().Format(time.RFC3339))
		}
		if now.Sub(other.ApprovedAt) < time.Hour {
			inTheLastHour++
		}
	}
	if inTheLastHour >= l.PerHour {
		return fmt.Sprintf("the fleet's budget of %d moves in an hour is used up", l.PerHour)
	}
	return ""
}

// LeftLately reports whether the move's job was taken off a node too recently to go back.
func (l Limits) LeftLately(move record.Move, node string, others []record.Move, now time.Time) bool {
	return slices.ContainsFunc(others, func(other record.Move) bool {
		wasMade := !other.State.IsAdvice() && other.State != record.MoveRefused
		isRecent := now.Sub(other.ChangedAt) < settings.CooldownsBeforeReturn*l.Cooldown
		return other.From == node && isOfSameJob(move, other) && wasMade && isRecent
	})
}

func isOfSameJob(a, b record.Move) bool { return a.Cluster == b.Cluster && a.Job == b.Job }

func shareANode(a, b record.Move) bool {
	isTouchedByB := func(node string) bool { return b.From == node || b.GoesTo(node) }
	return isTouchedByB(a.From) || slices.ContainsFunc(a.To, func(to record.Destination) bool { return isTouchedByB(to.Node) })
}
