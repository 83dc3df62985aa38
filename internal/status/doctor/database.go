package doctor

import (
	"cmp"
	"fmt"
	"time"

	"slotwise/internal/replica"
	"slotwise/internal/store"
)

// lately is how long a degraded decision is worth a warning.
const lately = time.Minute

var remedies = map[store.Trouble]string{
	store.Down:     "Check that it runs, has connections to spare, and can be reached at --database-url.",
	store.ReadOnly: "Point --database-url at the primary, or list all hosts in it. Check default_transaction_read_only too.",
	store.Full:     "Give it more disk, or lower --retention and --max-decisions.",
	store.Locked:   "Find the holder in pg_stat_activity and pg_locks, and end its transaction.",
	store.Bug:      "Check that its role still has its rights on the tables. If it has, this is a bug in Slotwise.",
}

// checkDatabase goes by the replica's last write, and by the error of the doctor's own reads.
func (r *Report) checkDatabase(health replica.Health, readErr error) {
	if err := cmp.Or(health.Err, readErr); err != nil {
		trouble := store.TroubleOf(err)
		detail := fmt.Sprintf("it %s: %v", trouble.Describe(), err)
		if health.Queued > 0 {
			detail += fmt.Sprintf(" (decisions that wait for it: %d)", health.Queued)
		}
		fix := remedies[trouble] + " Until then orderings are degraded, and changes are refused."
		r.add(Check{Link: "Postgres", Status: Failed, Detail: detail, Fix: fix})
	} else if since := time.Since(health.DegradedAt); since < lately {
		r.add(Check{
			Link: "Postgres", Status: Warning, Detail: "an ordering was degraded " + since.Round(time.Second).String() + " ago",
			Fix: "If there was no outage, Postgres is too slow for --database-deadline. Raise that, and the hook's slotwise.deadline.",
		})
	}
	if health.Dropped > 0 {
		r.add(Check{
			Link: "Postgres", Status: Warning, Detail: fmt.Sprint("decisions that this replica could not store: ", health.Dropped),
			Fix: "They can't be brought back, and no job was harmed. The count starts anew with the replica.",
		})
	}
	r.pass("Postgres", "it answers")
}
