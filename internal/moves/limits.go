package moves

import (
	"fmt"
	"slices"
	"time"
)

// cooldownsBeforeReturn is how long a job stays away from a node that it left, so that two nodes
// that take turns at being hot can't bounce it at each cooldown.
const cooldownsBeforeReturn = 4

// Limits keep moves rare. Every approved move counts, even one that was then refused.
type Limits struct {
	Cooldown time.Duration
	// PerHour is for the whole fleet.
	PerHour int
}

// Memory is how far back the limits look.
func (l Limits) Memory() time.Duration { return max(time.Hour, cooldownsBeforeReturn*l.Cooldown) }

// Forbid says why a move may not be approved now, given the others, or returns "".
func (l Limits) Forbid(move Move, others []Move, now time.Time) string {
	inTheLastHour := 0
	for _, other := range others {
		if other.State.IsAdvice() {
			continue
		}
		switch left := other.ChangedAt.Add(l.Cooldown).Sub(now); {
		case other.State.IsUnderWay() && (other.Cluster == move.Cluster || move.sharesANodeWith(other)):
			return "another move is under way in this cluster or on these nodes: " + other.ID
		case other.isOfTheSameJob(move) && left > 0:
			return fmt.Sprintf("the job is in its cooldown after move %s, until %s", other.ID, now.Add(left).UTC().Format(time.RFC3339))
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
func (l Limits) LeftLately(move Move, node string, others []Move, now time.Time) bool {
	return slices.ContainsFunc(others, func(other Move) bool {
		return other.From == node && other.isOfTheSameJob(move) && !other.State.IsAdvice() && other.State != Refused &&
			now.Sub(other.ChangedAt) < cooldownsBeforeReturn*l.Cooldown
	})
}

func (m Move) isOfTheSameJob(other Move) bool {
	return m.Cluster == other.Cluster && m.Job == other.Job
}

func (m Move) sharesANodeWith(other Move) bool {
	touches := func(node string) bool { return other.From == node || other.GoesTo(node) }
	return touches(m.From) || slices.ContainsFunc(m.To, func(destination Destination) bool { return touches(destination.Node) })
}

// Heat remembers since when each node has been hot.
type Heat map[string]time.Time

// After returns the heat once these nodes, and no others, are seen to be hot.
func (h Heat) After(hot []string, now time.Time) Heat {
	next := make(Heat, len(hot))
	for _, node := range hot {
		if since, wasHot := h[node]; wasHot {
			next[node] = since
		} else {
			next[node] = now
		}
	}
	return next
}
