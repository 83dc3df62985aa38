package store

import (
	"time"

	"github.com/jackc/pgx/v5"

	"slotwise/internal/record"
	"slotwise/scoring"
)

// queueHeld reads the reservations on some nodes, oldest first. With a plain id to sort by, Postgres
// might walk the whole primary key.
func queueHeld(batch *pgx.Batch, nodes []string, held *[]record.Reservation) {
	batch.Queue(`
		SELECT id, cluster, job, task_manager, node, slots, slot_cpu, granted_at FROM reservations
		WHERE node = ANY($1) ORDER BY id + 0`, nodes).
		Query(func(rows pgx.Rows) error {
			var r record.Reservation
			fields := []any{&r.ID, &r.Cluster, &r.Job, &r.TaskManager, &r.Node, &r.Slots, &r.SlotCPU, &r.GrantedAt}
			_, err := pgx.ForEachRow(rows, fields, func() error {
				*held = append(*held, r)
				return nil
			})
			return err
		})
}

func queueReservations(batch *pgx.Batch, id, cluster string, at time.Time, granted []record.Reservation) {
	var jobs, taskManagers, nodes []string
	var slotCounts []int
	var slotCPUs []scoring.Cores
	for _, r := range granted {
		jobs = append(jobs, r.Job)
		taskManagers = append(taskManagers, r.TaskManager)
		nodes = append(nodes, r.Node)
		slotCounts = append(slotCounts, r.Slots)
		slotCPUs = append(slotCPUs, r.SlotCPU)
	}
	batch.Queue(`
		INSERT INTO reservations (decision_id, cluster, granted_at, job, task_manager, node, slots, slot_cpu)
		SELECT $1, $2, $3, * FROM unnest($4::text[], $5::text[], $6::text[], $7::integer[], $8::float8[])`,
		id, cluster, at, jobs, taskManagers, nodes, slotCounts, slotCPUs)
}
