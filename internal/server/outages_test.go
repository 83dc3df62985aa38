package server_test

import (
	"crypto/rand"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"slotwise/internal/protocol"
	"slotwise/internal/record"
	"slotwise/internal/server"
	"slotwise/internal/status/doctor"
	"slotwise/internal/store"
	"slotwise/internal/store/pgtest"
)

// awaitTrouble runs the upkeep until it meets that trouble, or with "" none.
func (r *rig) awaitTrouble(wanted store.Trouble) {
	r.t.Helper()
	require.Eventually(r.t, func() bool { return store.TroubleOf(r.stages.Replica.Upkeep(r.t.Context())) == wanted },
		time.Minute, 10*time.Millisecond)
}

// cutOff returns what ends the outage.
func (r *rig) cutOff() (restore func()) {
	reopen := postgres.CutOff(r.t, r.databaseURL)
	r.awaitTrouble(store.Down)
	return func() {
		reopen()
		r.awaitTrouble("")
	}
}

func (r *rig) checksOf(link string) (found []doctor.Check) {
	for _, check := range get[doctor.Report](r, "/api/v1/checks").Checks {
		if check.Link == link {
			found = append(found, check)
		}
	}
	return found
}

func TestDegradedOrderingsGoOnFromTheCopyAndTheirCreditIsDiscarded(t *testing.T) {
	r := paperRig(t)
	r.set("/clusters/trial", `{"mode":"shadow"}`)
	before, during := r.request(3), r.request(3)
	before.RequestID, during.RequestID = "before", "during"
	first := r.ask("prod", before)

	restore := r.cutOff()
	degraded := r.ask("prod", during)
	require.True(t, degraded.Degraded)
	require.Equal(t, []string{"s2", "s1", "s3"}, degraded.Jobs[0].Order)
	require.Equal(t, degraded, r.ask("prod", during))
	outcome := protocol.Outcome{RequestID: "during", Applied: true}
	require.Equal(t, http.StatusNoContent, r.call(http.MethodPost, "/api/v1/clusters/prod/outcomes", outcome).Code)
	require.False(t, r.ask("trial", r.request(1)).Apply)
	require.Equal(t, first, r.ask("prod", before), "a repeat in the outage gets the first answer")

	restore()
	require.Equal(t, first, r.ask("prod", before))
	stored := r.decisions("?cluster=prod")
	require.Len(t, stored, 2)
	require.Equal(t, degraded, stored[0].Answer)
	require.True(t, stored[0].Outcome.Applied)
	require.Len(t, get[record.Decision](r, "/api/v1/decisions/"+degraded.DecisionID).Nodes, 3)
	require.Equal(t, "s2 s1 s3", r.order("prod", 3))
	require.Equal(t, doctor.Warning, r.checksOf("Postgres")[0].Status)
}

func TestDegradedOrderingsReserve(t *testing.T) {
	r := paperRig(t)
	r.set("", `{"policy":"headroom"}`)
	r.cutOff()
	require.Equal(t, "s1 s3 s1 s1", r.order("prod", 4))
	require.NotEqual(t, "s1", r.order("other", 1))
}

func TestAFullQueueCostsTheClusterThatFilledIt(t *testing.T) {
	r := paperRig(t)
	restore := r.cutOff()
	quiet := r.ask("quiet", r.request(1))
	large := r.request(0)
	for i := range 2000 {
		large.Jobs = append(large.Jobs, protocol.Job{ID: fmt.Sprint(i), Name: strings.Repeat(rand.Text(), 150)})
	}
	const sent = 8
	for range sent {
		_, err := r.stages.Orderer.Order(t.Context(), record.Caller{Cluster: "large"}, large)
		require.NoError(t, err)
	}
	require.Eventually(t, func() bool { return r.stages.Replica.Health().Dropped > 0 }, time.Minute, 10*time.Millisecond)

	restore()
	require.Equal(t, quiet, r.decisions("?cluster=quiet")[0].Answer)
	require.Less(t, len(r.decisions("?cluster=large")), sent)
	require.Contains(t, fmt.Sprint(r.checksOf("Postgres")), "could not store")
}

func TestNewClustersAreStillBoundedInAnOutage(t *testing.T) {
	r := paperRig(t)
	r.limitClusters(2)
	r.order("known", 1)
	r.cutOff()
	r.order("second", 1)
	require.Equal(t, http.StatusTooManyRequests, r.call(http.MethodPost, "/api/v1/clusters/third/orderings", r.request(1)).Code)
	r.order("known", 1)
	r.order("second", 1)
}

func TestStoppingInAnOutageLogsWhatIsLost(t *testing.T) {
	r := paperRig(t)
	r.cutOff()
	r.order("prod", 1)
	var log strings.Builder
	loops := server.Loops{Stages: r.stages, Log: slog.New(slog.NewTextHandler(&log, nil))}
	loops.Finish(t.Context())
	require.Regexp(t, "ERROR.*decisions were lost.*count=1", log.String())
}

func TestEachKindOfTroubleIsNamedAndLosesNoDecision(t *testing.T) {
	failWith := func(code string) string {
		return `CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE SQLSTATE '` + code + `'; END $$;
			CREATE TRIGGER fail BEFORE INSERT ON decisions FOR EACH ROW EXECUTE FUNCTION fail()`
	}
	for kind, code := range map[store.Trouble]string{store.ReadOnly: "25006", store.Full: "53100", store.Locked: "55P03", store.Bug: "42703"} {
		t.Run(string(kind), func(t *testing.T) {
			r := paperRig(t)
			pgtest.Exec(t, r.databaseURL, failWith(code))
			answer := r.ask("prod", r.request(1))
			require.True(t, answer.Degraded)
			r.awaitTrouble(kind)
			check := r.checksOf("Postgres")[0]
			require.Equal(t, doctor.Failed, check.Status)
			require.Contains(t, check.Detail, kind.Describe())
			require.Contains(t, r.call(http.MethodGet, "/metrics", nil).Body.String(), `slotwise_database_trouble{kind="`+string(kind)+`"} 1`)

			pgtest.Exec(t, r.databaseURL, `DROP TRIGGER fail ON decisions`)
			r.awaitTrouble("")
			require.False(t, r.ask("prod", r.request(1)).Degraded)
			require.Equal(t, answer, get[record.Decision](r, "/api/v1/decisions/"+answer.DecisionID).Answer)
		})
	}
}
