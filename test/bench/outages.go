package main

import (
	"context"
	"errors"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"slotwise/test/lab"
	"slotwise/test/synthetic"
)

// The course of each outage, with orderings at a steady pace throughout.
const (
	loadBefore   = 2 * time.Second
	outageLength = 3 * time.Second
	loadAfter    = 15 * time.Second
	// storingLimit is how long after the load a decision may take to be stored.
	storingLimit = 15 * time.Second
)

type outagesResult struct {
	Size          synthetic.Size      `json:"size"`
	Frozen        outageResult        `json:"postgresFrozen"`
	Killed        outageResult        `json:"postgresKilled"`
	FailedOver    outageResult        `json:"postgresFailedOver"`
	FrozenReplica frozenReplicaResult `json:"replicaFrozen"`
}

type outageResult struct {
	// SecondsUntilNormal runs from Postgres' return to the last answer that failed or was degraded.
	// It is null if the answers were not normal by the end.
	SecondsUntilNormal *float64  `json:"secondsUntilNormal"`
	Orderings          latencies `json:"orderings"`
	Answered           int       `json:"answered"`
	// Stored counts those that Postgres has under the id of their answer, with their evidence.
	Stored      int `json:"stored"`
	StoredTwice int `json:"storedTwice"`
}

type frozenReplicaResult struct {
	Freezes        int       `json:"freezes"`
	CaughtInFlight int       `json:"orderingsCaughtInFlight"`
	Other          latencies `json:"otherReplica"`
}

type outagesRig struct {
	result  outagesResult
	lab     *lab.Lab
	fleet   *synthetic.Fleet
	primary *lab.Postgres
	standby *lab.Standby
	service *lab.Service
}

func measureOutages(ctx context.Context, dir string) error {
	l, err := lab.New()
	if err != nil {
		return err
	}
	defer l.Close()
	r := outagesRig{lab: l, result: outagesResult{Size: fleetDividedBy(10)}}
	for _, step := range []struct {
		title string
		run   func(context.Context) error
	}{
		{"Starting Postgres, its standby and the service", r.start},
		{"Postgres is frozen", r.measureFreeze},
		{"Postgres is killed", r.measureKill},
		{"Postgres fails over", r.measureFailover},
		{"One of two replicas is frozen", r.measureFrozenReplica},
	} {
		if err := lab.Step(step.title, func() error { return step.run(ctx) }); err != nil {
			return err
		}
	}
	return printAndSave(dir, "outages.json", r.result)
}

func (r *outagesRig) start(ctx context.Context) (err error) {
	r.fleet, err = r.lab.StartSynthetic(r.result.Size)
	if err != nil {
		return err
	}
	r.primary, err = r.lab.StartPostgres(ctx)
	if err != nil {
		return err
	}
	r.standby, err = r.primary.StartStandby(ctx)
	if err != nil {
		return err
	}
	r.service, err = r.startWarmReplica(ctx)
	if err != nil {
		return err
	}
	r.service.PlayHooks(r.fleet, 5*time.Second)
	return nil
}

func (r *outagesRig) startWarmReplica(ctx context.Context) (*lab.Service, error) {
	service, err := r.lab.StartService(ctx, r.fleet.Flags(), r.standby.Flags(), defaultTimes)
	if err != nil {
		return nil, err
	}
	_, err = r.orderDuring(ctx, service, pollInterval, func() error { return nil })
	return service, err
}

// orderDuring sends orderings for the given time, while the trouble runs beside them.
func (r *outagesRig) orderDuring(ctx context.Context, service *lab.Service, length time.Duration, trouble func() error) ([]sample, error) {
	var beside errgroup.Group
	beside.Go(trouble)
	samples := pace(ctx, length, func(ctx context.Context, n int) sample { return orderAndReport(ctx, service, r.fleet, n) })
	return samples, errors.Join(beside.Wait(), ctx.Err())
}

func (r *outagesRig) measureFreeze(ctx context.Context) (err error) {
	freeze := func() error { return r.primary.Signal(syscall.SIGSTOP) }
	thaw := func(context.Context) error { return r.primary.Signal(syscall.SIGCONT) }
	r.result.Frozen, err = r.measure(ctx, freeze, thaw, r.primary)
	return err
}

