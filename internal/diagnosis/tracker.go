package diagnosis

import (
	"maps"
	"sync"
	"time"

	"slotwise/internal/fleet"
)

// holdTime outlasts a blip of 10 s, which shows in two windows of figures.
const holdTime = 30 * time.Second

// Tracker keeps each job's verdict through a blip. It needs to be asked every few seconds. Its zero value is ready.
type Tracker struct {
	mutex sync.Mutex
	jobs  map[jobKey]held
}

type jobKey struct{ cluster, job string }

// held is a verdict that was first found at since, and last at seenAt.
type held struct {
	Diagnosis
	since, seenAt time.Time
	runningSince  time.Time
}

// Diagnose returns the job's last verdict, until that has been absent for the hold time. A verdict that
// had stood for less is held only for as long, so a job's first seconds leave no mark.
func (t *Tracker) Diagnose(w *Workload, job fleet.Job) Diagnosis {
	found := w.Diagnose(job)
	now := w.fleet.Freshness().Now
	key := jobKey{w.cluster.Name, job.ID}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	last, isKnown := t.jobs[key]
	next := held{Diagnosis: found, since: now, seenAt: now, runningSince: job.RunningSince}
	switch {
	case !isKnown || !last.runningSince.Equal(job.RunningSince) || !canBeHeld(last.Verdict, found):
	case found.Verdict == last.Verdict:
		next.since = last.since
	case now.Sub(last.seenAt) < min(holdTime, last.seenAt.Sub(last.since)):
		last.Backlog = found.Backlog
		return last.Diagnosis
	}
	if t.jobs == nil {
		t.jobs = map[jobKey]held{}
	}
	t.jobs[key] = next
	return found
}

// canBeHeld is false where the new verdict rests on more than a few seconds of busy time, or where either is unknown.
func canBeHeld(last Verdict, found Diagnosis) bool {
	switch {
	case last == found.Verdict:
		return true
	case last == Unknown, last == Restarting, last == Stalled, found.Verdict == Unknown, found.Verdict == Restarting, found.Verdict == Stalled:
		return false
	case found.Verdict == ShortOfMemory: // Collections first show as a full CPU limit.
		return false
	case last == KeepingUp:
		return found.Backlog == nil
	}
	return last != CatchingUp || found.Verdict != KeepingUp
}

// Forget drops the verdicts that can no longer be held, and with them the jobs that are gone.
func (t *Tracker) Forget(now time.Time) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	maps.DeleteFunc(t.jobs, func(_ jobKey, last held) bool { return now.Sub(last.seenAt) > 2*holdTime })
}
