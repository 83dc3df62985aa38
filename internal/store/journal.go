package store

import (
	"maps"
	"runtime"
	"slices"
	"sync"
	"time"

	"slotwise/internal/protocol"
	"slotwise/internal/record"
)

const (
	// maxJournalBytes has room for about 12,000 decisions among 50 TaskManagers.
	maxJournalBytes = 48 << 20
	// answersKept are kept beyond their need to be stored, for requests that are repeated in an outage.
	answersKept = 5000
	// packDelay keeps the packing out of the answer's way. Several in a row also take less time each.
	packDelay = 50 * time.Millisecond
	// A batch is small enough for Postgres to take within upkeep's timeout.
	maxInABatch, maxBytesInABatch = 200, 4 << 20
)

// journal holds a replica's decisions until Postgres is known to have them whole.
type journal struct {
	mutex sync.Mutex
	// entries are oldest first.
	entries   []*entry
	byRequest map[requestKey]*entry
	bytes     int
	// unpacked are copies of the entries that wait for packWaiting.
	unpacked []entry
	// dropped counts the decisions that could not be stored whole.
	dropped    int
	degradedAt time.Time
}

type requestKey struct{ cluster, requestID string }

// stage is how far an entry has come.
type stage int

const (
	queued stage = iota
	// written is not yet safe, since a failover loses what the standby had not received.
	written
	confirmed
)

type entry struct {
	// owner is whose share of the journal it takes.
	owner   string
	row     decisionRow
	granted []record.Reservation
	// evidence packs it at the first call. It is nil once the entry is confirmed.
	evidence func() ([]byte, error)
	bytes    int

	stage stage
	// hasRow is true if the decision's row and its reservations are in Postgres, and hasEvidence if that is too.
	hasRow, hasEvidence bool
	// wasLost keeps a decision that retention deletes at once from being written for ever.
	wasLost   bool
	writtenAt time.Time
}

func (e *entry) key() requestKey { return requestKey{e.row.Cluster, e.row.RequestID} }

func (j *journal) add(owner string, row decisionRow, change record.Change, hasRow bool) {
	evidence := sync.OnceValues(func() ([]byte, error) { return pack(change.Decision.Evidence) })
	e := &entry{owner: owner, row: row, granted: change.Granted, evidence: evidence, hasRow: hasRow}
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if j.byRequest == nil {
		j.byRequest = map[requestKey]*entry{}
	}
	j.entries = append(j.entries, e)
	j.byRequest[e.key()] = e
	if e.row.Degraded {
		j.degradedAt = time.Now()
	}
	if len(j.unpacked) == 0 {
		time.AfterFunc(packDelay, j.packWaiting)
	}
	j.unpacked = append(j.unpacked, *e)
}

// packWaiting shrinks the newest entries, also while Postgres takes none, and counts their bytes.
func (j *journal) packWaiting() {
	j.mutex.Lock()
	waiting := j.unpacked
	j.unpacked = nil
	j.mutex.Unlock()
	for _, taken := range waiting {
		packed, _ := taken.evidence() // The writer gets the same error.
		j.mutex.Lock()
		if e := j.byRequest[taken.key()]; e != nil && e.stage != confirmed {
			j.resize(e, len(packed))
			j.makeRoom()
		}
		j.mutex.Unlock()
		// A request that is ready goes first.
		runtime.Gosched()
	}
}

func (j *journal) resize(e *entry, evidenceBytes int) {
	const bytesOfAReservation = 200
	j.bytes -= e.bytes
	e.bytes = e.row.bytes() + bytesOfAReservation*len(e.granted) + evidenceBytes
	j.bytes += e.bytes
}

// makeRoom gives up what is safe in Postgres first, and then what was written to it. After that, the
// owner that takes most room loses its oldest decision.
func (j *journal) makeRoom() {
	for j.bytes > maxJournalBytes {
		i := slices.IndexFunc(j.entries, func(e *entry) bool { return e.stage == confirmed })
		if i < 0 {
			i = slices.IndexFunc(j.entries, func(e *entry) bool { return e.stage == written })
		}
		if i < 0 {
			largest := j.largestOwner()
			i = slices.IndexFunc(j.entries, func(e *entry) bool { return e.owner == largest })
			j.dropped++
		}
		j.forget(j.entries[i])
		j.entries = slices.Delete(j.entries, i, i+1)
	}
}

func (j *journal) largestOwner() string {
	bytes := map[string]int{}
	for _, e := range j.entries {
		bytes[e.owner] += e.bytes
	}
	return slices.MaxFunc(slices.Collect(maps.Keys(bytes)), func(a, b string) int { return bytes[a] - bytes[b] })
}

func (j *journal) forget(e *entry) {
	j.bytes -= e.bytes
	delete(j.byRequest, e.key())
}

func (j *journal) recall(key requestKey) (answer protocol.Answer, isKnown bool) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if e := j.byRequest[key]; e != nil {
		return e.row.Answer, true
	}
	return answer, false
}

// report returns false unless the journal will store the outcome.
func (j *journal) report(key requestKey, outcome protocol.Outcome) bool {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	e := j.byRequest[key]
	if e == nil || e.stage == confirmed {
		return false
	}
	e.row.Outcome = &outcome
	e.stage = queued
	return true
}

// take returns copies of the oldest entries that match, as many as make one batch.
func (j *journal) take(matches func(*entry) bool) (batch []entry, isFull bool) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	bytes := 0
	for _, e := range j.entries {
		if len(batch) == maxInABatch || bytes > maxBytesInABatch {
			return batch, true
		}
		if matches(e) {
			batch = append(batch, *e)
			bytes += e.bytes
		}
	}
	return batch, false
}

// update changes the entries that the copies were taken of, unless the hook has reported on one since.
func (j *journal) update(copies []entry, change func(*entry)) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	for _, taken := range copies {
		if e := j.byRequest[taken.key()]; e != nil && e.row.Outcome == taken.row.Outcome {
			change(e)
		}
	}
}

func (j *journal) markWritten(copies []entry) {
	j.update(copies, func(e *entry) {
		e.stage = written
		e.hasRow, e.hasEvidence = true, true
		e.writtenAt = time.Now()
	})
}

// markRefused gives up entries that Postgres will never take.
func (j *journal) markRefused(copies []entry) {
	j.update(copies, func(e *entry) {
		j.confirm(e)
		j.dropped++
	})
}

// markChecked queues those that are not whole in Postgres again.
func (j *journal) markChecked(copies []entry, isWhole func(*entry) bool) {
	j.update(copies, func(e *entry) {
		if isWhole(e) || e.wasLost {
			j.confirm(e)
			return
		}
		e.stage = queued
		e.hasRow, e.hasEvidence = false, false
		e.wasLost = true
	})
	j.trim()
}

// confirm keeps only what a repeated request needs.
func (j *journal) confirm(e *entry) {
	e.stage = confirmed
	e.row = decisionRow{Summary: e.row.Summary}
	e.evidence, e.granted = nil, nil
	j.resize(e, 0)
}

func (j *journal) trim() {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	excess := len(j.entries) - answersKept
	j.entries = slices.DeleteFunc(j.entries, func(e *entry) bool {
		if excess <= 0 || e.stage != confirmed {
			return false
		}
		excess--
		j.forget(e)
		return true
	})
}

// backlog fills in the journal's part of the health.
func (j *journal) backlog() Health {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	health := Health{Dropped: j.dropped, DegradedAt: j.degradedAt}
	for _, e := range j.entries {
		if e.stage == queued {
			health.Queued++
		}
	}
	return health
}
