package api

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"slotwise/internal/decision"
	"slotwise/internal/fleet"
	"slotwise/internal/placement"
	"slotwise/slots"
)

// metrics have no label that a caller or a cluster chooses, so their number is fixed.
type metrics struct {
	handler             http.Handler
	orderings, outcomes *prometheus.CounterVec
	duration            prometheus.Histogram
}

func newMetrics(service *placement.Service) *metrics {
	m := &metrics{
		orderings: prometheus.NewCounterVec(prometheus.CounterOpts{Name: "slotwise_orderings_total", Help: "Requests for an ordering, by result: apply, decline or error."}, []string{"result"}),
		outcomes:  prometheus.NewCounterVec(prometheus.CounterOpts{Name: "slotwise_outcomes_total", Help: "Reports of hooks, by whether they applied the ordering."}, []string{"applied"}),
		duration:  prometheus.NewHistogram(prometheus.HistogramOpts{Name: "slotwise_ordering_duration_seconds", Help: "Time to decide and store an ordering.", Buckets: prometheus.ExponentialBuckets(0.001, 2, 11)}),
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(m.orderings, m.outcomes, m.duration, fleetCollector(service),
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m.handler = promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
	return m
}

func (m *metrics) observeOrdering(answer decision.Answer, err error, took time.Duration) {
	result := "decline"
	if err != nil {
		result = "error"
	} else if answer.Apply {
		result = "apply"
	}
	m.orderings.WithLabelValues(result).Inc()
	m.duration.Observe(took.Seconds())
}

func (m *metrics) observeOutcome(outcome decision.Outcome) {
	m.outcomes.WithLabelValues(strconv.FormatBool(outcome.Applied)).Inc()
}

// fleetCollector counts at each scrape, so that readings expire even when no poll succeeds.
func fleetCollector(service *placement.Service) prometheus.CollectorFunc {
	nodesByState := prometheus.NewDesc("slotwise_nodes", "Nodes, by state.", []string{"state"}, nil)
	failingSources := prometheus.NewDesc("slotwise_failing_sources", "Sources whose last poll failed, by kind.", []string{"kind"}, nil)
	databaseUp := prometheus.NewDesc("slotwise_database_up", "Whether Postgres answers.", nil, nil)
	return func(out chan<- prometheus.Metric) {
		gauge := func(desc *prometheus.Desc, value int, labels ...string) {
			out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
		}
		failing := map[fleet.Kind]int{fleet.Kubernetes: 0, fleet.MetricsServer: 0, fleet.NodeExporter: 0, fleet.Flink: 0, fleet.Discovery: 0}
		for _, source := range service.Snapshot().Sources {
			if source.Error != "" {
				failing[source.Kind]++
			}
		}
		for kind, count := range failing {
			gauge(failingSources, count, string(kind))
		}

		ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
		defer cancel()
		nodes, err := service.Nodes(ctx)
		if err != nil {
			gauge(databaseUp, 0)
			return
		}
		gauge(databaseUp, 1)
		states := map[slots.State]int{slots.Open: 0, slots.Unknown: 0, slots.Gated: 0, slots.Unavailable: 0}
		for _, node := range nodes {
			states[node.State]++
		}
		for state, count := range states {
			gauge(nodesByState, count, string(state))
		}
	}
}
