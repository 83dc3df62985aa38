package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"slotwise/test/lab"
	"slotwise/test/synthetic"
)

const pollInterval = 5 * time.Second

// scaleResult is what the service costs at one size of fleet.
type scaleResult struct {
	Size synthetic.Size `json:"size"`
	// CPUSecondsInAPoll is all that the service does in a poll interval with no orderings.
	CPUSecondsInAPoll float64   `json:"cpuSecondsInAPoll"`
	Orderings         latencies `json:"orderings"`
	Bare              latencies `json:"bare"`
	WhileFrozen       latencies `json:"whilePostgresIsFrozen"`
	PeakMegabytes     float64   `json:"peakMegabytes"`
	BytesOfADecision  float64   `json:"bytesOfADecision"`
	BytesOfAScore     float64   `json:"bytesOfAScore"`
}

// defaultTimes undo the lab's own.
var defaultTimes = []string{"--poll-interval", pollInterval.String(), "--database-deadline", "60ms"}

func fleetDividedBy(part int) synthetic.Size {
	return synthetic.Size{Nodes: 5000 / part, Clusters: 200 / part, TaskManagers: 10_000 / part, OtherPods: 100_000 / part}
}

func measureScale(ctx context.Context, dir string) error {
	var all []scaleResult
	for _, part := range []int{10, 1} {
		rig := scaleRig{result: scaleResult{Size: fleetDividedBy(part)}}
		if err := lab.Step(fmt.Sprintf("%+v", rig.result.Size), func() error { return rig.run(ctx) }); err != nil {
			return err
		}
		all = append(all, rig.result)
	}
	return printAndSave(dir, "scale.json", map[string]any{"sizes": all})
}

type scaleRig struct {
	result   scaleResult
	fleet    *synthetic.Fleet
	postgres *lab.Postgres
	pool     *pgxpool.Pool
	service  *lab.Service
}

func (r *scaleRig) run(ctx context.Context) error {
	l, err := lab.New()
	if err != nil {
		return err
	}
	defer l.Close()
	r.fleet, err = l.StartSynthetic(r.result.Size)
	if err != nil {
		return err
	}
	r.postgres, err = l.StartPostgres(ctx)
	if err != nil {
		return err
	}
	r.pool, err = pgxpool.New(ctx, r.postgres.URL())
	if err != nil {
		return err
	}
	defer r.pool.Close()
	r.service, err = l.StartService(ctx, r.fleet.Flags(), r.postgres.Flags(), defaultTimes)
	if err != nil {
		return err
	}
	r.service.PlayHooks(r.fleet, 5*time.Second)
	for _, step := range []func(context.Context) error{r.measurePolls, r.measureOrderings, r.measureOutage, r.measureSizes} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (r *scaleRig) measurePolls(ctx context.Context) error {
	const settling, polls = 4, 6
	if err := lab.Sleep(ctx, settling*pollInterval); err != nil {
		return err
	}
	before, beforeErr := r.service.CPUSeconds()
	sleepErr := lab.Sleep(ctx, polls*pollInterval)
	after, afterErr := r.service.CPUSeconds()
	r.result.CPUSecondsInAPoll = rounded((after - before) / polls)
	return errors.Join(beforeErr, sleepErr, afterErr)
}

// measureOrderings takes turns with the bare handler, so that both meet the same machine.
func (r *scaleRig) measureOrderings(ctx context.Context) error {
	if _, err := r.pool.Exec(ctx, `CREATE TABLE bare (id bigserial PRIMARY KEY, path text)`); err != nil {
		return err
	}
	bare := httptest.NewServer(http.HandlerFunc(r.serveBare))
	defer bare.Close()
	var ours, theirs []sample
	pace(ctx, 2*time.Second, r.order)
	for range 3 {
		ours = append(ours, pace(ctx, 20*time.Second, r.order)...)
		theirs = append(theirs, pace(ctx, 10*time.Second, func(ctx context.Context, n int) sample {
			return timed(ctx, bare.URL, nthRequest(r.fleet, n), &struct{}{})
		})...)
	}
	r.result.Orderings, r.result.Bare = summarise(ours), summarise(theirs)
	return ctx.Err()
}

func (r *scaleRig) serveBare(w http.ResponseWriter, request *http.Request) {
	err := pgx.BeginFunc(request.Context(), r.pool, func(tx pgx.Tx) error {
		_, err := tx.Exec(request.Context(), `INSERT INTO bare (path) VALUES ($1)`, request.URL.Path)
		return err
	})
	if err == nil {
		fmt.Fprint(w, "{}")
	}
}

func (r *scaleRig) order(ctx context.Context, n int) sample {
	return orderAndReport(ctx, r.service, r.fleet, n)
}

func (r *scaleRig) measureOutage(ctx context.Context) error {
	if err := r.postgres.Signal(syscall.SIGSTOP); err != nil {
		return err
	}
	r.result.WhileFrozen = summarise(pace(ctx, 5*time.Second, r.order))
	return r.postgres.Signal(syscall.SIGCONT)
}

func (r *scaleRig) measureSizes(ctx context.Context) error {
	peak, err := r.service.PeakBytes()
	r.result.PeakMegabytes = rounded(float64(peak) / 1e6)
	r.service.Stop()
	const bytesPerRow = `SELECT (pg_total_relation_size('decisions') + pg_total_relation_size('evidence'))
			/ (SELECT count(*) FROM decisions),
		pg_total_relation_size('node_scores') / (SELECT count(*) FROM node_scores)`
	return errors.Join(err, r.pool.QueryRow(ctx, bytesPerRow).Scan(&r.result.BytesOfADecision, &r.result.BytesOfAScore))
}