func (r *outagesRig) measureKill(ctx context.Context) (err error) {
	r.result.Killed, err = r.measure(ctx, r.primary.Kill, r.primary.Start, r.primary)
	return err
}

func (r *outagesRig) measureFailover(ctx context.Context) (err error) {
	if err := r.standby.MakeSynchronous(ctx); err != nil {
		return err
	}
	r.result.FailedOver, err = r.measure(ctx, r.primary.Kill, r.standby.Promote, r.standby.Postgres)
	return err
}

// measure runs one outage. The survivor is the server that is the primary after it.
func (r *outagesRig) measure(
	ctx context.Context, begin func() error, end func(context.Context) error, survivor *lab.Postgres,
) (outageResult, error) {
	var returnedAt time.Time
	samples, err := r.orderDuring(ctx, r.service, loadBefore+outageLength+loadAfter, func() error {
		err := errors.Join(lab.Sleep(ctx, loadBefore), begin(), lab.Sleep(ctx, outageLength), end(ctx))
		returnedAt = time.Now()
		return err
	})
	if err != nil {
		return outageResult{}, err
	}
	result := outageResult{SecondsUntilNormal: secondsUntilNormal(samples, returnedAt), Orderings: summarise(samples)}
	for deadline := time.Now().Add(storingLimit); ; {
		if err := result.countStored(ctx, survivor, samples); err != nil {
			return result, err
		}
		if result.Stored == result.Answered || time.Now().After(deadline) {
			return result, nil
		}
		if err := lab.Sleep(ctx, time.Second); err != nil {
			return result, err
		}
	}
}

// secondsUntilNormal is nil unless the last second's answers, at the least, were all normal.
func secondsUntilNormal(samples []sample, returnedAt time.Time) *float64 {
	var longest time.Duration
	for n, s := range samples {
		if !s.failed && !s.degraded {
			continue
		}
		if n >= len(samples)-callsInASecond {
			return nil
		}
		longest = max(longest, s.answeredAt.Sub(returnedAt))
	}
	return new(rounded(longest.Seconds()))
}

func (o *outageResult) countStored(ctx context.Context, postgres *lab.Postgres, samples []sample) error {
	var requestIDs, decisionIDs []string
	for _, s := range samples {
		if s.decisionID != "" {
			requestIDs = append(requestIDs, s.requestID)
			decisionIDs = append(decisionIDs, s.decisionID)
		}
	}
	o.Answered = len(decisionIDs)
	connection, err := pgx.Connect(ctx, postgres.URL())
	if err != nil {
		return err
	}
	defer connection.Close(ctx)
	// A second decision on a request would be stored with "/" and its own id after the request's.
	const counts = `SELECT
		(SELECT count(*) FROM decisions WHERE id = ANY($1::uuid[]) AND id IN (SELECT decision_id FROM evidence)),
		(SELECT count(*) - count(DISTINCT request) FROM decisions, split_part(request_id, '/', 1) AS request WHERE request = ANY($2))`
	return connection.QueryRow(ctx, counts, decisionIDs, requestIDs).Scan(&o.Stored, &o.StoredTwice)
}

// measureFrozenReplica freezes the first replica, which runs the background passes, for longer than its lease.
func (r *outagesRig) measureFrozenReplica(ctx context.Context) error {
	const freezes, frozenFor, awakeFor = 4, 6 * time.Second, time.Second
	other, err := r.startWarmReplica(ctx)
	if err != nil {
		return err
	}
	result := &r.result.FrozenReplica
	samples, err := r.orderDuring(ctx, other, freezes*(awakeFor+frozenFor), func() error {
		for ; result.Freezes < freezes; result.Freezes++ {
			if err := lab.Sleep(ctx, awakeFor); err != nil {
				return err
			}
			thaw := r.service.FreezeAmid(r.fleet.Clusters, func(n int) { orderAndReport(ctx, r.service, r.fleet, n) })
			_ = lab.Sleep(ctx, frozenFor) // Even after Ctrl-C, the replica must be thawed.
			result.CaughtInFlight += thaw()
		}
		return nil
	})
	result.Other = summarise(samples)
	return err
}
