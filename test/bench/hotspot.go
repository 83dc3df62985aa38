package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"slotwise/test/lab"
)

const (
	hotspotParallelism = 6
	// A stream that ran flat out could never get back to 90%, as the neighbour takes 27% of all CPU.
	streamShare = 0.5
	// watched is how long a job has to recover. A job that does not recover is recorded with this time.
	watched    = 120 * time.Second
	rateWindow = 10 * time.Second
)

type hotspot struct {
	lab     *lab.Lab
	flink   *lab.Flink
	service *lab.Service
	results *results
	// The service polls only the JobManager on polledPort.
	polledPort string
}

func startHotspot(ctx context.Context, l *lab.Lab, r *results) (_ trial, err error) {
	h := hotspot{lab: l, results: r}
	h.flink, err = startTaskManagers(l, r)
	if err != nil {
		return nil, err
	}
	h.polledPort = h.flink.RESTPort()
	h.service, err = l.StartService(ctx, l.ExporterFlags(), h.flink.Flags())
	if err != nil {
		return nil, err
	}
	if err := h.flink.StartJobManager(ctx, rivalConfig(flinkSlots)); err != nil {
		return nil, err
	}
	const flatOut = 2000
	if err := h.flink.WarmUp(ctx, lab.Tally(flatOut, 3*time.Second, 0), 2); err != nil || r.Sizes["tally"] > 0 {
		return h.take, err
	}
	job, m, err := h.stream(ctx, flatOut)
	if err != nil {
		return nil, err
	}
	r.Sizes["tally"] = int(streamShare * m.rate())
	return h.take, errors.Join(job.Cancel(ctx), h.flink.AwaitFreeSlots(ctx))
}

// stream starts a job, and watches it until it has settled.
func (h hotspot) stream(ctx context.Context, eventsPerSecond int) (lab.Job, *meter, error) {
	job, err := h.flink.Submit(ctx, lab.Tally(eventsPerSecond, time.Hour, hotspotParallelism).WithCheckpoints())
	if err == nil {
		_, err = job.AwaitRunning(ctx)
	}
	m := &meter{job: job, counted: map[[2]int]int64{}}
	for began := time.Now(); err == nil && time.Since(began) < 2*rateWindow; {
		err = m.sample(ctx)
	}
	return job, m, err
}

// take times from the neighbour's start to the job's recovery.
func (h hotspot) take(ctx context.Context, _, placement string, hot *lab.Node) (run, error) {
	config := rivalConfig(flinkSlots)
	if !isFlinks(placement) {
		config["slotwise.url"] = h.service.URL
	}
	if err := h.flink.UseRESTPort(restPortOf(placement, h.polledPort)); err != nil {
		return run{}, err
	}
	// Both start from Flink's even spread, so that only the move differs.
	if err := errors.Join(h.service.Set(ctx, map[string]any{"mode": "off"}), h.flink.StartJobManager(ctx, config)); err != nil {
		return run{}, err
	}
	job, m, err := h.stream(ctx, h.results.Sizes["tally"])
	if err != nil {
		return run{}, err
	}
	if !isFlinks(placement) {
		settings := map[string]any{"mode": "apply", "moves": "auto", "moveHoldSeconds": lab.ShortHoldSeconds}
		if err := h.service.Set(ctx, settings); err != nil {
			return run{}, err
		}
	}
	before := m.rate()
	neighbour, err := hot.StartNeighbour(h.results.Budgets[0].Neighbour)
	if err != nil {
		return run{}, err
	}
	defer neighbour.Kill()
	measured := run{Seconds: watched.Seconds(), Figures: map[string]float64{"recovered": 0}}
	var windows []window
	for began := time.Now(); time.Since(began) < watched; {
		if err := m.sample(ctx); err != nil {
			return run{}, err
		}
		windows = append(windows, window{time.Since(began), m.rate() / before})
		if at, hasRecovered := recovery(windows); hasRecovered {
			measured.Seconds = rounded(at.Seconds())
			measured.Figures["recovered"] = 1
			break
		}
	}
	placed, placedErr := job.AwaitRunning(ctx)
	restarts, restartsErr := job.Restarts(ctx)
	measured.Slots = hotFirst(h.lab, hot, func(node *lab.Node) int { return placed[node.TaskManagerID()] })
	measured.Figures["eventsPerSecondBefore"] = rounded(before)
	measured.Figures["shareAfter"] = rounded(m.rate() / before)
	measured.Figures["restarts"] = float64(restarts)
	return measured, errors.Join(placedErr, restartsErr, job.Cancel(ctx), h.flink.AwaitFreeSlots(ctx))
}

// window is a share of the earlier throughput, with the time of its end.
type window struct {
	end   time.Duration
	share float64
}

// recovery is the end of the first window, after the dip, that is back at 90%. Counters arrive in
// steps, so one window can be there by chance, and the mean of the next 20 s must be too.
func recovery(windows []window) (at time.Duration, hasRecovered bool) {
	const wanted, proof = 0.9, 2 * rateWindow
	hasDipped := false
	for i, w := range windows {
		last := slices.IndexFunc(windows, func(later window) bool { return later.end >= w.end+proof })
		hasDipped = hasDipped || w.share < wanted
		if !hasDipped || w.share < wanted || last < 0 {
			continue
		}
		var shares []float64
		for _, later := range windows[i+1 : last+1] {
			if later.end >= w.end+rateWindow {
				shares = append(shares, later.share)
			}
		}
		if mean(shares) >= wanted {
			return w.end, true
		}
	}
	return 0, false
}

// meter follows the events that a job has counted, across restarts.
type meter struct {
	job lab.Job
	// counted is by subtask and attempt.
	counted map[[2]int]int64
	times   []time.Time
	totals  []int64
}

func (m *meter) sample(ctx context.Context) error {
	if err := lab.Sleep(ctx, 500*time.Millisecond); err != nil {
		return err
	}
	attempts, err := m.job.Attempts(ctx)
	for _, attempt := range attempts {
		if attempt.Status == "RUNNING" {
			m.counted[[2]int{attempt.Index, attempt.Number}] = attempt.Counters.ReadRecords
		}
	}
	var total int64
	for _, count := range m.counted {
		total += count
	}
	m.times = append(m.times, time.Now())
	m.totals = append(m.totals, total)
	for len(m.times) > 2 && time.Since(m.times[1]) >= rateWindow {
		m.times, m.totals = m.times[1:], m.totals[1:]
	}
	return err
}

func (m *meter) rate() float64 {
	last := len(m.times) - 1
	return float64(m.totals[last]-m.totals[0]) / m.times[last].Sub(m.times[0]).Seconds()
}
