package server

import (
	"cmp"
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"slotwise/internal/fleet"
	"slotwise/internal/record"
	"slotwise/internal/store"
	"slotwise/slots"
)

// scrape takes the gauges of one scrape.
type scrape chan<- prometheus.Metric

func (out scrape) gauge(name, help string, value float64) {
	out <- prometheus.MustNewConstMetric(prometheus.NewDesc("slotwise_"+name, help, nil, nil), prometheus.GaugeValue, value)
}

func gaugeBy[Label ~string](out scrape, name, help, label string, values map[Label]float64) {
	description := prometheus.NewDesc("slotwise_"+name, help, []string{label}, nil)
	for key, value := range values {
		out <- prometheus.MustNewConstMetric(description, prometheus.GaugeValue, value, string(key))
	}
}

// fleetCollector counts at each scrape, so that readings expire even when no poll succeeds. It
// describes nothing ahead, since its gauges depend on whether Postgres answers.
type fleetCollector struct{ Stages }

func (fleetCollector) Describe(chan<- *prometheus.Desc) {}

func (c fleetCollector) Collect(out chan<- prometheus.Metric) {
	c.collectSources(out)
	collectLoans(out, c.Status.Snapshot())
	collectGains(out, c.Reporter.Latest())
	health := c.Replica.Health()
	scrape(out).gauge("queued_decisions", "Decisions that wait to be stored.", float64(health.Queued))
	dropped := prometheus.NewDesc("slotwise_dropped_decisions_total", "Decisions that could not be stored.", nil, nil)
	out <- prometheus.MustNewConstMetric(dropped, prometheus.CounterValue, float64(health.Dropped))
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	err := c.collectNodes(out)
	if err == nil {
		err = c.collectCounts(ctx, out)
	}
	scrape(out).gauge("database_up", "Whether Postgres answers.", oneIf(err == nil))
	troubles := map[store.Trouble]float64{}
	for _, kind := range store.Troubles() {
		troubles[kind] = oneIf(kind == cmp.Or(health.Trouble, store.TroubleOf(err)))
	}
	gaugeBy(out, "database_trouble", "What keeps Postgres from working: down, read-only, full, lock or bug.", "kind", troubles)
	scrape(out).gauge("leader", "Whether this replica runs the background passes.", oneIf(c.Replica.IsLeader()))
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func (c fleetCollector) collectSources(out scrape) {
	failing := map[fleet.Kind]float64{
		fleet.Kubernetes:    0,
		fleet.MetricsServer: 0,
		fleet.NodeExporter:  0,
		fleet.Prometheus:    0,
		fleet.Flink:         0,
		fleet.Discovery:     0,
	}
	oldest := map[fleet.Kind]float64{}
	for _, polled := range c.Status.Snapshot().Sources {
		if polled.Error != "" {
			failing[polled.Kind]++
		}
		if !polled.SucceededAt.IsZero() {
			oldest[polled.Kind] = max(oldest[polled.Kind], c.Status.Now().Sub(polled.SucceededAt).Seconds())
		}
	}
	gaugeBy(out, "failing_sources", "Sources whose last poll failed, by kind.", "kind", failing)
	gaugeBy(out, "source_age_seconds", "The longest time since a source's last good poll, by kind.", "kind", oldest)
}

func (c fleetCollector) collectNodes(out scrape) error {
	nodes, err := c.Status.Nodes()
	if err != nil {
		return err
	}
	states := map[slots.State]float64{slots.Open: 0, slots.Unknown: 0, slots.Gated: 0, slots.Unavailable: 0}
	var hot, quarantined float64
	for _, node := range nodes {
		states[node.State]++
		if node.Hot {
			hot++
		}
		if node.Quarantine != nil {
			quarantined++
		}
	}
	gaugeBy(out, "nodes", "Nodes, by state.", "state", states)
	out.gauge("hot_nodes", "Nodes whose CPU is at hotThreshold.", hot)
	out.gauge("quarantined_nodes", "Nodes in quarantine.", quarantined)
	return nil
}

func (c fleetCollector) collectCounts(ctx context.Context, out scrape) error {
	counts, err := c.Store.Counts(ctx, c.Status.Now().Add(-record.HookSilence), c.Status.Now().Add(-time.Hour))
	if err != nil {
		return err
	}
	byKind := map[string]map[string]float64{
		"hooks":     {"alive": 0, "silent": 0},
		"moves":     {"proposed": 0, "failed": 0},
		"holds":     {string(record.Holding): 0, string(record.HoldTimedOut): 0},
		"backups":   {"won": 0},
		"steerings": {"as-asked": 0},
	}
	for _, count := range counts {
		byKind[count.Kind][count.State] = float64(count.Number)
	}
	gaugeBy(out, "hooks", "Clusters whose hooks have called, by state.", "state", byKind["hooks"])
	gaugeBy(out, "recent_moves", "Moves that are open or ended in the last hour, by state.", "state", byKind["moves"])
	gaugeBy(out, "recent_backups", "Verdicts on stragglers in the last hour, by what became of the backup.", "state", byKind["backups"])
	gaugeBy(out, "recent_steerings", "TaskManager pods of the last hour, by whether they got the node asked for.",
		"state", byKind["steerings"])
	gaugeBy(out, "recent_holds", "Evictions that were held in the last hour, by how the hold ended.", "state", byKind["holds"])
	pause, err := c.Store.LongestHeldPause(ctx, c.Status.Now().Add(-time.Hour))
	if pause != nil {
		out.gauge("longest_held_pause_seconds", "The longest that a job stood still after one of those holds. Absent if none is known.", *pause)
	}
	return err
}
