package lending

import (
	"math"

	"slotwise/internal/record"
	"slotwise/scoring"
)

const (
	// leastHistory is in seconds. A JVM needs more for its first minutes than it ever will again.
	leastHistory = 20 * 60
	// peakMargin leaves room to work off a backlog at the peak.
	peakMargin = 1.1
	// leastSize is for a job that is nearly idle. A JVM takes minutes to start on less.
	leastSize = 0.1
)

// RightSize is what a job's TaskManagers could have had as their own.
type RightSize struct {
	Own           scoring.Cores `json:"ownCpu" doc:"What each TaskManager has as its own now"`
	Smallest      scoring.Cores `json:"smallestCpu" doc:"The smallest own size that would have served with lending"`
	Hours         float64       `json:"observedHours"`
	SavedEachHour scoring.Cores `json:"savedCores" doc:"The core-hours in each hour that all its TaskManagers would have requested less, loans included. Below 0 for a job that needs more."`
}

// SavedCoreHours are those of the observed time.
func (r RightSize) SavedCoreHours() float64 { return float64(r.SavedEachHour) * r.Hours }

// RightSizeOf is nil if the history is too short, or if the job was once held back by an unknown amount.
func RightSizeOf(needs record.Needs, own scoring.Cores, pods int, lendFactor float64) *RightSize {
	if needs.Seconds < leastHistory || math.IsInf(float64(needs.Peak), 1) {
		return nil
	}
	hundredths := math.Ceil(100*peakMargin*float64(needs.Peak)/lendFactor - roundingError)
	smallest := max(leastSize, scoring.Cores(hundredths)/100)
	var requested scoring.Cores
	for _, period := range needs.Periods {
		withLoan := min(max(smallest, Margin*period.Mean), scoring.Cores(lendFactor)*smallest)
		requested += withLoan * scoring.Cores(period.Seconds/needs.Seconds)
	}
	return &RightSize{Own: own, Smallest: smallest, Hours: needs.Seconds / 3600, SavedEachHour: scoring.Cores(pods) * (own - requested)}
}
