package store

import (
	"slices"

	"slotwise/internal/protocol"
	"slotwise/internal/record"
)

const insertDecision = `
	INSERT INTO decisions (id, cluster, request_id, decided_at, mode, answer, outcome, job_names, job_ids, nodes, verdict, speed_up)`

// DecisionRow is a decision that is ready to be written.
type DecisionRow struct {
	record.Summary
	// These are what it can be found by.
	jobNames, jobIDs, nodes []string
	verdict                 string
	speedUp                 float64

	evidence []byte
	granted  []record.Reservation
}

// RowOfOutcome holds only the hook's word on a decision that is already stored.
func RowOfOutcome(cluster string, outcome protocol.Outcome) (row DecisionRow) {
	row.Cluster, row.RequestID, row.Outcome = cluster, outcome.RequestID, &outcome
	return row
}

// RowOf packs the evidence.
func RowOf(change record.Change) (row DecisionRow, err error) {
	d := change.Decision
	row = DecisionRow{Summary: d.Summary, jobNames: d.JobNames(), jobIDs: []string{}, nodes: []string{}, granted: change.Granted}
	row.verdict, row.speedUp = d.Explanation.Verdict, d.Explanation.SpeedUp
	for i, job := range d.Request.Jobs {
		row.jobNames[i] = storable(row.jobNames[i])
		row.jobIDs = append(row.jobIDs, job.ID)
	}
	for _, node := range d.Nodes {
		if node.Picked > 0 {
			row.nodes = append(row.nodes, storable(node.Name))
		}
	}
	row.evidence, err = pack(d.Evidence)
	return row, err
}

// values are in the order of insertDecision.
func (r DecisionRow) values() []any {
	return []any{r.DecisionID, r.Cluster, r.RequestID, r.DecidedAt, r.Mode, r.Answer, r.Outcome, r.jobNames, r.jobIDs, r.nodes, r.verdict, r.speedUp}
}

func (r DecisionRow) grant() grant { return grant{r.DecisionID, r.Cluster, r.DecidedAt, r.granted} }

// Bytes is about how much memory the row takes.
func (r DecisionRow) Bytes() int {
	const ofARow, ofAJob, ofAString, ofAReservation = 600, 64, 16, 200
	total := ofARow + cap(r.evidence) + ofAReservation*len(r.granted)
	if r.Outcome != nil {
		total += len(r.Outcome.Reason)
	}
	lists := [][]string{r.jobNames, r.jobIDs, r.nodes}
	for _, job := range r.Jobs {
		total += ofAJob + len(job.ID)
		lists = append(lists, job.Order)
	}
	for _, text := range slices.Concat(lists...) {
		total += ofAString + len(text)
	}
	return total
}
