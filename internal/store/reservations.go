package store

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"slotwise/internal/record"
)

// queueHeld reads the reservations on some nodes, by node and then oldest first.
func queueHeld(batch *pgx.Batch, query record.Query, held *[]record.Reservation) {
	batch.Queue(`
		SELECT id, cluster, job, task_manager, node, slots, slot_cpu, granted_at, is_private,
			CASE job WHEN '' THEN decision_id::text ELSE '' END, is_in_pod, cpu_request, cpu_limit
		FROM reservations WHERE node = ANY($1) AND (NOT is_private OR cluster = $2)`, query.Nodes, query.Cluster).
		Query(func(rows pgx.Rows) error {
			*held = make([]record.Reservation, 0, 2*len(query.Nodes))
			var r record.Reservation
			fields := []any{
				&r.ID, &r.Cluster, &r.Job, &r.TaskManager, &r.Node, &r.Slots, (*float64)(&r.SlotCPU), &r.GrantedAt, &r.IsPrivate,
				&r.Steering, &r.IsInPod, (*float64)(&r.CPURequest), (*float64)(&r.CPULimit),
			}
			_, err := pgx.ForEachRow(rows, fields, func() error {
				*held = append(*held, r)
				return nil
			})
			slices.SortFunc(*held, func(a, b record.Reservation) int {
				return cmp.Or(strings.Compare(a.Node, b.Node), cmp.Compare(a.ID, b.ID))
			})
			return err
		})
}

// queueShrunk passes over a row that someone else is changing, as the next decision will see to it.
func queueShrunk(batch *pgx.Batch, shrunk []record.Reservation) {
	const unlocked = `ctid = ANY(ARRAY(SELECT ctid FROM reservations WHERE id = ANY($1) FOR UPDATE SKIP LOCKED))`
	idsBySlots := map[int][]int64{}
	for _, r := range shrunk {
		idsBySlots[r.Slots] = append(idsBySlots[r.Slots], r.ID)
	}
	for slotCount, ids := range idsBySlots {
		if slotCount == 0 {
			batch.Queue(`DELETE FROM reservations WHERE `+unlocked, ids)
		} else {
			batch.Queue(`UPDATE reservations SET slots = least(slots, $2) WHERE `+unlocked, ids, slotCount)
		}
	}
}

// grant is the reservations of one decision or steering.
type grant struct {
	id, cluster  string
	at           time.Time
	reservations []record.Reservation
}

// queueGranted fails the batch if one of the grant's nodes has got a reservation since seen was read.
// Those that may not count for other clusters take no part in that, or their makers could hold up all others.
func queueGranted(batch *pgx.Batch, g grant, seen []record.Reservation) {
	takesTurns := func(r record.Reservation) bool { return !r.IsPrivate && r.Job != "" }
	newest := map[string]int64{}
	for _, r := range seen {
		if takesTurns(r) {
			newest[r.Node] = r.ID
		}
	}
	hasTurn := map[string]bool{}
	queueReservations(batch, g, func(r record.Reservation) *int64 {
		if !takesTurns(r) || hasTurn[r.Node] {
			return nil
		}
		hasTurn[r.Node] = true
		return new(newest[r.Node])
	})
}

// queueReservations does nothing for a decision that has its reservations already.
func queueReservations(batch *pgx.Batch, g grant, follows func(record.Reservation) *int64) {
	if len(g.reservations) == 0 {
		return
	}
	var jobs, taskManagers, nodes []string
	var slotCounts []int
	var slotCPUs, requests, limits []float64
	var arePrivate, areInPods []bool
	var followed []*int64
	// All take their nodes in one order, so that none can deadlock.
	byNode := func(a, b record.Reservation) int { return cmp.Compare(a.Node, b.Node) }
	for _, r := range slices.SortedStableFunc(slices.Values(g.reservations), byNode) {
		jobs = append(jobs, r.Job)
		taskManagers = append(taskManagers, r.TaskManager)
		nodes = append(nodes, r.Node)
		slotCounts = append(slotCounts, r.Slots)
		slotCPUs = append(slotCPUs, float64(r.SlotCPU))
		arePrivate = append(arePrivate, r.IsPrivate)
		followed = append(followed, follows(r))
		areInPods = append(areInPods, r.IsInPod)
		requests = append(requests, float64(r.CPURequest))
		limits = append(limits, float64(r.CPULimit))
	}
	batch.Queue(`
		INSERT INTO reservations (decision_id, cluster, granted_at, job, task_manager, node, slots, slot_cpu, is_private, follows,
			is_in_pod, cpu_request, cpu_limit)
		SELECT $1::uuid, $2, $3, unnest($4::text[]), unnest($5::text[]), unnest($6::text[]), unnest($7::integer[]),
			unnest($8::float8[]), unnest($9::boolean[]), unnest($10::bigint[]),
			unnest($11::boolean[]), unnest($12::float8[]), unnest($13::float8[])
		WHERE NOT EXISTS (SELECT FROM reservations WHERE decision_id = $1)`,
		g.id, g.cluster, g.at, jobs, taskManagers, nodes, slotCounts, slotCPUs, arePrivate, followed, areInPods, requests, limits)
}
