package servertest

import (
	"time"

	"github.com/stretchr/testify/require"

	"slotwise/internal/status/doctor"
	"slotwise/internal/store"
)

// AwaitTrouble runs the upkeep until it meets that trouble, or with "" none.
func (r *Rig) AwaitTrouble(wanted store.Trouble) {
	r.T.Helper()
	require.Eventually(r.T, func() bool { return store.TroubleOf(r.Stages.Replica.Upkeep(r.T.Context())) == wanted },
		time.Minute, 10*time.Millisecond)
}

// CutOff returns what ends the outage.
func (r *Rig) CutOff() (restore func()) {
	reopen := Postgres.CutOff(r.T, r.DatabaseURL)
	r.AwaitTrouble(store.Down)
	return func() {
		reopen()
		r.AwaitTrouble("")
	}
}

func (r *Rig) ChecksOf(link string) (found []doctor.Check) {
	for _, check := range Get[doctor.Report](r, "/api/v1/checks").Checks {
		if check.Link == link {
			found = append(found, check)
		}
	}
	return found
}
