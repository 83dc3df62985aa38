package moves

import (
	"time"

	"slotwise/internal/capacity"
)

// heat follows which of a cluster's nodes are hot or slow. One cool reading does not end a spell.
type heat struct {
	since capacity.HotSince
	// inDoubt has, for a node of since whose last reading is cool, the time of that reading.
	inDoubt map[string]time.Time
}

// after returns the heat once a view's readings are seen. A reading from before oldest says nothing of the present.
func (h heat) after(v *capacity.View, oldest time.Time) heat {
	next := heat{inDoubt: map[string]time.Time{}}
	var hot []string
	for _, node := range v.Polled().Nodes() {
		reading := v.Reading(node)
		isWatched := reading != nil && !reading.At.Before(oldest)
		if v.IsSlow(node) || (isWatched && v.IsHot(node)) {
			hot = append(hot, node)
		} else if isWatched && h.outlasts(node, reading.At) {
			hot = append(hot, node)
			next.inDoubt[node] = reading.At
		}
	}
	next.since = h.since.After(hot, v.Now())
	return next
}

func (h heat) outlasts(node string, coolReading time.Time) bool {
	first, wasInDoubt := h.inDoubt[node]
	return h.has(node) && (!wasInDoubt || first.Equal(coolReading))
}

func (h heat) has(node string) bool { return !h.since[node].IsZero() }

func (h heat) isInDoubt(node string) bool { return !h.inDoubt[node].IsZero() }
