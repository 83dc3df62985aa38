package system

import (
	"fmt"
	"net/http"
	"reflect"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"slotwise/internal/record"
	"slotwise/test/lab"
)

// shortDeadline ends an ordering's wait for Postgres before its caller gives up, even on shared cores.
var shortDeadline = []string{"--database-deadline", "500ms"}

// databaseRig is a lab with a Postgres, and no service yet.
type databaseRig struct {
	*testing.T
	lab      *lab.Lab
	postgres *lab.Postgres
}

func newDatabaseRig(t *testing.T) databaseRig {
	l := lab.ForTest(t, papersNodes()...)
	postgres, err := l.StartPostgres(t.Context())
	require.NoError(t, err)
	return databaseRig{t, l, postgres}
}

func (r databaseRig) startService(flags ...[]string) *lab.Service {
	service, err := r.lab.StartService(r.Context(), append(flags, r.lab.ExporterFlags())...)
	require.NoError(r, err)
	return service
}

// startLoad returns once the answers are normal.
func (r databaseRig) startLoad(service *lab.Service) *lab.Traffic {
	load := r.lab.StartLoad(service)
	require.NoError(r, load.Await(r.Context(), isAnswered))
	return load
}

// requireAllStoredOnce stops the load only when the decisions so far are stored. It reads them
// through a new replica, which can have none of them in its memory.
func (r databaseRig) requireAllStoredOnce(load *lab.Traffic, databaseFlags []string) {
	soFar := load.Calls()
	reader := r.startService(databaseFlags)
	r.awaitListed(reader, soFar)
	calls := load.Stop()
	require.Len(r, r.awaitListed(reader, calls), len(calls))
	for _, call := range calls {
		require.NoError(r, lab.Await(r.Context(), time.Minute, func() error { return r.checkWhole(reader, call) }))
	}
}

func (r databaseRig) awaitListed(reader *lab.Service, calls []lab.Call) (listed []record.Summary) {
	for _, call := range calls {
		require.NoError(r, call.Err)
	}
	require.NoError(r, lab.Await(r.Context(), time.Minute, func() (err error) {
		listed, err = reader.Decisions(r.Context())
		if err != nil {
			return err
		}
		missing := map[string]bool{}
		for _, call := range calls {
			missing[call.Answer.DecisionID] = true
		}
		for _, decision := range listed {
			delete(missing, decision.DecisionID)
		}
		if len(missing) > 0 {
			return fmt.Errorf("%d of %d decisions are not stored", len(missing), len(calls))
		}
		return nil
	}))
	return listed
}

// checkWhole compares a stored decision with the call, and looks for its evidence and outcome.
func (r databaseRig) checkWhole(reader *lab.Service, call lab.Call) error {
	var stored record.Decision
	if err := reader.Call(r.Context(), http.MethodGet, "/api/v1/decisions/"+call.Answer.DecisionID, nil, &stored); err != nil {
		return err
	}
	isSame := stored.Cluster == call.Cluster && reflect.DeepEqual(stored.Answer, call.Answer)
	hasEvidence := reflect.DeepEqual(stored.Request, call.Request) && (len(stored.Nodes) > 0 || !stored.Apply)
	if !isSame || !hasEvidence || stored.Outcome == nil {
		return fmt.Errorf("the call %+v is stored as %+v", call, stored)
	}
	return nil
}

func TestNoDecisionIsLostWhenPostgresComesBack(t *testing.T) {
	t.Parallel()
	for name, outage := range map[string]struct{ begin, end func(databaseRig) error }{
		"from a freeze of three seconds": {
			func(r databaseRig) error { return r.postgres.Signal(syscall.SIGSTOP) },
			func(r databaseRig) error { return r.postgres.Signal(syscall.SIGCONT) },
		},
		"from a kill": {
			func(r databaseRig) error { return r.postgres.Kill() },
			func(r databaseRig) error { return r.postgres.Start(r.Context()) },
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newDatabaseRig(t)
			load := r.startLoad(r.startService(r.postgres.Flags(), shortDeadline))
			require.NoError(t, outage.begin(r))
			longEnough := time.After(3 * time.Second)
			require.NoError(t, load.Await(t.Context(), isDegraded))
			<-longEnough
			require.NoError(t, outage.end(r))
			require.NoError(t, load.Await(t.Context(), isAnswered))
			r.requireAllStoredOnce(load, r.postgres.Flags())
		})
	}
}

