package moves

import (
	"slices"
	"time"

	"slotwise/internal/protocol"
	"slotwise/internal/record"
)

const (
	// usualPause is for a job that was never restarted, apart from its state.
	usualPause = 10 * time.Second
	// stoppingTime allows for cancelling the tasks, and for Flink's delay before it starts them again.
	stoppingTime           = 2 * time.Second
	restoredBytesPerSecond = 100 << 20
	rememberedMoves        = 3
)

// Restart is what is known of the price of restarting a job.
type Restart struct {
	// Earlier are the job's last moves whose pause was measured.
	Earlier []record.Move
	// Inspection has the job's state.
	Inspection protocol.Inspection
}

func restartOf(move record.Move, inspection protocol.Inspection, approved []record.Move) Restart {
	restart := Restart{Inspection: inspection}
	for _, earlier := range slices.Backward(approved) {
		if isOfSameJob(earlier, move) && earlier.Result.PauseSeconds > 0 && len(restart.Earlier) < rememberedMoves {
			restart.Earlier = append(restart.Earlier, earlier)
		}
	}
	return restart
}

// Price gives the pause of a restart that leaves some TaskManagers, and the bytes that it rests on.
func (r Restart) Price(leaving []string) (seconds float64, restoreBytes int64) {
	restoreBytes = r.restoreBytes(leaving)
	fetching := float64(restoreBytes) / restoredBytesPerSecond
	var pauses []float64
	for _, earlier := range r.Earlier {
		growth := fetching - float64(earlier.RestoreBytes)/restoredBytesPerSecond
		pauses = append(pauses, earlier.Result.PauseSeconds+max(0, growth))
	}
	slices.Sort(pauses)
	switch {
	case len(pauses) > 0:
		return pauses[len(pauses)/2], restoreBytes
	case r.Inspection.RestoreMillis > 0:
		return stoppingTime.Seconds() + max(fetching, float64(r.Inspection.RestoreMillis)/1000), restoreBytes
	}
	return usualPause.Seconds() + fetching, restoreBytes
}

// restoreBytes is the most that one TaskManager fetches, since all do so side by side.
func (r Restart) restoreBytes(leaving []string) (most int64) {
	for taskManager, bytes := range r.Inspection.StateBytes {
		if !r.Inspection.RecoversLocally || slices.Contains(leaving, taskManager) {
			most = max(most, bytes)
		}
	}
	return most
}

// Gain is the seconds of work that a job has lost for lack of a speed-up. A move pays once that exceeds its price: waiting
// until then is never worse than twice the best choice in hindsight.
func Gain(heldBackFor time.Duration, speedUp float64) float64 {
	return heldBackFor.Seconds() * (1 - 1/max(1, speedUp))
}