func TestNoDecisionIsLostInAFailoverToASynchronousStandby(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	r := newDatabaseRig(t)
	standby, err := r.postgres.StartStandby(ctx)
	require.NoError(t, err)
	require.NoError(t, standby.MakeSynchronous(ctx))
	load := r.startLoad(r.startService(standby.Flags(), shortDeadline))
	require.NoError(t, r.postgres.Kill())
	require.NoError(t, load.Await(ctx, isDegraded))
	require.NoError(t, standby.Promote(ctx))
	require.NoError(t, load.Await(ctx, isAnswered))
	r.requireAllStoredOnce(load, standby.Flags())
}

func TestOrderingsThroughPgBouncerAreNotDegraded(t *testing.T) {
	t.Parallel()
	r := newDatabaseRig(t)
	pooled, err := r.postgres.StartPooler(t.Context())
	require.NoError(t, err)
	load := r.startLoad(r.startService(pooled))
	r.requireAllStoredOnce(load, pooled)
	for _, call := range load.Calls() {
		require.False(t, call.Answer.Degraded, "%+v", call)
	}
}

func TestAFrozenReplicaHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	r := newDatabaseRig(t)
	flags := append(r.postgres.Flags(), "--history-interval", "500ms")
	frozen := r.startService(flags)
	r.awaitScoreAfter(frozen, time.Now()) // So this is the replica that runs the background passes.
	other := r.startService(flags)
	load := r.startLoad(other)
	before := len(load.Calls())

	caught := 0
	for round := range 5 {
		thaw := frozen.FreezeAmid(20, func(n int) {
			frozen.OrderAndReport(ctx, lab.LoadCluster(n), r.lab.OneSlot(fmt.Sprint("caught-", round, "-", n)))
		})
		r.awaitScoreAfter(other, time.Now())
		require.NoError(t, load.Await(ctx, isAnswered))
		caught += thaw()
	}
	require.Positive(t, caught, "no ordering was in flight")
	for _, call := range load.Stop()[before:] {
		require.True(t, isAnswered(call), "%+v", call)
	}
}

func (r databaseRig) awaitScoreAfter(service *lab.Service, moment time.Time) {
	require.NoError(r, lab.Await(r.Context(), time.Minute, func() error {
		var history struct{ Scores []record.NodeScore }
		if err := service.Call(r.Context(), http.MethodGet, "/api/v1/nodes/s1/history", nil, &history); err != nil {
			return err
		}
		if len(history.Scores) == 0 || !history.Scores[0].RecordedAt.After(moment) {
			return fmt.Errorf("no score was recorded after %s", moment)
		}
		return nil
	}))
}

func TestAReplicaThatStartsWithoutPostgresWaitsForIt(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	r := newDatabaseRig(t)
	r.postgres.Stop()
	service, err := r.lab.LaunchService(r.lab.ExporterFlags(), r.postgres.Flags())
	require.NoError(t, err)
	require.NoError(t, service.AwaitSuccess(ctx, "/healthz"))
	require.ErrorContains(t, service.Call(ctx, http.MethodGet, "/readyz", nil, nil), "503 Service Unavailable")
	_, err = service.Order(ctx, r.lab.OneSlot("too-early"))
	require.ErrorContains(t, err, "503 Service Unavailable")

	require.NoError(t, r.postgres.Start(ctx))
	require.NoError(t, service.AwaitSuccess(ctx, "/readyz"))
	r.startLoad(service)
}

func TestAShutdownInAnOutageLogsTheLoss(t *testing.T) {
	t.Parallel()
	for name, begin := range map[string]func(*lab.Postgres) error{
		"with Postgres killed": (*lab.Postgres).Kill,
		"with Postgres frozen": func(p *lab.Postgres) error { return p.Signal(syscall.SIGSTOP) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newDatabaseRig(t)
			service := r.startService(r.postgres.Flags(), shortDeadline)
			load := r.startLoad(service)
			require.NoError(t, begin(r.postgres))
			require.NoError(t, load.Await(t.Context(), isDegraded))
			load.Stop()
			service.Stop()
			require.Regexp(t, `ERROR.*decisions were lost`, service.Log())
		})
	}
}
